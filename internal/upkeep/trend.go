package upkeep

import "slices"

const (
	// A forecast rests on at least shortestTrend seconds, and on several of the store's daily merges if it can.
	shortestTrend = 10 * 60
	longestTrend  = 7 * 24 * 3600
	trendReadings = 100
	// horizon is how far ahead a disk may be said to be full.
	horizon = 10 * 365 * 24 * 3600
)

// trend follows a disk's free bytes.
type trend struct{ readings []reading }

type reading struct{ time, free int64 }

// forecast takes a reading. It returns the seconds that the trend covers, or 0 while those are
// too few, and when the disk will be full, or 0 if it is not filling.
func (t *trend) forecast(now, free int64) (watched, fullAt int64) {
	t.add(reading{now, free})
	if watched = t.readings[len(t.readings)-1].time - t.readings[0].time; watched < shortestTrend {
		return 0, 0
	}
	// The median of the rates between all pairs is not moved by a short burst, such as a merge.
	var rates []float64
	for i, earlier := range t.readings {
		for _, later := range t.readings[i+1:] {
			rates = append(rates, float64(earlier.free-later.free)/float64(later.time-earlier.time))
		}
	}
	slices.Sort(rates)
	if rate := rates[len(rates)/2]; rate > 0 && float64(free)/rate < horizon {
		fullAt = now + int64(float64(free)/rate)
	}
	return watched, fullAt
}

// add keeps the readings few, and about evenly spaced.
func (t *trend) add(r reading) {
	t.readings = slices.DeleteFunc(t.readings, func(old reading) bool { return old.time < r.time-longestTrend || old.time >= r.time })
	if n := len(t.readings); n > 0 && r.time-t.readings[n-1].time < (r.time-t.readings[0].time)/trendReadings {
		return
	}
	if t.readings = append(t.readings, r); len(t.readings) > 2*trendReadings {
		gap := func(i int) int64 { return t.readings[i+1].time - t.readings[i-1].time }
		closest := 1
		for i := 2; i < len(t.readings)-1; i++ {
			if gap(i) < gap(closest) {
				closest = i
			}
		}
		t.readings = slices.Delete(t.readings, closest, closest+1)
	}
}
