package notify

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/ganglion/ganglion/internal/alert"
)

// pagerEvent is a request of PagerDuty's Events API v2.
type pagerEvent struct {
	RoutingKey string        `json:"routing_key"`
	Action     string        `json:"event_action"`
	DedupKey   string        `json:"dedup_key"`
	Payload    *pagerPayload `json:"payload,omitempty"`
	Client     string        `json:"client,omitempty"`
	ClientURL  string        `json:"client_url,omitempty"`
	Links      []pagerLink   `json:"links,omitempty"`
}

type pagerPayload struct {
	Summary   string            `json:"summary"`
	Source    string            `json:"source"`
	Severity  string            `json:"severity"`
	Timestamp time.Time         `json:"timestamp"`
	Group     string            `json:"group,omitempty"`
	Class     string            `json:"class,omitempty"`
	Details   map[string]string `json:"custom_details"`
}

type pagerLink struct {
	Href string `json:"href"`
	Text string `json:"text"`
}

func (d destination) sendPagerDuty(ctx context.Context, m message) error {
	key, err := d.secret(d.Directive)
	if err != nil {
		return err
	}
	event := pagerEvent{RoutingKey: key, Action: "resolve", DedupKey: m.key}
	if m.status() == string(alert.Resolved) {
		return d.post(ctx, event, "")
	}
	// An event describes the whole incident.
	firing, _ := m.split()
	m.news, m.still = slices.SortedFunc(slices.Values(slices.Concat(firing, m.still)), byPlace), nil
	const maxField = 255
	cluster := sharedLabel(m.news, alert.ClusterLabel)
	event.Action, event.Client = "trigger", "Ganglion"
	event.Payload = &pagerPayload{
		Summary: m.title(), Severity: m.level().String(), Timestamp: time.Unix(earliest(m.news), 0).UTC(),
		Source: clip(oneLine(cmp.Or(sharedLabel(m.news, alert.HostLabel), cluster, "gmetad")), maxField),
		Group:  clip(oneLine(cluster), maxField), Class: clip(sharedLabel(m.news, alert.NameLabel), maxField),
		Details: map[string]string{"message": m.body()},
	}
	if link := d.links.toMessage(m); link != "" {
		event.ClientURL, event.Links = link, []pagerLink{{link, "Open in Ganglion"}}
	}
	return d.post(ctx, event, "")
}
