package schedule

import (
	"time"

	"github.com/ganglion/ganglion/xdrproto"
)

// An exporter has thousands of series, and a stock gmond's receive buffer holds
// one or two hundred datagrams. So they go out a few at a time, between other work.
const (
	trickleSize  = 16
	tricklePause = 10 * time.Millisecond
)

// sendPoll sends what a Poller has just read, and leaves its transient metrics to trickle.
func (s *Scheduler) sendPoll(g *group) {
	for _, e := range g.entries {
		if e.sample.Metric.Transient {
			g.backlog = append(g.backlog, e)
		} else {
			s.send(e, s.repeats())
		}
	}
}

// trickle sends a little of each backlog, and reports whether any is left.
func (s *Scheduler) trickle() (more bool) {
	due := time.Since(s.trickledAt) >= tricklePause
	for _, g := range s.groups {
		if due && len(g.backlog) > 0 {
			// However many there are, they take at most half of the interval.
			s.sendBacklog(g, max(trickleSize, 1+len(g.entries)/int(g.CollectEvery/2/tricklePause)))
			s.trickledAt = time.Now()
		}
		more = more || len(g.backlog) > 0
	}
	return more
}

func (s *Scheduler) sendBacklog(g *group, most int) {
	count := min(most, len(g.backlog))
	for _, e := range g.backlog[:count] {
		if e.withdrawn {
			s.withdraw(e)
		} else {
			s.send(e, s.repeats() && s.now-e.describedAt >= unheardPeriod)
		}
	}
	if g.backlog = g.backlog[count:]; len(g.backlog) == 0 {
		g.backlog = nil
	}
}

// withdraw ends a metric. The protocol has no packet for that, but receivers
// take a metric to be gone once its value is much older than its TMAX, or older than its DMAX.
func (s *Scheduler) withdraw(e *entry) {
	packet := e.Packet(xdrproto.KindMetadata)
	packet.TMax, packet.DMax = 1, 1
	s.write(packet, &s.Counters.Metadata)
}
