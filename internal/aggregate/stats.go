package aggregate

import (
	"sync/atomic"

	"github.com/ganglion/ganglion/internal/model"
)

type counters struct {
	hosts, series         atomic.Int64 // held now
	polls, failed, missed atomic.Int64
	pollMicros, pollBytes atomic.Int64
	malformed, refused    atomic.Int64
}

func (c *counters) countPoll(result poll) {
	if result.err != nil {
		c.failed.Add(1)
		return
	}
	c.polls.Add(1)
	c.pollMicros.Add(result.took.Microseconds())
	c.pollBytes.Add(result.document.Bytes)
	c.malformed.Add(int64(result.document.Faults))
}

// Stats reports on polling and on what is held.
func (a *Aggregator) Stats() []model.Stat {
	c := &a.counters
	count := func(name, help, units string, n *atomic.Int64) model.Stat {
		return model.Stat{Name: name, Help: help, Units: units, Counter: true, Value: float64(n.Load())}
	}
	return []model.Stat{
		{Name: "hosts", Help: "Hosts held.", Value: float64(c.hosts.Load())},
		{Name: "series", Help: "Host metrics held.", Value: float64(c.series.Load())},
		{Name: "descriptors", Help: "Distinct metric descriptions held.", Value: float64(a.catalog.Len())},
		count("polls", "Polls that succeeded.", "", &c.polls),
		count("polls_failed", "Polls that no address of the source answered in full.", "", &c.failed),
		count("polls_missed", "Polls skipped because the one before had not ended.", "", &c.missed),
		{Name: "poll_seconds", Help: "Time spent reading polls.", Units: "seconds", Counter: true, Value: float64(c.pollMicros.Load()) / 1e6},
		count("poll_bytes", "XML read, after decompression.", "bytes", &c.pollBytes),
		count("samples", "Host samples taken.", "", &a.recorder.samples),
		count("malformed_elements", "Polled hosts and metrics that were not well formed.", "", &c.malformed),
		count("refused_over_limit", "New hosts and metrics refused because of max_hosts or max_series.", "", &c.refused),
	}
}

// Series returns how many host metrics are held.
func (a *Aggregator) Series() int64 { return a.counters.series.Load() }
