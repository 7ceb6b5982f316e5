package notify

import (
	"context"
	"errors"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/time/rate"

	"github.com/ganglion/ganglion/conf"
)

const (
	// maxUnderWay lets a receiver's other groups pass one that hangs.
	maxUnderWay = 4
	// maxTries is enough to find one refused alert among a thousand.
	maxTries     = 24
	closeTimeout = 2 * time.Second
	keptRecords  = 200
)

// refusal is a failure that may be due to what the message holds.
type refusal struct{ error }

// outcome is what became of a message, or of a part of one.
type outcome struct {
	message
	err error
}

// Record is a message that was sent, or that is still being tried.
type Record struct {
	Time     int64    `json:"time"`
	Receiver string   `json:"receiver"`
	Status   string   `json:"status"` // firing or resolved
	Severity string   `json:"severity"`
	Title    string   `json:"title"`
	Clusters []string `json:"clusters"` // "" among them stands for an alert about none
	Alerts   int      `json:"alerts"`
	Failures int      `json:"failures,omitempty"`
	Error    string   `json:"error,omitempty"` // while it has not arrived

	key string
}

type counts struct{ sent, failed, webhooksSent, webhooksFailed atomic.Int64 }

// receiver sends one destination what its planner says.
type receiver struct {
	destination
	options Options
	counts  *counts
	planner *planner // only run touches it
	file    *ledgerFile
	changed chan struct{}
	outage  *outage
	owed    atomic.Int64

	mu   sync.Mutex
	sent []Record // oldest first
}

// newReceiver carries on from an earlier one that has stopped, or else from the file.
func newReceiver(d destination, options Options, counts *counts, earlier *receiver) *receiver {
	r := &receiver{destination: d, options: options, counts: counts, changed: make(chan struct{}, 1)}
	policy := d.policy()
	if earlier != nil {
		r.planner, r.file, r.outage, r.sent = earlier.planner, earlier.file, earlier.outage, earlier.records()
	} else {
		r.planner = &planner{overdue: options.Overdue, paces: map[string]pace{}, allowed: rate.NewLimiter(rate.Every(policy.refill), policy.burst)}
		r.file, r.outage = newLedgerFile(options, d), &outage{log: options.Log}
		r.planner.ledger, r.sent = r.file.load(policy, time.Now())
		for _, record := range r.sent {
			if record.Error == "" {
				r.outage.reached = record.Time
			}
		}
	}
	r.planner.policy, r.planner.admits = policy, d.admits
	return r
}

func (r *receiver) run(ctx context.Context) {
	sendCtx, abandon := context.WithCancel(context.WithoutCancel(ctx))
	defer abandon()
	save, flush := r.file.startSaving()
	defer flush()
	done, underWay := make(chan []outcome), 0
	for ctx.Err() == nil {
		now := time.Now()
		r.planner.observe(r.options.Feed.Alerts(), now)
		for _, m := range r.planner.plan(now, maxUnderWay-underWay) {
			underWay++
			go func() { done <- r.deliver(sendCtx, m) }()
		}
		if r.owed.Store(int64(r.planner.owed)); !r.planner.failing {
			r.outage.end()
		}
		r.saveChanges(save)
		select {
		case <-ctx.Done():
		case <-r.changed:
		case <-time.After(time.Until(r.planner.wake)):
		case outcomes := <-done:
			underWay--
			r.settle(outcomes)
		}
	}
	defer time.AfterFunc(closeTimeout, abandon).Stop()
	for range underWay {
		r.settle(<-done)
	}
	r.saveChanges(save)
}

func (r *receiver) saveChanges(save func(savedLedger)) {
	if l := &r.planner.ledger; l.changed {
		l.changed = false
		save(l.saved(r.records()))
	}
}

// deliver sends a message. If that is refused it tries the halves, so that one alert holds up no other.
func (r *receiver) deliver(ctx context.Context, whole message) (outcomes []outcome) {
	var err error
	for tries, waiting := 0, []message{whole}; len(waiting) > 0; tries++ {
		m := waiting[0]
		waiting = waiting[1:]
		if tries < maxTries {
			err = r.send(ctx, m)
			r.count(err)
		} else if err == nil {
			err = errors.New("it refuses many of the alerts")
		}
		_, refused := errors.AsType[refusal](err)
		if !refused || len(m.news) == 1 || tries >= maxTries || r.Kind == conf.PagerDuty {
			outcomes = append(outcomes, outcome{m, err})
			continue
		}
		first, second := m, m
		first.news, second.news = m.news[:len(m.news)/2], m.news[len(m.news)/2:]
		waiting = append([]message{first, second}, waiting...)
	}
	return outcomes
}

func (r *receiver) count(err error) {
	all, webhooks := &r.counts.sent, &r.counts.webhooksSent
	if err != nil {
		all, webhooks = &r.counts.failed, &r.counts.webhooksFailed
	}
	if all.Add(1); r.Kind == conf.Webhook {
		webhooks.Add(1)
	}
}

func (r *receiver) settle(outcomes []outcome) {
	now := time.Now()
	var failed outcome
	for _, o := range outcomes {
		r.planner.settle(o, now)
		if o.err == nil {
			r.outage.succeed()
			r.record(o, now)
			continue
		}
		failed.key, failed.repeat, failed.news, failed.err = o.key, o.repeat, append(failed.news, o.news...), o.err
	}
	if failed.err != nil && !errors.Is(failed.err, context.Canceled) {
		r.outage.fail("cannot deliver alerts; will retry", r.name, failed.err)
		r.record(failed, now)
	}
}

// record notes a message in place of the failures that led up to it.
func (r *receiver) record(o outcome, now time.Time) {
	if o.repeat && r.planner.relay {
		return
	}
	record := Record{
		Time: now.Unix(), Receiver: r.name, Status: o.status(), Severity: o.level().String(),
		Title: o.title(), Clusters: o.clusters(), Alerts: len(o.news), key: o.key,
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	if i := slices.IndexFunc(r.sent, func(old Record) bool { return old.Error != "" && old.key == o.key }); i >= 0 {
		record.Failures = r.sent[i].Failures
		r.sent = slices.Delete(r.sent, i, i+1)
	}
	if o.err != nil {
		_, record.Error = r.outage.get()
		record.Failures++
	}
	r.sent = append(r.sent[max(0, len(r.sent)+1-keptRecords):], record)
}

func (r *receiver) records() []Record {
	r.mu.Lock()
	defer r.mu.Unlock()
	return slices.Clone(r.sent)
}

func (r *receiver) status() Status {
	status := r.destination.status(r.outage)
	status.Owed = int(r.owed.Load())
	return status
}
