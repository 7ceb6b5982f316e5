package simulate

import "math"

// mix scrambles a number, so that neighbouring inputs give unrelated outputs.
func mix(x uint64) uint64 {
	for range 2 {
		x = (x ^ x>>31) * 0x9e3779b97f4a7c15
	}
	return x ^ x>>29
}

// pick returns a number from 0 to 1 that depends only on its arguments.
func pick(seed uint64, n int64) float64 {
	return float64(mix(seed+mix(uint64(n)))>>11) / (1 << 53)
}

// wander drifts smoothly between 0 and 1, changing course once a period.
func wander(seed uint64, t, period int64) float64 {
	along := float64(t%period) / float64(period)
	from, to := pick(seed, t/period), pick(seed, t/period+1)
	return from + (to-from)*along*along*(3-2*along)
}

// daylight is 0 at 03:00 UTC and 1 at 15:00.
func daylight(t int64) float64 {
	return (1 - math.Cos(2*math.Pi*float64((t-3*hour)%day)/day)) / 2
}
