// Package score compares Ganglion's history with a client's, second by second.
package score

import (
	"fmt"
	"iter"
	"slices"

	"github.com/ganglion/ganglion/internal/health"
)

// Outcome is what a client found.
type Outcome int

// The outcomes.
const (
	Untried Outcome = iota // no client was at work yet
	Served
	Failed
)

// Second is both accounts of one second, and what the lab was doing in it.
type Second struct {
	Client   Outcome
	State    health.State
	MaySplit bool // the network was really cut
	Routine  bool // nothing worse than degraded may be raised
	Calm     bool // nothing may be raised
}

// down says whether Ganglion showed an outage. A split is one only while clients fail,
// since the larger side may serve them.
func (s Second) down() bool {
	return s.State == health.Unavailable || (s.State == health.Split && s.Client == Failed)
}

func (s Second) failed() bool { return s.Client == Failed }

func (s Second) falselyDown() bool { return s.down() && s.Client == Served }

func (s Second) alarming() bool {
	grave := s.State == health.Unavailable || s.State == health.Split
	return (grave && (s.Routine || s.Calm)) || (s.State == health.Degraded && s.Calm)
}

// Score holds counts of seconds, except for Outages, Missed and WrongLoss.
type Score struct {
	Seconds, Failing int
	FalseOK          int // the longest run of ok while the client failed
	FalseUnavailable int // the longest run of unavailable while it was served
	FalseSplit       int
	FalseAlarm       int // raised during a start, a join or routine work that no client felt
	Outages, Missed  int
	Edge             int // the largest error in the start or end of an outage that was shown
	WrongLoss        int // losses of data that were not told, or were told of routine work
	Unknown          int // while a client was at work
}

// Targets are the most seconds allowed. False splits and missed outages have none.
type Targets struct {
	FalseOK, FalseUnavailable, FalseAlarm, Edge int
	Blip                                        int // the longest failure of a client that history need not show
}

// Compare scores consecutive seconds. Ganglion has shown an outage if it did so
// no further from it than an edge may be.
func Compare(seconds []Second, targets Targets) Score {
	reach := targets.Edge
	score := Score{
		Seconds:          len(seconds),
		Failing:          count(seconds, Second.failed),
		FalseOK:          longest(seconds, func(s Second) bool { return s.failed() && s.State == health.OK }),
		FalseUnavailable: longest(seconds, Second.falselyDown),
		FalseSplit:       count(seconds, func(s Second) bool { return s.State == health.Split && !s.MaySplit }),
		Unknown:          count(seconds, func(s Second) bool { return s.State == health.Unknown && s.Client != Untried }),
	}
	for from, to := range runs(seconds, Second.alarming) {
		if !slices.ContainsFunc(seconds[max(0, from-reach):min(len(seconds), to+reach)], Second.failed) {
			score.FalseAlarm += count(seconds[from:to], func(s Second) bool { return s.Client == Served })
		}
	}
	for from, to := range runs(seconds, Second.failed) {
		if to-from <= targets.Blip {
			continue
		}
		score.Outages++
		if first, last, shown := shownOutage(seconds, from, to, reach); shown {
			score.Edge = max(score.Edge, first-from, from-first, last-to, to-last)
		} else {
			score.Missed++
		}
	}
	return score
}

// shownOutage returns the edges that Ganglion gave to the client's outage.
func shownOutage(seconds []Second, from, to, reach int) (first, last int, shown bool) {
	// A run that also covers a neighbouring outage is followed only as far as that.
	start, end := from, to
	for start > 0 && !seconds[start-1].failed() {
		start--
	}
	for end < len(seconds) && !seconds[end].failed() {
		end++
	}
	for _, margin := range []int{0, reach} {
		for runFrom, runTo := range runs(seconds[start:end], Second.down) {
			if start+runFrom < to+margin && start+runTo > from-margin {
				if !shown {
					first, shown = start+runFrom, true
				}
				last = start + runTo
			}
		}
		if shown {
			break
		}
	}
	return first, last, shown
}

// runs yields the bounds of each run of seconds that match.
func runs(seconds []Second, match func(Second) bool) iter.Seq2[int, int] {
	return func(yield func(from, to int) bool) {
		for from := 0; from < len(seconds); from++ {
			to := from
			for to < len(seconds) && match(seconds[to]) {
				to++
			}
			if to > from && !yield(from, to) {
				return
			}
			from = to
		}
	}
}

func longest(seconds []Second, match func(Second) bool) (most int) {
	for from, to := range runs(seconds, match) {
		most = max(most, to-from)
	}
	return most
}

func count(seconds []Second, match func(Second) bool) (total int) {
	for from, to := range runs(seconds, match) {
		total += to - from
	}
	return total
}

// Add combines two scores: totals are summed, and of the others the worse is kept.
func (s Score) Add(other Score) Score {
	return Score{
		Seconds:          s.Seconds + other.Seconds,
		Failing:          s.Failing + other.Failing,
		FalseOK:          max(s.FalseOK, other.FalseOK),
		FalseUnavailable: max(s.FalseUnavailable, other.FalseUnavailable),
		FalseSplit:       s.FalseSplit + other.FalseSplit,
		FalseAlarm:       s.FalseAlarm + other.FalseAlarm,
		Outages:          s.Outages + other.Outages,
		Missed:           s.Missed + other.Missed,
		Edge:             max(s.Edge, other.Edge),
		WrongLoss:        s.WrongLoss + other.WrongLoss,
		Unknown:          s.Unknown + other.Unknown,
	}
}

// Misses names the targets that the score does not meet.
func (s Score) Misses(targets Targets) (misses []string) {
	for _, check := range []struct {
		got, most int
		format    string
	}{
		{s.FalseOK, targets.FalseOK, "ok for %d s while failing"},
		{s.FalseUnavailable, targets.FalseUnavailable, "unavailable for %d s while served"},
		{s.FalseSplit, 0, "falsely split for %d s"},
		{s.FalseAlarm, targets.FalseAlarm, "a false alarm for %d s"},
		{s.Missed, 0, "%d of the outages not shown"},
		{s.WrongLoss, 0, "wrong about lost data in %d of the faults"},
		{s.Edge, targets.Edge, "an edge off by %d s"},
	} {
		if check.got > check.most {
			misses = append(misses, fmt.Sprintf(check.format, check.got))
		}
	}
	return misses
}
