package rrdstore

import "sync/atomic"

// shared is what every part of a store has in common.
type shared struct {
	options      Options
	troubles     troubles
	counters     counters
	clockInDoubt atomic.Bool

	wakeWriter, wakeKeeper chan struct{}
}

// ranAhead reports whether last came from a clock that has since been put back to t.
func (s *shared) ranAhead(last, t, now int64) bool {
	return last > max(t, now)+maxAhead && !s.clockInDoubt.Load()
}

func (s *shared) isAhead(f *workFile, samples backlog) bool {
	return f.LastUpdate() > samples.last && s.ranAhead(f.LastUpdate(), samples.last, s.options.Now().Unix())
}
