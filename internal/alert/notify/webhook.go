package notify

import (
	"context"
	"maps"
	"slices"
	"strings"
	"time"

	prom "github.com/prometheus/common/model"

	"github.com/ganglion/ganglion/conf"
	"github.com/ganglion/ganglion/internal/alert"
)

const (
	// relayLease is the end that a firing alert is given at an Alertmanager, which would
	// otherwise take five minutes of silence from gmetad for good news.
	relayLease = 365 * 24 * time.Hour
	// maxListed is the most alerts that a webhook's message spells out.
	maxListed = 1000
)

// postable is an alert as Alertmanager's API takes it.
type postable struct {
	Labels       prom.LabelSet `json:"labels"`
	Annotations  prom.LabelSet `json:"annotations"`
	StartsAt     time.Time     `json:"startsAt"`
	EndsAt       time.Time     `json:"endsAt"`
	GeneratorURL string        `json:"generatorURL"`
}

// webhookMessage is what Alertmanager sends to a webhook receiver.
type webhookMessage struct {
	Version           string         `json:"version"`
	GroupKey          string         `json:"groupKey"`
	TruncatedAlerts   int            `json:"truncatedAlerts"`
	Status            string         `json:"status"`
	Receiver          string         `json:"receiver"`
	GroupLabels       prom.LabelSet  `json:"groupLabels"`
	CommonLabels      prom.LabelSet  `json:"commonLabels"`
	CommonAnnotations prom.LabelSet  `json:"commonAnnotations"`
	ExternalURL       string         `json:"externalURL"`
	Alerts            []webhookAlert `json:"alerts"`
}

type webhookAlert struct {
	postable
	Status      alert.State `json:"status"`
	Fingerprint string      `json:"fingerprint"`
}

func (d destination) isAlertmanager() bool {
	if d.Kind != conf.Webhook {
		return false
	}
	address, err := d.address()
	return err == nil && strings.HasSuffix(strings.TrimRight(address.Path, "/"), "/api/v2/alerts")
}

func (d destination) sendWebhook(ctx context.Context, m message) error {
	token, err := d.secret("token_file")
	if err != nil {
		return err
	}
	if !d.isAlertmanager() {
		return d.post(ctx, d.webhookMessage(m), token)
	}
	alerts := make([]postable, len(m.news))
	for i, a := range m.news {
		if alerts[i] = d.postable(a); alerts[i].EndsAt.IsZero() {
			alerts[i].EndsAt = time.Now().Add(relayLease).UTC().Truncate(time.Second)
		}
		if a.Name() == trialName {
			alerts[i].EndsAt = time.Unix(a.Since, 0).Add(trialLease).UTC()
		}
	}
	return d.post(ctx, alerts, token)
}

func (d destination) postable(a *alert.Alert) postable {
	p := postable{Labels: labelSet(a.Labels), Annotations: labelSet(a.Annotations), StartsAt: time.Unix(a.Since, 0).UTC(), GeneratorURL: d.links.toAlert(a)}
	if before := changesBefore([]*alert.Alert{a}); before != nil {
		p.Annotations["before"] = prom.LabelValue(strings.Join(before, "\n"))
	}
	if a.State == alert.Resolved {
		p.EndsAt = time.Unix(max(a.Since, a.Ended), 0).UTC()
		if ending := endingText(a.Ending); ending != "" {
			p.Annotations["ending"] = prom.LabelValue(ending)
		}
	}
	return p
}

func (d destination) webhookMessage(m message) webhookMessage {
	all := slices.Concat(m.news, m.still)
	w := webhookMessage{
		Version: "4", Status: string(alert.Resolved), Receiver: "ganglion", ExternalURL: string(d.links),
		GroupLabels: groupLabels(all[0]), TruncatedAlerts: max(0, len(all)-maxListed),
	}
	for i, a := range all {
		if a.State == alert.Firing {
			w.Status = string(alert.Firing)
		}
		if i >= maxListed {
			continue
		}
		p := d.postable(a)
		if i == 0 {
			w.CommonLabels, w.CommonAnnotations = p.Labels.Clone(), p.Annotations.Clone()
		}
		keepShared(w.CommonLabels, p.Labels)
		keepShared(w.CommonAnnotations, p.Annotations)
		w.Alerts = append(w.Alerts, webhookAlert{p, a.State, a.ID})
	}
	keepShared(w.GroupLabels, w.CommonLabels)
	w.GroupKey = "{}:" + w.GroupLabels.String()
	return w
}

func keepShared(common, other prom.LabelSet) {
	maps.DeleteFunc(common, func(name prom.LabelName, value prom.LabelValue) bool { return other[name] != value })
}
