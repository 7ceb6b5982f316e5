package gmetad

import (
	"os"
	"runtime/debug"
	"runtime/metrics"
	"time"
)

// garbagePerSeries is what about two and a half polls leave behind of each series.
const garbagePerSeries = 170

// PaceCollector sets how much garbage may gather, until the server closes. Most of the heap
// lasts for good, so Go's default of doubling it would be idle memory. It does nothing if GOGC is set.
func (s *Server) PaceCollector() {
	if os.Getenv("GOGC") != "" {
		return
	}
	s.running.Go(func() {
		live, set := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}, 0
		for ticks := time.Tick(5 * time.Second); ; {
			metrics.Read(live)
			if percent := gcPercent(int64(live[0].Value.Uint64()), s.aggregator.Series()); percent != set {
				debug.SetGCPercent(percent)
				set = percent
			}
			select {
			case <-s.ctx.Done():
				return
			case <-ticks:
			}
		}
	})
}

// gcPercent goes by the polls, which make the garbage, more than by the samples in memory, which cost nothing to mark.
func gcPercent(live, series int64) int {
	const mib = 1 << 20
	live = max(live, 4*mib)
	least, most := max(min(live*2/5, 16*mib), live/4), max(live*2/5, min(live, 32*mib))
	return int(min(max(garbagePerSeries*series, least), most) * 20 / live * 5)
}
