package rule

import (
	"context"
	"fmt"
	"net/url"
	"strings"
	"time"

	prom "github.com/prometheus/common/model"
	"github.com/prometheus/prometheus/promql"
	"github.com/prometheus/prometheus/template"
)

const (
	// variables are those that Prometheus gives every template.
	variables = "{{$labels := .Labels}}{{$externalLabels := .ExternalLabels}}{{$externalURL := .ExternalURL}}{{$value := .Value}}"
	// maxText bounds what one label or annotation expands to, in bytes.
	maxText = 4096
)

// Templates expands a rule's labels and annotations at one moment.
type Templates struct {
	Rule        *Rule
	Querier     Querier
	At          time.Time
	ExternalURL *url.URL
}

// Labels returns those of the alert, or of the recorded series without its name, that a result gives.
func (t Templates) Labels(ctx context.Context, sample promql.Sample) map[string]string {
	all := sample.Metric.Map()
	delete(all, prom.MetricNameLabel)
	for name, value := range t.Rule.Labels {
		if !t.Rule.Record {
			value = t.expand(ctx, value, sample)
		}
		if all[name] = value; value == "" {
			delete(all, name)
		}
	}
	if !t.Rule.Record {
		all[prom.AlertNameLabel] = t.Rule.Name
	}
	return all
}

// Annotations returns those of the alert that a result gives.
func (t Templates) Annotations(ctx context.Context, sample promql.Sample) map[string]string {
	all := make(map[string]string, len(t.Rule.Annotations))
	for name, text := range t.Rule.Annotations {
		all[name] = t.expand(ctx, text, sample)
	}
	return all
}

func (t Templates) expand(ctx context.Context, text string, sample promql.Sample) string {
	if !strings.Contains(text, "{{") {
		return text
	}
	data := template.AlertTemplateData(sample.Metric.Map(), nil, t.ExternalURL.String(), sample)
	expanded, err := template.NewTemplateExpander(
		ctx, variables+text, "__alert_"+t.Rule.Name, data, prom.TimeFromUnix(t.At.Unix()), t.Querier.Instant, t.ExternalURL, nil,
	).Expand()
	if err != nil {
		expanded = fmt.Sprintf("<error expanding template: %s>", err)
	}
	if len(expanded) > maxText {
		return strings.ToValidUTF8(expanded[:maxText], "") + "…"
	}
	return expanded
}
