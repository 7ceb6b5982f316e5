// Package rank finds what stands out: the hosts that differ from their peers,
// and the series that moved in a window against the time before it.
package rank

import (
	"cmp"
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
	var farthest float64
	near := make([]neighbour, 0, len(peers))
	for _, host := range known {
		near = near[:0]
		for _, peer := range peers {
			if d := distance(hosts[host], hosts[peer]); peer != host && graph.Known(d) {
				near = append(near, neighbour{hosts[peer], d})
			}
		}
		overall[host], atEnd[host] = apart(hosts[host], near, rows)
		farthest = max(farthest, overall[host])
	}
	// Among hosts that nearly agree, a trifling difference must not stand out.
	usual := max(quantile(slices.Clone(overall), 0.75), 0.05*quantile(levels, 0.5), 0.01*farthest, math.SmallestNonzeroFloat64)
	for i := range overall {
		overall[i] = max(overall[i], atEnd[i]) / usual
	}
	return overall
}

type neighbour struct {
	values   []float64
	distance float64
}

// apart returns how far a host is from the nearest tenth of its peers, over all
// rows and at the end. Those peers are what it usually resembles, so a hot idle
// host stands out even if busy ones are as hot.
func apart(values []float64, peers []neighbour, rows int) (overall, atEnd float64) {
	if len(peers) == 0 {
		return 0, 0
	}
	slices.SortFunc(peers, func(a, b neighbour) int { return cmp.Compare(a.distance, b.distance) })
	// It takes two to vouch for a host, since two may go wrong together.
	peers = peers[:1+min(max(len(peers)/10, 1), (len(peers)-1)/2)]
	var gaps []float64
	from := max(rows-2, 0) // the last row is often not complete yet
	for _, peer := range peers {
		if gap := distance(values[from:], peer.values[from:]); graph.Known(gap) {
			gaps = append(gaps, gap)
		}
	}
	if slices.Sort(gaps); len(gaps) > 0 {
		atEnd = gaps[min(1, len(gaps)-1)]
	}
	return peers[len(peers)-1].distance, atEnd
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
