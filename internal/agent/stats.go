package agent

import (
	"sync/atomic"

	"github.com/ganglion/ganglion/internal/agent/cluster"
	"github.com/ganglion/ganglion/internal/agent/schedule"
	"github.com/ganglion/ganglion/internal/model"
)

// dropCause is why a datagram that was read was not stored.
type dropCause int

const (
	denied dropCause = iota
	oversize
	malformed
	malformedSFlow
	oldFormat
	nameless
	tooManyHosts
	tooManyHostMetrics
	tooManySeries
	tooMuchMemory
	dropCauses
)

func refusalCause(refusal cluster.Refusal) dropCause {
	return [...]dropCause{
		cluster.Nameless: nameless, cluster.TooManyHosts: tooManyHosts, cluster.TooManyHostMetrics: tooManyHostMetrics,
		cluster.TooManySeries: tooManySeries, cluster.TooMuchMemory: tooMuchMemory,
	}[refusal]
}

func (c dropCause) message() string {
	return [...]string{
		denied:             "the acl of a udp_recv_channel denied a datagram",
		oversize:           "dropped a datagram longer than max_udp_msg_len; raise that, or shorten the metric",
		malformed:          "dropped a datagram that is not a well-formed Ganglia packet; check what the sender runs",
		malformedSFlow:     "dropped a datagram on the sFlow port that is not well-formed sFlow version 5; check what the sender runs",
		oldFormat:          "dropped a packet in the format of Ganglia 3.0 or earlier; upgrade the sender, or in Hadoop use GangliaSink31",
		nameless:           "dropped a packet that has no metric name, or a spoofed host that is not ip:name; correct the sender",
		tooManyHosts:       "refused a new host; raise max_hosts or lower host_dmax",
		tooManyHostMetrics: "refused a new metric; raise max_metrics_per_host, or give short-lived metrics a dmax",
		tooManySeries:      "refused a new metric; raise max_series, or give short-lived metrics a dmax",
		tooMuchMemory:      "refused a packet for lack of room; raise max_state_mb, or give short-lived metrics a dmax",
	}[c]
}

type counters struct {
	received, metadataReceived, valuesReceived, requestsReceived atomic.Uint64

	dropped                         [dropCauses]atomic.Uint64
	droppedByKernel                 atomic.Uint64
	collisions                      atomic.Uint64
	clientsDenied, clientsDisplaced atomic.Uint64
	requestsSent, sendFailures      atomic.Uint64
	schedule                        schedule.Counters
}

func (c *counters) drops(first, last dropCause) (sum uint64) {
	for cause := first; cause <= last; cause++ {
		sum += c.dropped[cause].Load()
	}
	return sum
}

// stats lists the same figures in the same order each time. Those named pkts_ are stock's.
func (a *Agent) stats() []model.Stat {
	total := func(name, help string, value uint64) model.Stat {
		return model.Stat{Name: name, Help: help, Counter: true, Value: float64(value)}
	}
	c, sent := &a.counters, &a.counters.schedule
	var size cluster.Size
	if a.table != nil {
		size = a.table.Size()
	}
	return append([]model.Stat{
		total("pkts_recvd_all", "Datagrams read", c.received.Load()),
		total("pkts_recvd_failed", "Datagrams that could not be decoded", c.drops(oversize, nameless)),
		total("pkts_recvd_ignored", "Datagrams denied by an ACL or refused by a limit", c.drops(denied, denied)+c.drops(tooManyHosts, tooMuchMemory)),
		total("pkts_recvd_metadata", "Metadata packets read", c.metadataReceived.Load()),
		total("pkts_recvd_value", "Value packets read", c.valuesReceived.Load()),
		total("pkts_recvd_request", "Requests for metadata read", c.requestsReceived.Load()),
		total("pkts_sent_all", "Packets sent", sent.Metadata.Load()+sent.Values.Load()+c.requestsSent.Load()),
		total("pkts_sent_failed", "Packets that were too large, or that a channel failed to send", c.sendFailures.Load()+sent.Oversize.Load()),
		total("pkts_sent_metadata", "Metadata packets sent", sent.Metadata.Load()),
		total("pkts_sent_value", "Value packets sent", sent.Values.Load()),
		total("pkts_sent_request", "Requests for metadata sent", c.requestsSent.Load()),
		total("dropped_kernel", "Datagrams lost to a full receive buffer", c.droppedByKernel.Load()),
		total("dropped_denied", "Datagrams denied by an ACL", c.drops(denied, denied)),
		total("dropped_oversize", "Datagrams longer than max_udp_msg_len", c.drops(oversize, oversize)),
		total("dropped_malformed", "Datagrams that were malformed or in an old format", c.drops(malformed, nameless)),
		total("dropped_limit", "Packets refused by any limit", c.drops(tooManyHosts, tooMuchMemory)),
		total("refused_hosts", "Packets refused by max_hosts", c.drops(tooManyHosts, tooManyHosts)),
		total("refused_host_metrics", "Packets refused by max_metrics_per_host", c.drops(tooManyHostMetrics, tooManyHostMetrics)),
		total("refused_series", "Packets refused by max_series", c.drops(tooManySeries, tooManySeries)),
		total("refused_state", "Packets refused by max_state_mb", c.drops(tooMuchMemory, tooMuchMemory)),
		total("collisions", "Reports of two hosts under one address or name", c.collisions.Load()),
		total("clients_denied", "XML clients denied by an ACL", c.clientsDenied.Load()),
		total("clients_displaced", "Idle XML clients closed to stay within max_connections", c.clientsDisplaced.Load()),
		total("module_failures", "Module calls that failed or did not answer", sent.ModuleFailures.Load()),
		{Name: "hosts", Help: "Hosts held", Value: float64(size.Hosts)},
		{Name: "series", Help: "Metrics held over all hosts", Value: float64(size.Series)},
		{Name: "state_bytes", Help: "Estimated memory that max_state_mb bounds", Units: "bytes", Value: float64(size.Bytes)},
	}, append(a.linkStats(), a.moreStats()...)...)
}
