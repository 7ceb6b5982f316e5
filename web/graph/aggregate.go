package graph

import (
	"cmp"
	"context"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/ganglion/ganglion/internal/model"
	"github.com/ganglion/ganglion/web/param"
)

// MaxSeries is the most series that one graph may hold.
const MaxSeries = 5000

// Walk visits every host that matches, down ones included, with its numeric
// metrics that match, until visit returns false. A cluster, if named, limits the
// hosts. The metrics are valid only during the call.
func (a *Aggregate) Walk(ctx context.Context, grid *model.Grid, cluster string, visit func(HostName, []*model.Descriptor) bool) error {
	verdicts := map[*model.Descriptor]bool{}
	var matched []*model.Descriptor
	for _, c := range grid.Clusters {
		if cluster != "" && c.Name != cluster {
			continue
		}
		for _, host := range c.Hosts {
			if ctx.Err() != nil {
				return param.Bad("hreg", "matching takes too long; simplify the patterns")
			}
			if !a.Hosts.Match(host.Name) {
				continue
			}
			matched = matched[:0]
			for _, metric := range LikelyMetrics(c, host) {
				wanted, judged := verdicts[metric.Descriptor]
				if !judged {
					wanted = ctx.Err() == nil && a.wants(metric.Descriptor)
					verdicts[metric.Descriptor] = wanted
				}
				if wanted {
					matched = append(matched, metric.Descriptor)
				}
			}
			if !visit(HostName{c.Name, host.Name}, matched) {
				return nil
			}
		}
	}
	return nil
}

// LikelyMetrics returns a host's metrics. One that is down has lost those with a
// DMAX, and after a restart perhaps all, so it is taken to have its peers' too.
func LikelyMetrics(cluster *model.Cluster, host *model.Host) []model.Metric {
	if host.Up {
		return host.Metrics
	}
	metrics, listed := slices.Clone(host.Metrics), map[string]bool{}
	for _, metric := range metrics {
		listed[metric.Name] = true
	}
	for _, sum := range cluster.Summary.Metrics {
		if !listed[sum.Name] {
			metrics = append(metrics, model.Metric{Descriptor: sum.Descriptor})
		}
	}
	return metrics
}

func (a *Aggregate) wants(d *model.Descriptor) bool {
	return d.Numeric() && a.Metrics.Match(d.Name) && (a.Names == nil || slices.Contains(a.Names, d.Name))
}

type member struct {
	HostName
	*model.Descriptor
}

// members lists the aggregate's series, by host and then metric.
func (a *Aggregate) members(ctx context.Context, grid *model.Grid, cluster string) (members []member, err error) {
	tooMany := param.Bad("hreg", "more than %d series match; narrow the host or metric pattern", MaxSeries)
	if len(a.Listed)*len(a.Names) > MaxSeries {
		return nil, tooMany
	}
	for _, host := range a.Listed {
		for _, name := range a.Names {
			members = append(members, member{host, Describe(grid, model.Series{Cluster: host.Cluster, Host: host.Host, Metric: name})})
		}
	}
	if a.Listed != nil {
		return members, nil
	}
	err = a.Walk(ctx, grid, cluster, func(host HostName, metrics []*model.Descriptor) bool {
		for _, metric := range metrics {
			members = append(members, member{host, metric})
		}
		return len(members) <= MaxSeries
	})
	if len(members) > MaxSeries {
		return nil, tooMany
	}
	slices.SortFunc(members, func(x, y member) int {
		// Stock sorts "host|cluster", and scripts count on its order of columns.
		return cmp.Or(cmp.Compare(x.Host+"|", y.Host+"|"), cmp.Compare(x.Cluster, y.Cluster), a.rank(x.Name)-a.rank(y.Name), cmp.Compare(x.Name, y.Name))
	})
	return members, err
}

// rank orders metrics by the first pattern that they match, if that was asked for.
func (a *Aggregate) rank(metric string) int {
	if !a.patternOrder {
		return 0
	}
	return slices.IndexFunc(a.Metrics, func(re *regexp.Regexp) bool { return re.MatchString(metric) })
}

func (a *Aggregate) define(ctx context.Context, grid *model.Grid, cluster string) (*definition, error) {
	members, err := a.members(ctx, grid, cluster)
	if err != nil {
		return nil, err
	}
	var names, units []string
	clusterOf, namesakes := map[string]string{}, map[string]bool{}
	for _, m := range members {
		names, units = append(names, m.Name), append(units, Units(m.Descriptor))
		if other, seen := clusterOf[m.Host]; seen && other != m.Cluster {
			namesakes[m.Host] = true
		}
		clusterOf[m.Host] = m.Cluster
	}
	slices.Sort(names)
	names = slices.Compact(names)
	d := &definition{Look: newLook(listTitle(names), ""), scale: a.scale, percent: a.kind == "percent", total: a.total}
	if units = slices.Compact(units); len(units) == 1 && cmp.Or(a.scale, 1) == 1 {
		d.Units = units[0]
	}
	style := Stack
	if a.kind == "line" {
		style = Line
	}
	for i, m := range members {
		label := m.Host
		if namesakes[m.Host] {
			label += " (" + m.Cluster + ")"
		}
		if a.hideHosts {
			label = m.Name
		} else if len(names) > 1 {
			label += " " + m.Name
		}
		d.traces = append(d.traces, trace{
			label: label, style: style, color: palette[i%len(palette)], width: a.width,
			cluster: m.Cluster, host: m.Host, metric: m.Name,
		})
	}
	return d, nil
}

func listTitle(names []string) string {
	if len(names) > 3 {
		return fmt.Sprintf("%s and %d more", strings.Join(names[:2], ", "), len(names)-2)
	}
	return cmp.Or(strings.Join(names, ", "), "Aggregate")
}
