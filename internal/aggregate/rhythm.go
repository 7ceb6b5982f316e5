package aggregate

import (
	"cmp"
	"slices"

	"github.com/ganglion/ganglion/internal/model"
)

const (
	// defaultTMax is gmetric's, and stands in for a TMAX of 0.
	defaultTMax = 60
	// Text is taken for a constant until it has been sent again this many times.
	textRepeats = 2
)

// patience returns the age past which a value has stopped. As a host may miss three
// heartbeats, so a sender may miss three of its TMAX. One that has shown itself
// slower than that, as a cron job does, may miss one of its own intervals.
func patience(d *model.Descriptor, r *rhythm) int64 {
	seconds := 4 * promised(d)
	if r != nil {
		seconds = max(seconds, 2*r.interval+r.interval/10+sendJitter)
	}
	return seconds
}

func promised(d *model.Descriptor) int64 { return int64(cmp.Or(d.TMax, defaultTMax)) }

// rhythm is the latest gaps between the values of a sender that has been slower than its TMAX.
type rhythm struct {
	gaps     []int64 // oldest first
	interval int64
}

// note adds a gap. The interval is the second longest, so that one outage does not pass for a habit.
func (r *rhythm) note(gap int64) {
	const kept = 8
	if r.gaps = append(r.gaps, gap); len(r.gaps) > kept {
		r.gaps = slices.Delete(r.gaps, 0, 1)
	}
	sorted := slices.Sorted(slices.Values(r.gaps))
	r.interval = sorted[max(len(sorted)-2, 0)]
}

// stopped reports whether a value of the given age is stale.
func (s *slot) stopped(d *model.Descriptor, age int64) bool {
	return age > patience(d, s.rhythm) && d.Slope != model.SlopeZero && (s.numeric || s.repeats >= textRepeats)
}

// noteSend learns from a new value, which came gap seconds after the last one and
// after at least quiet seconds of silence. It reports whether the rhythm is of note.
func (s *slot) noteSend(d *model.Descriptor, gap, quiet int64) bool {
	tmax, first := promised(d), s.repeats == 0
	s.repeats = min(s.repeats+1, textRepeats)
	if s.rhythm == nil {
		// A long gap without a long silence is one in our own polling.
		if quiet <= tmax || gap <= tmax+tmax/2 || d.Slope == model.SlopeZero {
			return false
		}
		if s.rhythm = new(rhythm); !first {
			s.rhythm.note(tmax)
		}
	}
	s.rhythm.note(gap)
	if slices.Max(s.rhythm.gaps) <= tmax {
		s.rhythm = nil
	}
	return true
}
