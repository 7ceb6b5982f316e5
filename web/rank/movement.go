package rank

import (
	"math"
	"slices"

	"github.com/ganglion/ganglion/web/graph"
)

const (
	// notable is the least score that is reported, in standard deviations.
	notable = 3
	// A move of less than this share of a metric's usual size is never notable,
	// however steady the series was. It also caps a move's score near 50.
	trifle = 0.02
	// Going silent outranks any move, and appearing ranks with a fair one.
	stoppedScore = 100
	startedScore = 10
	// lastRows are the rows that show where a series stood when it stopped.
	lastRows = 3
)

// sample describes the known values of some rows.
type sample struct {
	count                   int
	mean, spread, low, high float64
}

func describe(values []float64) (s sample) {
	s.mean = graph.Mean(values)
	s.low, s.high = graph.Extent(values)
	for _, value := range values {
		if !math.IsNaN(value) {
			s.count++
			s.spread += (value - s.mean) * (value - s.mean)
		}
	}
	s.spread = math.Sqrt(s.spread / float64(s.count))
	return s
}

// movement is what one series did before and during the window.
type movement struct {
	before, during sample
	// origin and level are the medians that it moved from and to. A mean would blend the two.
	origin, level float64
	passed        bool // it was there only briefly, and came back
	stopped       bool
	leadUp        *movement // of one that stopped: its last values against its earliest
}

func compare(before, during []float64) movement {
	m := movement{before: describe(before), during: describe(during)}
	if _, score, _ := m.judge(0); !(score >= notable) {
		return m // as most do, which spares sorting their values
	}
	m.origin = quantile(slices.Clone(before), 0.5)
	halfway := (m.before.mean + m.during.mean) / 2
	hasMoved := func(value float64) bool { return (value-halfway)*(m.during.mean-halfway) >= 0 }
	moved := slices.DeleteFunc(slices.Clone(during), func(value float64) bool { return !hasMoved(value) })
	m.level, m.passed = quantile(moved, 0.5), 4*len(moved) < m.during.count && !hasMoved(graph.Latest(during))
	return m
}

// measure splits a series at from. Rows that end after settled may be unknown
// merely because they are not complete yet.
func measure(values []float64, axis graph.Axis, from, settled int64) movement {
	rowsUntil := func(moment int64) int { return int(min(max(moment-axis.Start, 0)/axis.Step, int64(len(values)))) }
	split := rowsUntil(from)
	m := compare(values[:split], values[split:])
	first := slices.IndexFunc(values[:split], graph.Known)
	if first < 0 {
		return m
	}
	complete := values[:max(rowsUntil(settled), split)]
	missing, end := 0, len(complete)
	for _, value := range complete[split:] {
		if math.IsNaN(value) {
			missing++
		}
	}
	for !graph.Known(complete[end-1]) {
		end--
	}
	steady := m.before.count*4 >= (split-first)*3
	m.stopped = steady && missing >= 2 && (missing >= (len(complete)-split)/5 || len(complete)-end >= 2)
	if m.stopped {
		// It may have come back since. What killed it may have begun long before the window.
		end = split + slices.IndexFunc(complete[split:], math.IsNaN)
		leadUp := compare(values[first:(first+split+1)/2], values[max(end-lastRows, 0):end])
		m.leadUp = &leadUp
	}
	return m
}

// size is how large the series' values are.
func (m movement) size() float64 {
	if m.during.count == 0 {
		return math.Abs(m.before.mean)
	}
	return max(math.Abs(m.before.mean), math.Abs(m.during.mean))
}

// judge names and scores the movement. usual is the size of the same metric on
// the larger of the cluster's hosts, so that an idle host's jitter is no news.
func (m movement) judge(usual float64) (kind string, score, during float64) {
	switch {
	case m.stopped:
		return "stopped", stoppedScore, m.during.mean
	case m.before.count == 0 && m.during.count > 0:
		return "started", startedScore, m.during.mean
	case m.before.count < 3 || m.during.count == 0:
		return "", 0, math.NaN()
	}
	noise := max(m.before.spread, trifle*max(m.size(), usual), math.SmallestNonzeroFloat64)
	// A brief excursion hardly moves the mean. It counts by how far it passed
	// anything seen before, and for less than a lasting move of that size.
	spikeNoise := 2 * max(noise, trifle*max(math.Abs(m.during.high), math.Abs(m.during.low)))
	shift := (m.during.mean - m.before.mean) / noise
	spike := (m.during.high - m.before.high) / spikeNoise
	dip := (m.before.low - m.during.low) / spikeNoise
	score = max(shift, -shift, spike, dip)
	up, lasting := score == shift || score == spike, score == math.Abs(shift) && !m.passed
	switch {
	case up && lasting:
		return "rose", score, m.level
	case lasting:
		return "fell", score, m.level
	case up:
		return "spiked", score, m.during.high
	}
	return "dipped", score, m.during.low
}
