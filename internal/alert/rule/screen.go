package rule

import (
	"maps"
	"regexp"
	"slices"
	"strings"

	prom "github.com/prometheus/common/model"
	"github.com/prometheus/prometheus/model/labels"
	"github.com/prometheus/prometheus/promql/parser"

	"github.com/ganglion/ganglion/internal/export"
	"github.com/ganglion/ganglion/internal/model"
	"github.com/ganglion/ganglion/internal/query"
)

// A screen is what must hold of a host's present values for a rule to give anything
// for that host. One pass over the snapshot applies the screens of a whole group, and
// PromQL is then asked only about the hosts that pass, which are usually none.
// A screen never decides a result, so rules mean exactly what they do in Prometheus.
type screen struct {
	// Either two screens are joined,
	left, right *screen
	both        bool
	// or the host must have a series, whose value compares so with a number if op is set.
	matchers []*labels.Matcher
	op       parser.ItemType
	number   float64
}

// screenOf returns nil for an expression that has no screen, or that compares hosts with each other.
func screenOf(expr parser.Expr) *screen {
	apart := true
	parser.Inspect(expr, func(node parser.Node, _ []parser.Node) error {
		apart = apart && keepsHostsApart(node)
		return nil
	})
	if !apart {
		return nil
	}
	return needs(expr)
}

func keepsHostsApart(node parser.Node) bool {
	switch node := node.(type) {
	case *parser.AggregateExpr:
		return node.Op != parser.COUNT_VALUES && keepsHost(node.Grouping, !node.Without)
	case *parser.BinaryExpr:
		m := node.VectorMatching
		return m == nil || keepsHost(m.MatchingLabels, m.On)
	case *parser.Call:
		return !slices.Contains([]string{"absent", "absent_over_time", "scalar", "label_replace", "label_join", "info"}, node.Func.Name)
	}
	return true
}

// keepsHost reports whether the cluster and host remain once some labels are kept, or dropped.
func keepsHost(names []string, kept bool) bool {
	return slices.Contains(names, export.ClusterLabel) == kept && slices.Contains(names, export.HostNameLabel) == kept
}

func needs(expr parser.Expr) *screen {
	switch expr := expr.(type) {
	case *parser.ParenExpr:
		return needs(expr.Expr)
	case *parser.AggregateExpr:
		return needs(expr.Expr)
	case *parser.VectorSelector:
		if expr.OriginalOffset == 0 && expr.Timestamp == nil && expr.StartOrEnd == 0 && slices.ContainsFunc(expr.LabelMatchers, namesHostMetrics) {
			return &screen{matchers: expr.LabelMatchers}
		}
	case *parser.BinaryExpr:
		return binaryNeeds(expr)
	}
	return nil
}

func binaryNeeds(expr *parser.BinaryExpr) *screen {
	left, right := needs(expr.LHS), needs(expr.RHS)
	_, plain := expr.LHS.(*parser.VectorSelector)
	number, constant := expr.RHS.(*parser.NumberLiteral)
	switch {
	case expr.Op == parser.LOR && (left == nil || right == nil):
		return nil
	case left != nil && plain && constant && expr.Op.IsComparisonOperator() && !expr.ReturnBool:
		left.op, left.number = expr.Op, number.Val
		return left
	case expr.Op == parser.LUNLESS || right == nil:
		return left
	case left == nil:
		return right
	}
	return &screen{left: left, right: right, both: expr.Op != parser.LOR}
}

// namesHostMetrics reports whether a matcher admits only names that are in snapshots, and none that gmetad derives.
func namesHostMetrics(m *labels.Matcher) bool {
	if m.Name != prom.MetricNameLabel {
		return false
	}
	if m.Type == labels.MatchRegexp {
		pattern, err := regexp.Compile(m.Value)
		if err != nil {
			return false
		}
		prefix, _ := pattern.LiteralPrefix()
		return strings.HasPrefix(prefix, export.Prefix)
	}
	return m.Type == labels.MatchEqual && !strings.HasPrefix(m.Value, "ganglion_") && !strings.HasPrefix(m.Value, "gmetad_")
}

func (s *screen) leaves() []*screen {
	if s.left == nil {
		return []*screen{s}
	}
	return append(s.left.leaves(), s.right.leaves()...)
}

// reads reports whether the screen looks at series of a name.
func (s *screen) reads(family string) bool {
	return slices.ContainsFunc(s.leaves(), func(leaf *screen) bool { return leaf.admits(prom.MetricNameLabel, family) })
}

func (s *screen) admits(label, value string) bool {
	return !slices.ContainsFunc(s.matchers, func(m *labels.Matcher) bool { return m.Name == label && !m.Matches(value) })
}

// mayName reports whether some host's metric of this name could be one of the series.
func (s *screen) mayName(name export.Name) bool {
	return s.admits(prom.MetricNameLabel, name.Family) && !slices.ContainsFunc(name.Labels, func(label model.Pair) bool {
		// A local exporter's instance is completed with each host's name.
		return !s.admits(label.Name, label.Value) && (label.Name != model.InstanceLabel || !name.NeedsHost())
	})
}

func (s *screen) holds(value float64) bool {
	switch s.op {
	case parser.GTR:
		return value > s.number
	case parser.GTE:
		return value >= s.number
	case parser.LSS:
		return value < s.number
	case parser.LTE:
		return value <= s.number
	case parser.EQLC:
		return value == s.number
	case parser.NEQ:
		return value != s.number
	}
	return true
}

// passes reports whether a host passes, given the leaves that it does.
func (s *screen) passes(leaves []*screen) bool {
	switch {
	case s.left == nil:
		return slices.Contains(leaves, s)
	case s.both:
		return s.left.passes(leaves) && s.right.passes(leaves)
	}
	return s.left.passes(leaves) || s.right.passes(leaves)
}

// Queries returns, for each of the group's rules, an expression that gives what the
// rule's own would while the grid is as it is, or "" if that would be nothing.
// The hosts in always, by rule, are asked about whatever the snapshot says: just after a
// start it lacks hosts that history still has, which must not pass for their recovery.
func (g *Group) Queries(grid *model.Grid, foldHostCase bool, always map[*Rule][]string) []string {
	suspects, hosts := g.suspects(grid, foldHostCase)
	queries := make([]string, len(g.Rules))
	for i, r := range g.Rules {
		_, relabelled := r.Labels[export.HostNameLabel]
		switch asked := slices.Concat(suspects[i], always[r]); {
		case r.screen != nil && len(asked) == 0:
		case r.screen == nil || hosts > 0 && len(suspects[i]) == hosts || relabelled && always[r] != nil:
			queries[i] = r.Expr
		default:
			queries[i] = OnHosts(r.Expr, asked)
		}
	}
	return queries
}

// suspects returns the hosts that pass each rule's screen, and how many were tried.
func (g *Group) suspects(grid *model.Grid, foldHostCase bool) (suspects [][]string, hosts int) {
	suspects = make([][]string, len(g.Rules))
	readers := leavesByMetric{known: map[string][]*screen{}}
	for _, r := range g.Rules {
		if r.screen != nil {
			readers.all = append(readers.all, r.screen.leaves()...)
		}
	}
	if readers.all == nil {
		return suspects, 0
	}
	var passed []*screen
	for _, cluster := range grid.Clusters {
		if !cluster.Reachable {
			continue
		}
		hosts += len(cluster.Hosts)
		for _, host := range cluster.Hosts {
			name := export.HostLabel(host.Name, foldHostCase)
			passed = readers.appendPassed(passed[:0], cluster.Name, name, host.Current())
			for i := 0; len(passed) > 0 && i < len(g.Rules); i++ {
				if s := g.Rules[i].screen; s != nil && s.passes(passed) {
					suspects[i] = append(suspects[i], name)
				}
			}
		}
	}
	return suspects, hosts
}

// leavesByMetric works out once for each metric's name which leaves look at it.
type leavesByMetric struct {
	all   []*screen
	known map[string][]*screen
	// last is by place in the last host's metrics. The next host mostly has the same in the same order.
	last []describedLeaves
}

type describedLeaves struct {
	descriptor *model.Descriptor
	leaves     []*screen
}

func (l *leavesByMetric) of(metric string) []*screen {
	leaves, known := l.known[metric]
	if !known {
		name := export.NameOf(metric)
		for _, leaf := range l.all {
			if leaf.mayName(name) {
				leaves = append(leaves, leaf)
			}
		}
		l.known[metric] = leaves
	}
	return leaves
}

func (l *leavesByMetric) appendPassed(passed []*screen, cluster, host string, metrics []model.Metric) []*screen {
	l.last = append(l.last, make([]describedLeaves, max(len(metrics)-len(l.last), 0))...)
	for i := range metrics {
		metric := &metrics[i]
		if l.last[i].descriptor != metric.Descriptor {
			l.last[i] = describedLeaves{metric.Descriptor, l.of(metric.Name)}
		}
		leaves := l.last[i].leaves
		if leaves == nil || metric.Stale {
			continue
		}
		value, ok := metric.Number()
		for _, leaf := range leaves {
			if ok && leaf.holds(value) && !slices.Contains(passed, leaf) && leaf.admits(export.ClusterLabel, cluster) && leaf.admits(export.HostNameLabel, host) {
				passed = append(passed, leaf)
			}
		}
	}
	return passed
}

// OnHosts narrows every selector of a valid expression to some hosts.
func OnHosts(text string, hosts []string) string {
	quoted := map[string]bool{}
	for _, host := range hosts {
		quoted[regexp.QuoteMeta(host)] = true
	}
	expr, err := query.Parser().ParseExpr(text)
	if err != nil {
		return text
	}
	// The matcher is only printed, so its pattern is not compiled here.
	only := &labels.Matcher{Type: labels.MatchRegexp, Name: export.HostNameLabel, Value: strings.Join(slices.Sorted(maps.Keys(quoted)), "|")}
	parser.Inspect(expr, func(node parser.Node, _ []parser.Node) error {
		if selector, ok := node.(*parser.VectorSelector); ok {
			selector.LabelMatchers = append(selector.LabelMatchers, only)
		}
		return nil
	})
	return expr.String()
}
