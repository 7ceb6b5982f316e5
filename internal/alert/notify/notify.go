// Package notify tells people and programs of alerts: by mail, in chat, through
// PagerDuty, by a command, or to webhooks and Alertmanagers.
//
// Each receiver has a goroutine and a ledger of what it has been told. What it is
// owed is the difference between that and the feed, so a receiver that is away
// costs no more as time goes on, and none waits for another. A message is noted as
// told after it was accepted: a crash may repeat one, and never loses one.
//
// URLs, keys and passwords are read when they are used, and appear in no error.
package notify

import (
	"cmp"
	"context"
	"log/slog"
	"net/http"
	"slices"
	"sync"
	"time"

	"github.com/ganglion/ganglion/conf"
	"github.com/ganglion/ganglion/internal/alert"
	"github.com/ganglion/ganglion/internal/model"
)

// Settings are what a reload may change.
type Settings struct {
	Receivers []conf.Receiver
	Frontend  string // the URL that links start with; "" makes none

	transport http.RoundTripper // replaces the network, in tests
}

// Options are a Notifier's surroundings. All are required.
type Options struct {
	Feed alert.Feed
	Dir  string // for the ledgers
	Log  *slog.Logger
	// Polling reports whether any source has been heard from lately.
	Polling func() bool
	// Overdue names a cluster's hosts that have lately fallen silent, whether or not they are judged dead yet.
	Overdue func(cluster string) []string
}

// Notifier tells every receiver. Its methods may be called concurrently, but for Configure and Close.
type Notifier struct {
	options Options
	stop    context.CancelFunc
	running sync.WaitGroup
	counts  counts

	mu         sync.Mutex
	receivers  []*receiver
	heartbeats []*heartbeat
}

// New returns a Notifier that tells nobody until it is configured.
func New(options Options) *Notifier { return &Notifier{options: options, stop: func() {}} }

// Configure starts telling these receivers, and stops telling any other. One that
// stays keeps its ledger, even if its filters change.
func (n *Notifier) Configure(settings Settings) {
	_ = n.Close()
	ctx, stop := context.WithCancel(context.Background())
	n.stop = stop

	var receivers []*receiver
	var heartbeats []*heartbeat
	for _, d := range destinations(settings) {
		if d.Kind == conf.Heartbeat {
			heartbeats = append(heartbeats, &heartbeat{destination: d, outage: outage{log: n.options.Log}})
			continue
		}
		var earlier *receiver
		if i := slices.IndexFunc(n.receivers, func(r *receiver) bool { return r.id == d.id }); i >= 0 {
			earlier = n.receivers[i]
		}
		receivers = append(receivers, newReceiver(d, n.options, &n.counts, earlier))
	}
	n.mu.Lock()
	n.receivers, n.heartbeats = receivers, heartbeats
	n.mu.Unlock()

	for _, r := range receivers {
		n.running.Go(func() { r.run(ctx) })
	}
	for _, h := range heartbeats {
		n.running.Go(func() { h.run(ctx, func() bool { return n.atWork(receivers) }) })
	}
	n.running.Go(func() { n.relayChanges(ctx, receivers) })
}

func (n *Notifier) relayChanges(ctx context.Context, receivers []*receiver) {
	for {
		select {
		case <-ctx.Done():
			return
		case <-n.options.Feed.Changed():
			for _, r := range receivers {
				signal(r.changed)
			}
		}
	}
}

func signal(c chan struct{}) {
	select {
	case c <- struct{}{}:
	default:
	}
}

// Close gives the messages that are under way a moment to arrive, and saves the ledgers.
func (n *Notifier) Close() error {
	n.stop()
	n.running.Wait()
	return nil
}

func (n *Notifier) current() ([]*receiver, []*heartbeat) {
	n.mu.Lock()
	defer n.mu.Unlock()
	return n.receivers, n.heartbeats
}

// Troubles names the receivers that fail.
func (n *Notifier) Troubles() (troubles []model.Trouble) {
	for _, r := range n.Receivers() {
		if r.Error != "" {
			message := "Alerts do not reach " + r.Name + ": " + r.Error + ". Check " + r.Directive + " and the receiver; gmetad keeps trying."
			if r.Kind == conf.Heartbeat {
				message = "Calls to " + r.Name + " fail: " + r.Error + ". Check " + r.Directive + "; gmetad keeps trying."
			}
			troubles = append(troubles, model.Trouble{Part: "notifications", Since: r.Failing, Message: message})
		}
	}
	receivers, _ := n.current()
	for _, r := range receivers {
		if since, why := r.file.outage.get(); why != "" {
			return append(troubles, model.Trouble{Part: "notifications", Since: since,
				Message: "What has been sent cannot be saved, so a restart may send it again: " + why + ". Check state_dir."})
		}
	}
	return troubles
}

// Stats counts the messages.
func (n *Notifier) Stats() []model.Stat {
	counter := func(name, help string, value int64) model.Stat {
		return model.Stat{Name: name, Help: help, Counter: true, Value: float64(value)}
	}
	if receivers, _ := n.current(); len(receivers) == 0 {
		return nil
	}
	return []model.Stat{
		counter("notifications_sent", "Messages that a receiver of any kind accepted", n.counts.sent.Load()),
		counter("notifications_failed", "Messages that failed and are retried", n.counts.failed.Load()),
		counter("health_webhooks_sent", "Webhook requests that the receiver accepted", n.counts.webhooksSent.Load()),
		counter("health_webhooks_failed", "Webhook requests that failed and are retried", n.counts.webhooksFailed.Load()),
	}
}

// Status is how one receiver is doing.
type Status struct {
	Name      string            `json:"name"`
	Kind      conf.ReceiverKind `json:"kind"`
	Directive string            `json:"directive"`
	Clusters  []string          `json:"clusters,omitempty"`
	Severity  string            `json:"severity,omitempty"`
	Owed      int               `json:"owed"`              // alerts that it has yet to hear of
	Reached   int64             `json:"reached,omitempty"` // when it last accepted something
	Failing   int64             `json:"failing,omitempty"` // since when
	Error     string            `json:"error,omitempty"`
}

// Receivers returns their states in the order of the configuration, heartbeats last.
func (n *Notifier) Receivers() []Status {
	receivers, heartbeats := n.current()
	all := []Status{}
	for _, r := range receivers {
		all = append(all, r.status())
	}
	for _, h := range heartbeats {
		all = append(all, h.status(&h.outage))
	}
	return all
}

// Sent returns the latest messages to each receiver, the newest first.
func (n *Notifier) Sent() []Record {
	receivers, _ := n.current()
	all := []Record{}
	for _, r := range receivers {
		all = append(all, r.records()...)
	}
	slices.Reverse(all)
	slices.SortStableFunc(all, func(a, b Record) int { return cmp.Compare(b.Time, a.Time) })
	return all
}

// outage is whether something keeps failing, and since when.
type outage struct {
	log *slog.Logger

	mu      sync.Mutex
	since   int64
	why     string
	reached int64
}

// fail logs only a new reason, as a receiver may be away for days.
func (o *outage) fail(what, name string, err error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	why := clip(oneLine(err.Error()), 300)
	if o.why != why {
		o.log.Warn(what, "receiver", name, "error", why)
	}
	o.since, o.why = cmp.Or(o.since, time.Now().Unix()), why
}

func (o *outage) succeed() {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.reached = time.Now().Unix()
}

func (o *outage) end() {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.since, o.why = 0, ""
}

func (o *outage) get() (since int64, why string) {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.since, o.why
}

func (o *outage) lastReached() int64 {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.reached
}
