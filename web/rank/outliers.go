// Package rank finds what stands out: the hosts that differ from their peers,
// and the series that moved in a window against the time before it.
package rank

import (
	"math"
	"slices"

	"github.com/ganglion/ganglion/web/graph"
)

// peerSample is how many hosts each one is held against.
const peerSample = 48

// Outliers scores each host by how far it keeps from the nearest tenth of its
// peers, or by how far it is from them at the end if that is more: a host that has
// just run away must not hide in a long window. Hosts that agree with one another
// are thus no outliers, whether they are busy or idle. The unit is a distance that
// most hosts keep within. A host without values scores NaN.
func Outliers(hosts [][]float64, rows int) []float64 {
	var known []int
	var levels []float64
	for i, values := range hosts {
		if level := graph.Mean(values); graph.Known(level) {
			known, levels = append(known, i), append(levels, math.Abs(level))
		}
	}
	peers := make([]int, min(len(known), peerSample))
	for i := range peers {
		peers[i] = known[i*len(known)/len(peers)]
	}
	overall, atEnd := slices.Repeat([]float64{math.NaN()}, len(hosts)), make([]float64, len(hosts))
	distances := make([]float64, 0, len(peers))
	apart := func(host, from int) float64 {
		distances = distances[:0]
		for _, peer := range peers {
			if d := distance(hosts[host][from:], hosts[peer][from:]); peer != host && graph.Known(d) {
				distances = append(distances, d)
			}
		}
		if len(distances) == 0 {
			return 0
		}
		// Two hosts that go wrong together must not vouch for each other.
		slices.Sort(distances)
		return distances[min(max(len(distances)/10, 1), (len(distances)-1)/2)]
	}
	var farthest float64
	for _, host := range known {
		overall[host], atEnd[host] = apart(host, 0), apart(host, max(rows-2, 0)) // the last row is often not complete yet
		farthest = max(farthest, overall[host])
	}
	// Among hosts that nearly agree, a trifling difference must not stand out.
	usual := max(1.5*quantile(slices.Clone(overall), 0.75), 0.05*quantile(levels, 0.5), 0.01*farthest, math.SmallestNonzeroFloat64)
	for i := range overall {
		overall[i] = max(overall[i], atEnd[i]) / usual
	}
	return overall
}

// distance is the root mean square of the gaps between two series, where both are known.
func distance(a, b []float64) float64 {
	var squares, count float64
	for i, value := range a {
		if gap := value - b[i]; !math.IsNaN(gap) {
			squares += gap * gap
			count++
		}
	}
	return math.Sqrt(squares / count)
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
