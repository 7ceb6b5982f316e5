package agent

import (
	"cmp"
	"context"
	"errors"
	"reflect"
	"slices"
	"syscall"
	"time"

	"github.com/ganglion/ganglion/conf"
	"github.com/ganglion/ganglion/internal/agent/channel"
)

// listener is a running UDP or TCP channel.
type listener struct {
	plan plan
	*task
}

// plan is all the settings that a listener depends on, so a reload can compare them.
type plan interface {
	// prepare returns the functions that open the socket, and that serve it until
	// the context ends. If the first fails, the second keeps trying.
	prepare(a *Agent) (open func(context.Context) error, serve func(context.Context))
	// fatal reports whether gmond should not start after this error from open.
	fatal(err error) bool
}

type udpPlan struct {
	conf.RecvChannel
	maxSize    int
	patience   time.Duration
	sflow      bool
	maxSources int
}

func (p udpPlan) prepare(a *Agent) (open func(context.Context) error, serve func(context.Context)) {
	in := &inbox{Agent: a, plan: p}
	receiver := &channel.Receiver{Settings: p.RecvChannel, MaxSize: p.maxSize, Patience: p.patience, Log: a.log, Handle: in.handle}
	return receiver.Open, receiver.Run
}

func (p udpPlan) fatal(error) bool { return !p.RetryBind }

type tcpPlan struct {
	conf.AcceptChannel
	maxConnections int
}

func (p tcpPlan) prepare(a *Agent) (open func(context.Context) error, serve func(context.Context)) {
	server := &xmlServer{Agent: a, plan: p}
	return server.open, server.serve
}

// A missing address or name may yet come. A port that is taken or forbidden will not.
func (tcpPlan) fatal(err error) bool {
	return errors.Is(err, syscall.EADDRINUSE) || errors.Is(err, syscall.EACCES)
}

func plansOf(settings *conf.Gmond) (plans []plan) {
	if settings.Deaf {
		return nil
	}
	for _, c := range settings.AcceptChannels {
		plans = append(plans, tcpPlan{c, settings.MaxConnections})
	}
	// Three missed heartbeats, which is a minute by default.
	patience := 3 * time.Duration(cmp.Or(settings.HostTMax, 20)) * time.Second
	for _, c := range settings.RecvChannels {
		plans = append(plans, udpPlan{c, settings.MaxUDPMsgLen, patience, c.Port == settings.SFlowPort, settings.MaxHosts})
	}
	return plans
}

// listen makes the running listeners those of the settings. Only when starting
// does it give up on one.
func (a *Agent) listen(settings *conf.Gmond, starting bool) error {
	plans := plansOf(settings)
	a.listeners = slices.DeleteFunc(a.listeners, func(l *listener) bool {
		i := slices.IndexFunc(plans, func(p plan) bool { return reflect.DeepEqual(p, l.plan) })
		if i < 0 {
			l.stop()
			return true
		}
		plans = slices.Delete(plans, i, i+1)
		return false
	})
	for _, p := range plans {
		open, serve := p.prepare(a)
		if err := open(context.Background()); err != nil && starting && p.fatal(err) {
			return err
		}
		l := &listener{p, newTask()}
		l.run(serve)
		a.listeners = append(a.listeners, l)
	}
	return nil
}
