package remotequery

import (
	"cmp"
	"math"
	"slices"

	"github.com/ganglion/ganglion/internal/export/remote"
	"github.com/ganglion/ganglion/internal/model"
)

const (
	// maxRows stays under Prometheus's limit of 11,000 points a series.
	maxRows = 10_000
	// Rows up to this long are made here from the samples, exactly as in an RRD file.
	// Longer ones are averaged by the store, which is cheaper and nearly the same.
	// VictoriaMetrics would also invent the newest of its rows if they were shorter.
	maxExactStep = 60
	// coarseSteps is the polls in a row of the second default archive.
	coarseSteps = 4
)

// axis is the rows to be returned.
type axis struct {
	start, step int64
	count       int
	exact       bool
}

func newAxis(window model.Window, poll int64) axis {
	wanted := max(window.Step, (window.End-window.Start)/maxRows+1)
	step := roundUp(wanted, poll)
	if step > coarseSteps*poll {
		step = roundUp(wanted, coarseSteps*poll)
	}
	start := window.Start / step * step
	return axis{start, step, int(max(roundUp(window.End-start, step)/step, 0)), step <= max(maxExactStep, poll)}
}

func roundUp(n, multiple int64) int64 { return (n + multiple - 1) / multiple * multiple }

func (a axis) end() int64 { return a.start + int64(a.count)*a.step }

// consolidate follows rrdtool, as gmetad's own history does:
// a point holds for the time since the one before,
// unless that is longer than the heartbeat, and a row is known if half of it is.
func (a axis) consolidate(series points, poll int64) []float64 {
	sums, known := make([]float64, a.count), make([]int64, a.count)
	hold := func(value float64, from, until int64) {
		for from = max(from, a.start); from < min(until, a.end()) && !math.IsNaN(value); {
			row := (from - a.start) / a.step
			to := min(until, a.start+(row+1)*a.step)
			sums[row] += value * float64(to-from)
			known[row] += to - from
			from = to
		}
	}
	last := int64(math.MinInt32)
	for _, p := range series {
		switch joined := p.Time-last <= model.HeartbeatSteps*poll; {
		case joined && !math.IsNaN(p.Value):
			hold(p.Value, last, p.Time)
		case !a.exact:
			hold(p.Value, p.Time-a.step, p.Time) // The point is a row already.
		}
		last = p.Time
	}
	for row, seconds := range known {
		if sums[row] /= float64(seconds); 2*seconds < a.step {
			sums[row] = math.NaN()
		}
	}
	return sums
}

// points are in time order.
type points []remote.Point

// merge adds the points of another series of the same thing, as when gmetads with
// different grid names both write a cluster's summary.
func (p points) merge(more points) points {
	if len(p) == 0 {
		return more
	}
	p = append(p, more...)
	slices.SortStableFunc(p, func(x, y remote.Point) int { return cmp.Compare(x.Time, y.Time) })
	return slices.CompactFunc(p, func(x, y remote.Point) bool { return x.Time == y.Time })
}

// unknownAt adds an unknown point wherever a witness has one and the series has none,
// so that it is not bridged. A counter's readings witness its rates, and a sum's counts the sum.
func (p points) unknownAt(witness points) points {
	unknown := make(points, len(witness))
	for i := range witness {
		unknown[i] = remote.Point{Time: witness[i].Time, Value: math.NaN()}
	}
	return slices.Clip(p).merge(unknown)
}
