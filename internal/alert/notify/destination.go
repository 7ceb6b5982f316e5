package notify

import (
	"context"
	"crypto/sha256"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/ganglion/ganglion/conf"
	"github.com/ganglion/ganglion/internal/alert"
	"github.com/ganglion/ganglion/internal/alert/severity"
)

// destination is one receiver's settings, and the way to send it a message.
type destination struct {
	conf.Receiver
	id   string // the same for as long as it points to the same place
	name string // safe to show
	// general is whether it hears of alerts that concern no cluster.
	general   bool
	links     links
	transport http.RoundTripper
	output    io.Writer // for what a command prints; nil drops it
}

func destinations(settings Settings) []destination {
	// Somebody must hear of gmetad's own troubles.
	covered := slices.ContainsFunc(settings.Receivers, func(r conf.Receiver) bool { return r.Kind != conf.Heartbeat && r.Clusters == nil })
	seen := map[string]int{}
	distinct := func(text string) string {
		if seen[text]++; seen[text] > 1 {
			return fmt.Sprintf("%s (%d)", text, seen[text])
		}
		return text
	}
	var all []destination
	for _, r := range settings.Receivers {
		d := destination{Receiver: r, general: r.Clusters == nil || !covered, links: links(settings.Frontend), transport: settings.transport}
		place := []string{r.URL, r.URLFile, r.To, strings.Join(r.Command, "\x00")}
		if r.Kind == conf.PagerDuty {
			place = append(place, r.SecretFile)
		}
		d.id = string(r.Kind) + "-" + digest(distinct(fmt.Sprintf("%s%q", r.Kind, place)))
		d.name = distinct(d.describe())
		all = append(all, d)
	}
	return all
}

func digest(text string) string { return fmt.Sprintf("%.8x", sha256.Sum256([]byte(text))) }

func (d destination) describe() string {
	place := filepath.Base(d.URLFile)
	if target, err := url.Parse(d.URL); err == nil && d.URL != "" {
		place = target.Host
	}
	switch {
	case d.Kind == conf.Mail:
		return "mail to " + d.To
	case d.Kind == conf.Command:
		return "command " + filepath.Base(d.Command[0])
	case d.Kind == conf.PagerDuty:
		return "PagerDuty " + filepath.Base(d.SecretFile)
	case d.Kind == conf.Slack:
		return "Slack " + place
	case d.isAlertmanager():
		return "Alertmanager " + place
	}
	return string(d.Kind) + " " + place
}

func (d destination) status(o *outage) Status {
	since, why := o.get()
	return Status{Name: d.name, Kind: d.Kind, Directive: d.Directive, Clusters: d.Clusters, Severity: d.Severity, Reached: o.lastReached(), Failing: since, Error: why}
}

func (d destination) send(ctx context.Context, m message) error {
	switch d.Kind {
	case conf.Mail:
		return d.sendMail(ctx, m)
	case conf.Slack:
		return d.sendSlack(ctx, m)
	case conf.PagerDuty:
		return d.sendPagerDuty(ctx, m)
	case conf.Command:
		return d.runCommand(ctx, m)
	default:
		return d.sendWebhook(ctx, m)
	}
}

// admits applies the filters.
func (d destination) admits(a *alert.Alert) bool {
	if d.Severity != "" && severity.Of(a.Severity()) < severity.Of(d.Severity) {
		return false
	}
	if a.Cluster() == "" {
		return d.general
	}
	return d.Clusters == nil || slices.ContainsFunc(d.Clusters, func(name string) bool { return strings.EqualFold(name, a.Cluster()) })
}

// policy is how much and how often a kind of receiver is told.
type policy struct {
	// program is a receiver that does its own muting of verdicts, and may have forgotten what it was told.
	program bool
	// relay is an Alertmanager, which does its own grouping too.
	relay bool
	// incidents is a receiver at which each group stays open until it is resolved.
	incidents bool
	repeat    time.Duration // 0 is never
	// It gets burst messages at once, and then one for each refill.
	burst  int
	refill time.Duration
	crowd  int // more groups than this at one moment go in one message
	batch  int // the most alerts in a message; 0 for one that only sums them up
}

func (d destination) policy() policy {
	people := policy{burst: 10, refill: 30 * time.Second, crowd: 5}
	programs := policy{program: true, repeat: 4 * time.Hour, burst: 50, refill: time.Second, crowd: 20, batch: 1000}
	switch {
	case d.isAlertmanager():
		programs.relay, programs.repeat = true, time.Minute
		return programs
	case d.Kind == conf.Webhook:
		return programs
	case d.Kind == conf.PagerDuty:
		people.incidents, people.repeat = true, 4*time.Hour
	}
	return people
}
