// Package rank finds what stands out: the hosts that differ from their peers,
// and the series that moved in a window against the time before it.
package rank

import (
	"math"
	"slices"
)

// medianSample is how many hosts decide each row's median.
const medianSample = 101

// Outliers scores each host by how far it keeps from the median host, in units
// of the usual host's distance, or by how far it is at the end if that is more:
// a host that has just run away must not hide in a long window. A host without
// values scores NaN.
func Outliers(hosts [][]float64, rows int) []float64 {
	typical := medianHost(hosts, rows)
	distances := make([]float64, len(hosts))
	var farthest float64
	for i, values := range hosts {
		var squares, count float64
		for row, value := range values {
			if gap := value - typical[row]; !math.IsNaN(gap) {
				squares += gap * gap
				count++
			}
		}
		if distances[i] = math.Sqrt(squares / count); distances[i] > farthest {
			farthest = distances[i]
		}
	}
	// Among hosts that nearly agree, a trifling difference must not stand out.
	usual := max(quantile(slices.Clone(distances), 0.5), 0.05*math.Abs(quantile(typical, 0.5)), 0.01*farthest, math.SmallestNonzeroFloat64)
	for i, values := range hosts {
		// The last row is often not complete yet.
		for row := max(len(values)-2, 0); row < len(values); row++ {
			if gap := math.Abs(values[row] - typical[row]); gap > distances[i] {
				distances[i] = gap
			}
		}
		distances[i] /= usual
	}
	return distances
}

func medianHost(hosts [][]float64, rows int) []float64 {
	hosts = slices.DeleteFunc(slices.Clone(hosts), func(values []float64) bool { return values == nil })
	sample := make([]float64, min(len(hosts), medianSample))
	medians := make([]float64, rows)
	for row := range medians {
		for i := range sample {
			sample[i] = hosts[i*len(hosts)/len(sample)][row]
		}
		medians[row] = quantile(sample, 0.5)
	}
	return medians
}

// quantile returns the given quantile of the known values, or NaN. It sorts them.
func quantile(values []float64, q float64) float64 {
	slices.Sort(values) // NaNs come first
	for len(values) > 0 && math.IsNaN(values[0]) {
		values = values[1:]
	}
	if len(values) == 0 {
		return math.NaN()
	}
	return values[int(q*float64(len(values)-1))]
}
