package rule

import (
	"slices"

	prom "github.com/prometheus/common/model"
	"github.com/prometheus/prometheus/model/labels"
	"github.com/prometheus/prometheus/promql/parser"

	"github.com/ganglion/ganglion/internal/export"
	"github.com/ganglion/ganglion/internal/query"
)

// traceParts finds the hosts' series behind the rule's selectors, through any recording rules and clusters' totals.
func (r *Rule) traceParts(recorders map[string][]*Rule) {
	r.Parts, r.Reach = nil, 0
	traced := map[*Rule]bool{r: true}
	var trace func(rule *Rule, reach int64)
	trace = func(rule *Rule, reach int64) {
		reach += rule.reach
		r.Reach = max(r.Reach, reach)
		for _, selector := range rule.Selectors {
			name, part := partOf(selector)
			if !slices.Contains(r.Parts, part) {
				r.Parts = append(r.Parts, part)
			}
			for _, recorder := range recorders[name] {
				if !traced[recorder] {
					traced[recorder] = true
					trace(recorder, reach+recorder.interval)
				}
			}
		}
	}
	trace(r, 0)
}

// partOf returns the name that a selector asks for, and the selector. One for a cluster's total becomes one for its hosts' series.
func partOf(selector string) (name, part string) {
	matchers, _ := query.Parser().ParseMetricSelector(selector)
	equal := func(label string) string {
		if at := slices.IndexFunc(matchers, func(m *labels.Matcher) bool { return m.Name == label && m.Type == labels.MatchEqual }); at >= 0 {
			return matchers[at].Value
		}
		return ""
	}
	name, metric := equal(prom.MetricNameLabel), equal(export.MetricLabel)
	if name != export.SumName && name != export.NumName || metric == "" {
		return name, selector
	}
	matchers = slices.DeleteFunc(matchers, func(m *labels.Matcher) bool { return m.Name != export.ClusterLabel })
	family := labels.MustNewMatcher(labels.MatchEqual, prom.MetricNameLabel, export.NameOf(metric).Family)
	return name, (&parser.VectorSelector{LabelMatchers: append(matchers, family)}).String()
}
