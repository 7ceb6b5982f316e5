// Package notify posts changes of health to a URL, in one of Alertmanager's two
// formats. A URL whose path ends in /api/v2/alerts is an Alertmanager, and gets
// the array of alerts that Prometheus would send it. Any other is a webhook
// receiver, and gets the version 4 message that Alertmanager would send.
//
// Update never waits for the network. What has to be said is kept as state and
// not as a queue, so a receiver that is away costs no more memory as time goes on.
// The URL may hold secrets, and only its host is ever shown.
package notify

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"net/http"
	"net/url"
	"strings"
	"sync"
	"time"

	"github.com/ganglion/ganglion/internal/health"
	"github.com/ganglion/ganglion/internal/model"
	"github.com/ganglion/ganglion/internal/outbound"
)

const (
	requestTimeout = 10 * time.Second
	closeTimeout   = 2 * time.Second
	firstRetry     = time.Second
	slowestRetry   = time.Minute
	// Alertmanager forgets an alert that is not repeated within five minutes.
	repeatToAlertmanager = time.Minute
	repeatToWebhook      = 4 * time.Hour
)

// Options configure a Notifier.
type Options struct {
	URL         string
	ExternalURL string // of the frontend, for links
	Logger      *slog.Logger
	Transport   http.RoundTripper // nil for the default
}

// Notifier tells one receiver about changes of health.
type Notifier struct {
	Options
	host         string
	alertmanager bool
	client       *outbound.Client
	wake         chan struct{}
	stop         context.CancelFunc
	stopped      chan struct{}

	mu           sync.Mutex
	alerts       alerts
	sent, failed int
	trouble      *model.Trouble
}

// New starts a Notifier. What was wrong in the last report of an earlier run is
// taken to be known to the receiver, which will hear when it is resolved.
func New(options Options, earlier health.Report) (*Notifier, error) {
	target, err := url.Parse(options.URL)
	if err != nil || target.Host == "" || (target.Scheme != "http" && target.Scheme != "https") {
		return nil, errors.New("health_webhook_url must be a URL such as https://example.com/hook")
	}
	ctx, stop := context.WithCancel(context.Background())
	n := &Notifier{
		Options:      options,
		host:         target.Host,
		alertmanager: strings.HasSuffix(strings.TrimRight(target.Path, "/"), "/api/v2/alerts"),
		client:       outbound.NewClient(outbound.Options{Timeout: requestTimeout, Transport: options.Transport}),
		wake:         make(chan struct{}, 1),
		stop:         stop,
		stopped:      make(chan struct{}),
		alerts:       inherit(earlier),
	}
	go n.run(ctx)
	return n, nil
}

// Update takes the latest report, and the verdicts that held between it and the one before.
func (n *Notifier) Update(report health.Report, between ...health.Report) {
	n.mu.Lock()
	for _, past := range between {
		n.alerts.replay(past)
	}
	news := n.alerts.update(report)
	n.mu.Unlock()
	if news {
		select {
		case n.wake <- struct{}{}:
		default:
		}
	}
}

// Close makes one last, brief attempt to deliver what is owed.
func (n *Notifier) Close() {
	n.stop()
	<-n.stopped
	n.mu.Lock()
	n.alerts.endHolds()
	n.mu.Unlock()
	ctx, cancel := context.WithTimeout(context.Background(), closeTimeout)
	defer cancel()
	n.deliver(ctx, false)
	n.client.CloseIdle()
}

func (n *Notifier) run(ctx context.Context) {
	defer close(n.stopped)
	interval := repeatToWebhook
	if n.alertmanager {
		interval = repeatToAlertmanager
	}
	repeat := time.NewTicker(interval)
	defer repeat.Stop()
	for {
		all := false
		select {
		case <-ctx.Done():
			return
		case <-n.wake:
		case <-repeat.C:
			all = true
		}
		for failures := 0; !n.deliver(ctx, all); failures++ {
			all = false
			if !outbound.Pause(ctx, outbound.Backoff{First: firstRetry, Longest: slowestRetry}.After(failures)) {
				return
			}
		}
	}
}

// deliver posts the groups that have news, or all, and reports whether it succeeded.
func (n *Notifier) deliver(ctx context.Context, all bool) bool {
	n.mu.Lock()
	groups := n.alerts.due(all)
	n.mu.Unlock()
	var failure error
	for _, group := range groups {
		err := n.post(ctx, group)
		if errors.Is(err, context.Canceled) {
			return false
		}
		n.settle(group, err)
		failure = cmp.Or(err, failure)
		// One message that is refused must not hold up the others, but there
		// is no use in waiting on a dead receiver once for each.
		if _, answered := errors.AsType[refusal](err); err != nil && !answered {
			break
		}
	}
	n.note(failure)
	return failure == nil
}

func (n *Notifier) settle(group []alert, err error) {
	n.mu.Lock()
	defer n.mu.Unlock()
	if err != nil {
		n.failed++
		return
	}
	n.sent++
	n.alerts.delivered(group)
}

func (n *Notifier) note(failure error) {
	if failure != nil {
		n.Logger.Warn("cannot deliver the health webhook; will retry", "host", n.host, "error", failure)
	}
	n.mu.Lock()
	defer n.mu.Unlock()
	if failure == nil {
		n.trouble = nil
		return
	}
	if n.trouble == nil {
		n.trouble = &model.Trouble{Part: "health webhook", Since: time.Now().Unix()}
	}
	n.trouble.Message = "Alerts do not reach " + n.host + ": " + failure.Error() + ". Check health_webhook_url and the receiver; gmetad keeps trying."
}

// Stats counts the requests made.
func (n *Notifier) Stats() []model.Stat {
	n.mu.Lock()
	defer n.mu.Unlock()
	return []model.Stat{
		{Name: "health_webhooks_sent", Help: "Webhook requests that the receiver accepted", Counter: true, Value: float64(n.sent)},
		{Name: "health_webhooks_failed", Help: "Webhook requests that failed and are retried", Counter: true, Value: float64(n.failed)},
	}
}

// Troubles says whether the receiver cannot be reached.
func (n *Notifier) Troubles() []model.Trouble {
	n.mu.Lock()
	defer n.mu.Unlock()
	if n.trouble == nil {
		return nil
	}
	return []model.Trouble{*n.trouble}
}
