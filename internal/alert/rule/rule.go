// Package rule reads Prometheus's rule files, and holds the built-in set. It knows
// how to ask a rule's question cheaply, but keeps no state: package alert does.
package rule

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/prometheus/prometheus/model/labels"
	"github.com/prometheus/prometheus/model/rulefmt"
	"github.com/prometheus/prometheus/promql"
	"github.com/prometheus/prometheus/promql/parser"

	"github.com/ganglion/ganglion/internal/query"
)

const (
	defaultInterval = time.Minute // as in Prometheus
	// longestWarmUp is time enough for any function of a range to have its two samples.
	longestWarmUp = 5 * time.Minute
)

// Querier evaluates PromQL.
type Querier interface {
	Instant(ctx context.Context, expr string, at time.Time) (promql.Vector, error)
	Range(ctx context.Context, expr string, start, end time.Time, step time.Duration) (promql.Matrix, error)
}

// Origin says where a rule comes from.
type Origin string

// The origins.
const (
	BuiltIn Origin = "built-in"
	File    Origin = "file"
	Saved   Origin = "saved"
)

// Group is rules that are evaluated in turn. Durations are in seconds.
type Group struct {
	Name     string
	Origin   Origin
	File     string
	Interval int64
	Offset   int64
	Limit    int // of each rule's results; 0 is none
	Rules    []*Rule
}

// Rule is an alerting or recording rule.
type Rule struct {
	// Key tells a rule from all others, and stays when its expression or file changes.
	Key           string
	Name          string
	Record        bool
	Expr          string
	For           int64
	KeepFiringFor int64
	Labels        map[string]string
	Annotations   map[string]string
	// Selectors are the series that it reads, without ranges and offsets.
	Selectors []string
	// WarmUp is how long those must have been back before an empty result means anything.
	WarmUp int64
	// Parts are the selectors with the hosts' series that are behind them, and Reach is how far back those count.
	Parts []string
	Reach int64

	reach, interval int64   // of its own expression, and of its group
	screen          *screen // nil if every host must be asked
}

func seconds(d time.Duration) int64 { return int64((d + time.Second - 1) / time.Second) }

func newGroup(written rulefmt.RuleGroup, origin Origin, file string) (*Group, error) {
	g := &Group{
		Name: written.Name, Origin: origin, File: file, Limit: written.Limit,
		Interval: seconds(cmp.Or(time.Duration(written.Interval), defaultInterval)),
	}
	if written.QueryOffset != nil {
		g.Offset = seconds(time.Duration(*written.QueryOffset))
	}
	for _, w := range written.Rules {
		r, err := newRule(w, written.Labels)
		if err != nil {
			return nil, fmt.Errorf("group %q, %q: %w", g.Name, cmp.Or(w.Alert, w.Record), err)
		}
		if r.interval = g.Interval; g.Offset != 0 {
			r.screen = nil // the snapshot is of the present
		}
		g.Rules = append(g.Rules, r)
	}
	return g, nil
}

func newRule(written rulefmt.Rule, groupLabels map[string]string) (*Rule, error) {
	expr, err := query.Parser().ParseExpr(written.Expr)
	if err != nil {
		return nil, err
	}
	if kind := expr.Type(); kind != parser.ValueTypeVector && kind != parser.ValueTypeScalar {
		return nil, fmt.Errorf("its expression gives a %s, and must give an instant vector", parser.DocumentedType(kind))
	}
	r := &Rule{
		Name: cmp.Or(written.Alert, written.Record), Record: written.Record != "", Expr: written.Expr,
		For: seconds(time.Duration(written.For)), KeepFiringFor: seconds(time.Duration(written.KeepFiringFor)),
		Labels: map[string]string{}, Annotations: written.Annotations, screen: screenOf(expr),
	}
	maps.Copy(r.Labels, groupLabels)
	maps.Copy(r.Labels, written.Labels)
	r.Key = r.Name + labels.FromMap(r.Labels).String()
	parser.Inspect(expr, func(node parser.Node, _ []parser.Node) error {
		var reach time.Duration
		switch node := node.(type) {
		case *parser.VectorSelector:
			bare := (&parser.VectorSelector{Name: node.Name, LabelMatchers: node.LabelMatchers}).String()
			if !slices.Contains(r.Selectors, bare) {
				r.Selectors = append(r.Selectors, bare)
			}
			reach = node.OriginalOffset
		case *parser.MatrixSelector:
			reach = node.Range
		case *parser.SubqueryExpr:
			reach = node.Range
		}
		r.reach = max(r.reach, seconds(reach))
		return nil
	})
	r.WarmUp = min(r.reach, seconds(longestWarmUp))
	return r, nil
}

// ReadsClusters reports whether any of the rule's series can stop because a source is lost.
func (r *Rule) ReadsClusters() bool {
	return slices.ContainsFunc(r.Selectors, func(selector string) bool {
		return !strings.HasPrefix(selector, "gmetad_") && !strings.HasPrefix(selector, "ganglion_source_")
	})
}
