package agent

import (
	"context"
	"errors"
	"os"
	"slices"

	"golang.org/x/time/rate"

	"github.com/ganglion/ganglion/conf"
	"github.com/ganglion/ganglion/internal/agent/channel"
	"github.com/ganglion/ganglion/internal/agent/schedule"
	"github.com/ganglion/ganglion/xdrproto"
)

// requestRate bounds the requests for metadata in a second, so that undescribed
// values cannot make this gmond flood its channels.
const requestRate = 200

// transmitter is the sending side of the agent. A nil one sends nothing.
type transmitter struct {
	scheduler *schedule.Scheduler // nil if mute
	requests  chan []byte
	allowance *rate.Limiter
}

// startSending starts the send channels, and unless mute, the scheduler. As in stock, a
// mute gmond still asks for metadata.
func (a *Agent) startSending(settings *conf.Gmond) {
	fanout := channel.NewFanout(settings.SendChannels)
	if len(fanout.Senders)+len(settings.Links) == 0 {
		a.transmitter.Store(nil)
		return
	}
	t := &transmitter{requests: make(chan []byte, requestRate), allowance: rate.NewLimiter(requestRate, requestRate)}
	moved := func() {}
	if !settings.Mute {
		hostname, _ := os.Hostname() // only collectd reads it
		unicast := slices.ContainsFunc(fanout.Senders, func(s *channel.Sender) bool { return !s.Multicast() })
		t.scheduler = schedule.New(schedule.Config{
			Settings: settings, Modules: a.scheduled(), Hostname: hostname, Override: channel.Override(settings),
			Unheard: len(fanout.Senders) > 0 && (unicast || settings.Deaf || len(settings.RecvChannels) == 0),
			Out:     &linkedOutbox{outbox: outbox{Agent: a, fanout: fanout}}, Log: a.log, Counters: &a.counters.schedule,
		})
		moved = t.scheduler.Resend
	}
	for _, sender := range fanout.Senders {
		if !sender.NeedsDNS() {
			_, _ = sender.Connect(a.routine.ctx) // Maintain reports a failure.
		}
		a.routine.run(func(ctx context.Context) { sender.Maintain(ctx, a.log, moved) })
	}
	if t.scheduler != nil {
		a.routine.run(t.scheduler.Run)
	}
	a.routine.run(func(ctx context.Context) { t.sendRequests(ctx, &outbox{Agent: a, fanout: fanout}) })
	a.transmitter.Store(t)
}

func (t *transmitter) answer(request *xdrproto.Packet) {
	if t != nil && t.scheduler != nil {
		t.scheduler.Request(request)
	}
}

// ask requests the metadata of a value from the named host.
func (t *transmitter) ask(value *xdrproto.Packet, host string) {
	if t == nil || !t.allowance.Allow() {
		return
	}
	request := xdrproto.Packet{Kind: xdrproto.KindRequest, Host: value.Host, Name: value.Name, Spoof: value.Spoof}
	if !value.Spoof {
		request.Host = []byte(host)
	}
	select {
	case t.requests <- request.Append(nil):
	default:
	}
}

func (t *transmitter) sendRequests(ctx context.Context, out *outbox) {
	for {
		select {
		case <-ctx.Done():
			return
		case request := <-t.requests:
			out.counters.requestsSent.Add(1)
			_, _ = out.Write(request) // A later value asks again.
		}
	}
}

// outbox is one goroutine's way to the send channels.
type outbox struct {
	*Agent
	fanout channel.Fanout
	logAt  int64
}

func (o *outbox) Write(datagram []byte) (int, error) {
	size, err := o.fanout.Write(datagram)
	if err != nil {
		o.counters.sendFailures.Add(1)
		// A channel that is not open has already said why.
		if !errors.Is(err, channel.ErrNotOpen) && o.now() >= o.logAt {
			o.logAt = o.now() + 300
			o.log.Warn("cannot send; check that the receiving gmond runs, and the route to it", "error", err)
		}
	}
	return size, err
}
