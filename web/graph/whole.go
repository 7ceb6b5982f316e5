package graph

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"slices"

	"github.com/ganglion/ganglion/internal/model"
)

// A stack, total or percentage is whole or unknown. A host that is down, or a
// metric that has stopped, adds nothing, just as in a cluster's own sums. But a
// row is unknown while a value has yet to come, or a cluster cannot be heard.

// lookBack is how far before a window a cluster's history is sought, to tell an outage from its first day.
const lookBack = 28 * 86400

// Alike reports whether two sums are over so nearly the same number of hosts that
// one can be set against the other.
func Alike(hosts, otherHosts float64) bool {
	return math.Abs(hosts-otherHosts) <= 0.01*max(hosts, otherHosts)
}

// gaps are the rows in which a sum would not be whole.
type gaps struct {
	rows    []bool
	warning string // unless only the newest rows are missing
}

func (g *gaps) add(row int, why string) {
	if !g.rows[row] {
		g.rows[row], g.warning = true, cmp.Or(g.warning, why)
	}
}

func (g *gaps) blank(values []float64) {
	for row, partial := range g.rows {
		if partial {
			values[row] = math.NaN()
		}
	}
}

// findGaps looks for the rows in which some of the parts of a sum are missing.
func (p period) findGaps(ctx context.Context, grid *model.Grid, parts []Series) (*gaps, error) {
	found := &gaps{rows: make([]bool, p.axis.Count)}
	var clusters []string
	byCluster := map[string][]Series{}
	for _, part := range parts {
		for row := p.axis.Count - part.Pending; row < p.axis.Count; row++ {
			found.add(row, "")
		}
		if byCluster[part.Source.Cluster] == nil {
			clusters = append(clusters, part.Source.Cluster)
		}
		byCluster[part.Source.Cluster] = append(byCluster[part.Source.Cluster], part)
	}
	for _, part := range parts {
		for _, row := range part.lacking {
			found.add(row, "Blank where "+part.Label+" is unknown, as not every host sent all that it needs.")
		}
	}
	if len(clusters) < 2 {
		return found, nil // while a lone cluster is unheard, all is unknown anyway
	}
	total := Total(parts, p.axis.Count)
	for _, cluster := range clusters {
		rows, err := p.unheard(ctx, grid, cluster, byCluster[cluster])
		if err != nil {
			return nil, err
		}
		live, why := grid.Cluster(cluster), fmt.Sprintf("Blank where %s was not heard, as the sum would not be whole. Leave it out, or draw lines.", cluster)
		for _, row := range rows {
			if !Known(total[row]) || live != nil && live.Reachable && p.moved().End(row) > live.Sampled-live.Step {
				found.add(row, "")
			} else {
				found.add(row, why)
			}
		}
	}
	return found, nil
}

// unheard returns the rows in which a cluster existed but nothing was heard of it.
// Its sums show that it was heard when the few hosts on the graph were down.
func (p period) unheard(ctx context.Context, grid *model.Grid, name string, parts []Series) (rows []int, err error) {
	heard := Total(parts, p.axis.Count)
	if !slices.ContainsFunc(heard, math.IsNaN) {
		return nil, nil
	}
	sums, cluster := signsOfLife(grid, parts[0].Source), grid.Cluster(name)
	table, err := p.read(ctx, sums)
	if err != nil {
		return nil, err
	}
	heard = Total([]Series{{Values: heard}, {Values: table.Values[0]}, {Values: table.Values[1]}, {Values: table.Values[len(sums)-1]}}, p.axis.Count)

	first, end := slices.IndexFunc(heard, Known), len(heard)
	if first != 0 {
		existed, err := p.knownBefore(ctx, append(sums, parts[0].Source))
		if err != nil || first < 0 && !existed {
			return nil, err
		}
		if existed {
			first = 0
		}
	}
	// A cluster that no source lists is retired, unless a source that has never answered may be its own.
	if cluster == nil && !slices.ContainsFunc(grid.Sources, func(s model.Source) bool { return s.Polled == 0 }) {
		for end > 0 && !Known(heard[end-1]) {
			end--
		}
	}
	for row := first; row < end; row++ {
		if !Known(heard[row]) {
			rows = append(rows, row)
		}
	}
	return rows, nil
}

// signsOfLife lists some sums of a series' cluster. While any of them is known, the cluster was heard.
func signsOfLife(grid *model.Grid, series model.Series) []model.Series {
	sums := []model.Series{{Cluster: series.Cluster, Metric: series.Metric}, {Cluster: series.Cluster, Metric: "load_one"}}
	if cluster := grid.Cluster(series.Cluster); cluster != nil && len(cluster.Summary.Metrics) > 0 {
		sums = append(sums, model.Series{Cluster: series.Cluster, Metric: cluster.Summary.Metrics[0].Name})
	}
	return sums
}

// knownBefore reports whether any of the series had a value before the period.
func (p period) knownBefore(ctx context.Context, series []model.Series) (known bool, err error) {
	start := p.moved().Start
	// Coarse archives reach far back, and only fine ones hold a cluster that is minutes old.
	for _, span := range []int64{3600, lookBack} {
		if known || err != nil || start <= span {
			break
		}
		err = p.history.Fetch(ctx, series, model.Window{Start: start - span, End: start, Step: span / 240}, func(_ int, rows model.Rows) {
			first := slices.IndexFunc(rows.Values, Known)
			known = known || first >= 0 && rows.Start+int64(first+1)*rows.Step <= start
		})
	}
	return known, unreadable(err)
}

// adds reports whether a series is part of the graph's sum.
func (d *definition) adds(s Series) bool { return d.percent || d.total || s.Style == Stack }

// addUp evaluates the traces. It blanks a stack where it is not whole, and adds the total or turns values into shares of it.
func (d *definition) addUp(ctx context.Context, grid *model.Grid, at place, in inputs, table *Table) ([]Series, string, error) {
	p, all, pending := table.period, d.series(at, in, table), 0
	for i, series := range all {
		all[i].Pending = p.axis.Count - PendingFrom(grid, series.Source, series.Values, p.moved())
		if d.adds(series) {
			pending = max(pending, all[i].Pending)
		}
	}
	weighed, err := d.weigh(ctx, grid, table, in, all)
	if err != nil {
		return nil, "", err
	}
	parts := slices.DeleteFunc(slices.Clone(weighed), func(s Series) bool { return !d.adds(s) })
	if len(parts) == 0 {
		return all, "", nil
	}
	found, err := p.findGaps(ctx, grid, parts)
	if err != nil {
		return nil, "", err
	}
	total := Total(parts, p.axis.Count)
	found.blank(total)
	for i, series := range weighed {
		if d.asStored && !d.percent {
			series = all[i]
		}
		switch {
		case d.percent:
			divide(series.Values, total, 100)
		case series.Style == Stack:
			found.blank(series.Values)
		default:
			continue
		}
		all[i].Values, all[i].Pending = series.Values, pending
	}
	if d.total && !d.percent {
		all = append(all, Series{Number: len(d.traces), Label: "Total", Style: Line, Color: ink, Total: true, Pending: pending, Values: total})
	}
	return all, found.warning, nil
}
