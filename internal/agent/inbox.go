package agent

import (
	"context"
	"errors"
	"log/slog"
	"net/netip"
	"time"

	"github.com/ganglion/ganglion/internal/agent/channel"
	"github.com/ganglion/ganglion/internal/agent/cluster"
	"github.com/ganglion/ganglion/internal/agent/sflow"
	"github.com/ganglion/ganglion/xdrproto"
)

// inbox handles the datagrams of one udp_recv_channel.
type inbox struct {
	*Agent
	plan    udpPlan
	packet  xdrproto.Packet
	clock   int64
	tracing bool
	// A flood of bad datagrams must not pay for a log call each.
	logged [dropCauses]struct {
		second int64
		sender netip.Addr
		lines  int
	}
}

func (in *inbox) handle(batch []channel.Datagram, kernelDrops uint32) {
	in.clock, in.tracing = in.now(), in.log.Enabled(context.Background(), slog.LevelDebug)
	in.counters.received.Add(uint64(len(batch)))
	if kernelDrops > 0 {
		in.counters.droppedByKernel.Add(uint64(kernelDrops))
		in.log.Warn("the kernel dropped datagrams that came faster than they were read; raise the channel's buffer and net.core.rmem_max",
			"port", in.plan.Port, "datagrams", kernelDrops)
	}
	for _, d := range batch {
		switch {
		case !in.plan.ACL.Allows(d.Source):
			in.drop(denied, d.Source)
		case d.Cut:
			in.drop(oversize, d.Source)
		case in.plan.sflow:
			in.readSFlow(d)
		default:
			in.read(d)
		}
	}
}

func (in *inbox) read(d channel.Datagram) {
	p := &in.packet
	if err := p.Decode(d.Data); errors.Is(err, xdrproto.ErrOldFormat) {
		in.drop(oldFormat, d.Source)
		return
	} else if err != nil {
		in.drop(malformed, d.Source)
		return
	}
	if in.tracing {
		in.log.Debug("received a packet", "sender", d.Source, "kind", p.Kind, "host", p.Host, "metric", p.Name, "value", p.AppendValue(nil))
	}
	switch p.Kind {
	case xdrproto.KindRequest:
		// A request says nothing about the host that it names, so it is not stored.
		in.counters.requestsReceived.Add(1)
		in.transmitter.Load().answer(p)
		return
	case xdrproto.KindMetadata:
		in.counters.metadataReceived.Add(1)
	default:
		in.counters.valuesReceived.Add(1)
	}
	if outcome := in.store(p, d.Source); outcome.Undescribed {
		in.transmitter.Load().ask(p, outcome.Host)
	}
}

func (in *inbox) readSFlow(d channel.Datagram) {
	err := in.sflow.Decode(d.Data, time.Now(), in.plan.maxSources, func(p *xdrproto.Packet) { in.store(p, d.Source) })
	if errors.Is(err, sflow.ErrTooMany) {
		in.drop(tooManyHosts, d.Source)
	} else if err != nil {
		in.drop(malformedSFlow, d.Source)
	}
}

func (in *inbox) store(p *xdrproto.Packet, source netip.Addr) cluster.Outcome {
	outcome := in.table.Accept(p, source, in.clock)
	in.links.Load().overhear(p, source, in.clock)
	if outcome.Refused != cluster.NotRefused {
		in.drop(refusalCause(outcome.Refused), source)
	}
	if outcome.Unnamed {
		select {
		case in.unnamed <- struct{}{}:
		default:
		}
	}
	if outcome.Collision {
		in.counters.collisions.Add(1)
		in.log.Warn("two hosts report under one address, so their metrics are mixed; give each its own address or override_ip",
			"host", outcome.Host, "other", p.Host, "sender", source)
	}
	if outcome.Namesake != "" {
		in.counters.collisions.Add(1)
		in.log.Warn("two addresses report under one name, so gmetad cannot tell them apart; give each machine its own name, or one address to send from",
			"host", outcome.Host, "address", outcome.Address, "other", outcome.Namesake)
	}
	return outcome
}

// drop counts a datagram, and logs a few senders a second for each cause.
func (in *inbox) drop(cause dropCause, source netip.Addr) {
	in.counters.dropped[cause].Add(1)
	last := &in.logged[cause]
	if last.second != in.clock {
		last.lines = 0
	} else if last.sender == source || last.lines >= 5 {
		return
	}
	last.second, last.sender, last.lines = in.clock, source, last.lines+1
	in.log.Warn(cause.message(), "sender", source, "port", in.plan.Port)
}
