package notify

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/url"
	"strconv"
	"time"

	prom "github.com/prometheus/common/model"

	"github.com/ganglion/ganglion/internal/health"
	"github.com/ganglion/ganglion/internal/outbound"
)

// postable is an alert as Alertmanager's API takes it.
type postable struct {
	Labels       prom.LabelSet `json:"labels"`
	Annotations  prom.LabelSet `json:"annotations"`
	StartsAt     time.Time     `json:"startsAt"`
	EndsAt       time.Time     `json:"endsAt"` // the zero time while it fires
	GeneratorURL string        `json:"generatorURL"`
}

// message is what Alertmanager sends to a webhook receiver.
type message struct {
	Version           string           `json:"version"`
	GroupKey          string           `json:"groupKey"`
	TruncatedAlerts   int              `json:"truncatedAlerts"`
	Status            prom.AlertStatus `json:"status"`
	Receiver          string           `json:"receiver"`
	GroupLabels       prom.LabelSet    `json:"groupLabels"`
	CommonLabels      prom.LabelSet    `json:"commonLabels"`
	CommonAnnotations prom.LabelSet    `json:"commonAnnotations"`
	ExternalURL       string           `json:"externalURL"`
	Alerts            []messageAlert   `json:"alerts"`
}

type messageAlert struct {
	postable
	Status      prom.AlertStatus `json:"status"`
	Fingerprint string           `json:"fingerprint"`
}

func (id identity) labels() prom.LabelSet {
	names := map[health.Kind]prom.LabelValue{
		health.KindNodes: "GanglionNodes", health.KindPartitions: "GanglionPartitions", health.KindRaft: "GanglionRaft",
		health.KindDataLoss: "GanglionDataLoss",
	}
	labels := prom.LabelSet{
		"alertname": names[id.Kind], "severity": "warning", "state": prom.LabelValue(id.state),
		"cluster": prom.LabelValue(id.Cluster), "instance": prom.LabelValue(id.Instance), "group": prom.LabelValue(id.Group),
	}
	if id.state.Critical() {
		labels["severity"] = "critical"
	}
	maps.DeleteFunc(labels, func(_ prom.LabelName, value prom.LabelValue) bool { return value == "" })
	return labels
}

func (n *Notifier) postable(a alert) postable {
	p := postable{
		Labels: a.labels(),
		Annotations: prom.LabelSet{
			"summary":     prom.LabelValue(a.String() + ": " + string(a.state)),
			"description": prom.LabelValue(a.reason),
		},
		StartsAt: time.Unix(a.start, 0).UTC(),
	}
	if a.phase == resolved {
		p.EndsAt = time.Unix(max(a.start, a.end), 0).UTC()
	}
	if link, err := url.Parse(n.ExternalURL); err == nil && link.IsAbs() {
		link.RawQuery = url.Values{"page": {"health"}, "c": {a.Cluster}, "at": {strconv.FormatInt(a.start, 10)}}.Encode()
		p.GeneratorURL = link.String()
	}
	return p
}

func (n *Notifier) body(group []alert) any {
	alerts := make([]postable, len(group))
	for i, a := range group {
		alerts[i] = n.postable(a)
	}
	if n.alertmanager {
		return alerts
	}
	groupLabels := group[0].group().labels()
	m := message{
		Version: "4", GroupKey: "{}:" + groupLabels.String(), Status: prom.AlertResolved, Receiver: "ganglion",
		GroupLabels: groupLabels, CommonLabels: alerts[0].Labels.Clone(), CommonAnnotations: alerts[0].Annotations.Clone(),
		ExternalURL: n.ExternalURL,
	}
	for _, p := range alerts {
		status := prom.AlertResolved
		if p.EndsAt.IsZero() {
			status, m.Status = prom.AlertFiring, prom.AlertFiring
		}
		m.Alerts = append(m.Alerts, messageAlert{p, status, p.Labels.Fingerprint().String()})
		keepShared(m.CommonLabels, p.Labels)
		keepShared(m.CommonAnnotations, p.Annotations)
	}
	return m
}

func keepShared(common, other prom.LabelSet) {
	maps.DeleteFunc(common, func(name prom.LabelName, value prom.LabelValue) bool { return other[name] != value })
}

// refusal is an HTTP status other than success. The body is not kept, as it may echo the URL.
type refusal int

func (r refusal) Error() string {
	return fmt.Sprintf("it answered %d %s", int(r), http.StatusText(int(r)))
}

func (n *Notifier) post(ctx context.Context, group []alert) error {
	body, err := json.Marshal(n.body(group))
	if err != nil {
		return err
	}
	request, err := outbound.NewRequest(ctx, http.MethodPost, n.URL, body)
	if err != nil {
		return err
	}
	request.Header.Set("Content-Type", "application/json")
	response, err := n.client.Do(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	_, _ = io.CopyN(io.Discard, response.Body, 64<<10) // lets the connection be used again
	if response.StatusCode/100 != 2 {
		return refusal(response.StatusCode)
	}
	return nil
}
