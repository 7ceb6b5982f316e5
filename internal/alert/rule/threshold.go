package rule

import (
	"cmp"
	"fmt"
	"math"
	"regexp"
	"strconv"
	"time"

	prom "github.com/prometheus/common/model"
	"github.com/prometheus/prometheus/model/labels"
	"github.com/prometheus/prometheus/model/rulefmt"
	"github.com/prometheus/prometheus/promql/parser"

	"github.com/ganglion/ganglion/internal/export"
	"github.com/ganglion/ganglion/internal/model"
)

const (
	// ThresholdInterval is how often thresholds are evaluated, in seconds.
	ThresholdInterval = 30
	longestFor        = 7 * 24 * 60 * 60
	maxNameBytes      = 1000
)

var thresholdName = regexp.MustCompile(`^[\pL\pN_][\pL\pN_ .:-]{0,99}$`)

// Threshold is a rule that was made from a graph.
type Threshold struct {
	Name     string  `json:"name"`
	Cluster  string  `json:"cluster,omitempty"` // "" is every cluster
	Host     string  `json:"host,omitempty"`    // "" is each host
	Metric   string  `json:"metric"`
	Rate     bool    `json:"rate,omitempty"` // the metric is a counter, whose graph shows its rate
	Op       string  `json:"op"`
	Value    float64 `json:"value"`
	For      int64   `json:"for"`
	Severity string  `json:"severity"`
	By       string  `json:"by,omitempty"`
	Revision int64   `json:"revision,omitempty"`
}

// Invalid says which field of a request is wrong, and why.
type Invalid struct{ Field, Reason string }

func (e Invalid) Error() string { return e.Field + ": " + e.Reason }

// CheckCondition checks all that a preview needs.
func (t Threshold) CheckCondition() error {
	switch {
	case t.Metric == "":
		return Invalid{"metric", "it is required"}
	case len(t.Cluster)+len(t.Host)+len(t.Metric) > maxNameBytes:
		return Invalid{"metric", fmt.Sprintf("with the cluster and host, it may have %d bytes", maxNameBytes)}
	case t.Op != ">" && t.Op != "<":
		return Invalid{"op", `it must be ">" or "<"`}
	case math.IsNaN(t.Value) || math.IsInf(t.Value, 0):
		return Invalid{"value", "it must be a finite number"}
	case t.For < 0 || t.For > longestFor:
		return Invalid{"for", "give seconds, from 0 to a week"}
	}
	return nil
}

// Check checks all that a rule needs.
func (t Threshold) Check() error {
	switch {
	case !thresholdName.MatchString(t.Name):
		return Invalid{"name", "use up to 100 letters, digits, spaces and _.:- and begin with a letter or digit"}
	case t.Severity != "warning" && t.Severity != "critical":
		return Invalid{"severity", `it must be "warning" or "critical"`}
	}
	return t.CheckCondition()
}

// Selector returns the series that the threshold watches, in PromQL.
func (t Threshold) Selector(foldHostCase bool) string {
	name := export.NameOf(t.Metric)
	if t.Rate {
		name = export.Name{Family: export.RateName, Labels: []model.Pair{{Name: export.MetricLabel, Value: t.Metric}}}
	}
	place := []model.Pair{{Name: export.ClusterLabel, Value: t.Cluster}, {Name: export.HostNameLabel, Value: export.HostLabel(t.Host, foldHostCase)}}
	selector := parser.VectorSelector{Name: name.Family}
	for _, label := range append(place, name.Labels...) {
		switch {
		case label.Name == model.InstanceLabel && name.NeedsHost():
			onAnyHost := ".*" + regexp.QuoteMeta(label.Value)
			selector.LabelMatchers = append(selector.LabelMatchers, labels.MustNewMatcher(labels.MatchRegexp, label.Name, onAnyHost))
		case label.Value != "":
			selector.LabelMatchers = append(selector.LabelMatchers, labels.MustNewMatcher(labels.MatchEqual, label.Name, label.Value))
		}
	}
	if name.IsShared() {
		selector.LabelMatchers = append(selector.LabelMatchers, labels.MustNewMatcher(labels.MatchEqual, export.MetricLabel, ""))
	}
	return selector.String()
}

// Expr returns the threshold in PromQL.
func (t Threshold) Expr(foldHostCase bool) string {
	return t.Selector(foldHostCase) + " " + t.Op + " " + t.number()
}

func (t Threshold) number() string { return strconv.FormatFloat(t.Value, 'g', -1, 64) }

// Beyond reports whether a value is past the threshold.
func (t Threshold) Beyond(value float64) bool {
	return t.Op == ">" && value > t.Value || t.Op == "<" && value < t.Value
}

// SavedKey returns the Key of the threshold of a name.
func SavedKey(name string) string { return string(Saved) + ":" + name }

// SavedGroup returns the group that evaluates some thresholds.
func SavedGroup(thresholds []Threshold, foldHostCase bool) (*Group, error) {
	written := rulefmt.RuleGroup{Name: string(Saved), Interval: prom.Duration(ThresholdInterval * time.Second)}
	for _, t := range thresholds {
		if err := t.Check(); err != nil {
			return nil, fmt.Errorf("%q: %w", t.Name, err)
		}
		side, unit := "above", ""
		if t.Op == "<" {
			side = "below"
		}
		if t.Rate {
			unit = " a second"
		}
		// A name from the network must stay text, so it enters the template as a string.
		subject := "{{ " + strconv.Quote(t.Metric) + " }} on {{ $labels.host }} is "
		written.Rules = append(written.Rules, rulefmt.Rule{
			Alert: t.Name, Expr: t.Expr(foldHostCase), For: prom.Duration(time.Duration(t.For) * time.Second),
			Labels: map[string]string{"severity": t.Severity},
			Annotations: map[string]string{
				"summary":     subject + side + " " + t.number() + unit,
				"description": subject + `{{ printf "%.6g" $value }}` + unit + ".",
				"advice":      "Open the graph. The rule was saved from it by {{ " + strconv.Quote(cmp.Or(t.By, "an editor")) + " }}.",
			},
		})
	}
	g, err := newGroup(written, Saved, "")
	if err != nil {
		return nil, err
	}
	for _, r := range g.Rules {
		r.Key = SavedKey(r.Name)
	}
	return g, nil
}
