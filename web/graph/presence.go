package graph

import (
	"context"
	"math"
	"slices"

	"github.com/ganglion/ganglion/internal/model"
	"github.com/ganglion/ganglion/web/memory"
)

// A row of a host's series is the mean of the time for which it is known. Adding
// such means would count a host that ran for a minute of the row as if it had run
// throughout. So each is weighted by its presence, which makes the row of a sum
// the mean of the sums that its stored rows would give.

// Presence returns the share of each row in which a series added to the sum of the
// chosen columns, which are hosts' series. It leaves out those that have no gaps.
func (t *Table) Presence(ctx context.Context, grid *model.Grid, columns []int) (map[model.Series][]float64, error) {
	p := t.period
	if len(columns) < 2 || p.stored == 0 || p.stored == p.axis.Step {
		return nil, nil
	}
	fine := Axis{p.axis.Start, p.stored, p.axis.Count * int(p.axis.Step/p.stored)}
	pendingAfter := func(series model.Series) int64 {
		return min(PendingAfter(grid, series), p.window.To+p.stored) + p.shift
	}
	var broken, sums []model.Series
	unbrokenUntil := map[string]int64{}
	for _, column := range columns {
		part, gap := t.series[column], t.firstGap[column]
		if _, listed := unbrokenUntil[part.Cluster]; !listed {
			sums = append(sums, signsOfLife(grid, part)...)
		}
		unbrokenUntil[part.Cluster] = max(unbrokenUntil[part.Cluster], gap)
		if gap < min(pendingAfter(part), p.window.To) {
			broken = append(broken, part)
		}
	}
	if len(broken) == 0 {
		return nil, nil
	}
	if err := memory.Reserve(ctx, fine.Count*(len(unbrokenUntil)+9)+len(broken)*p.axis.Count*8); err != nil {
		return nil, err
	}

	// A host is missed only while the sum has another part, and its own cluster is heard.
	summed, heard := make([]bool, fine.Count), map[string][]bool{}
	for cluster, until := range unbrokenUntil {
		heard[cluster] = make([]bool, fine.Count)
		for row := range fine.Count {
			if end := fine.End(row); end > p.window.From && end <= until {
				summed[row], heard[cluster][row] = true, true
			}
		}
	}
	witnesses := slices.Concat(broken, sums)
	err := p.each(ctx, witnesses, func(i int, rows model.Rows) {
		heard := heard[witnesses[i].Cluster]
		for row, value := range resample(rows.Values, rows.Start, rows.Step, fine) {
			if Known(value) {
				summed[row], heard[row] = summed[row] || i < len(broken), true
			}
		}
	})
	if err != nil {
		return nil, err
	}

	shares := make(map[model.Series][]float64, len(broken))
	return shares, p.each(ctx, broken, func(i int, rows model.Rows) {
		heard, pending := heard[broken[i].Cluster], pendingAfter(broken[i])
		present := resample(rows.Values, rows.Start, rows.Step, fine)
		for row, value := range present {
			if Known(value) {
				present[row] = 1
			} else if summed[row] && heard[row] && fine.End(row) <= pending {
				present[row] = 0
			}
		}
		shares[broken[i]] = resample(present, fine.Start, fine.Step, p.axis)
	})
}

// weigh returns the series as they add to a sum. It leaves the given values alone.
func (d *definition) weigh(ctx context.Context, grid *model.Grid, table *Table, in inputs, all []Series) ([]Series, error) {
	var columns []int
	for _, series := range all {
		if t := d.traces[series.Number]; d.adds(series) && t.host != "" && t.percentile == 0 {
			columns = append(columns, in.index[series.Source])
		}
	}
	shares, err := table.Presence(ctx, grid, columns)
	weighed := slices.Clone(all)
	for i, series := range all {
		if share := shares[series.Source]; share != nil && d.adds(series) {
			weighed[i].Values = slices.Clone(series.Values)
			for row := range share {
				weighed[i].Values[row] *= share[row]
			}
		}
	}
	return weighed, err
}

// firstGap returns the time at which the first unknown row begins, or else the rows end.
func firstGap(rows model.Rows) int64 {
	known := slices.IndexFunc(rows.Values, math.IsNaN)
	if known < 0 {
		known = len(rows.Values)
	}
	return rows.Start + int64(known)*rows.Step
}
