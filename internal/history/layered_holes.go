package history

import (
	"context"
	"slices"

	"github.com/ganglion/ganglion/internal/model"
)

const (
	// settleSeconds is how long the newest rows may be unknown only because their polls have yet to come.
	settleSeconds = 120
	// fewSeries is how many series of one cluster and metric are as cheap to read as to ask about.
	fewSeries = 4
)

// hole is a time, after from and up to to, for which a series has no value.
type hole struct{ from, to int64 }

// holesIn lists a series' holes in the past part of a window. Without rows, that is all of it.
func holesIn(rows model.Rows, window model.Window, now int64) (holes []hole) {
	from, end := window.Start, min(window.End, now)
	for i, value := range rows.Values {
		if known(value) {
			start := rows.Start + int64(i)*rows.Step
			if from < min(start, end) {
				holes = append(holes, hole{from, min(start, end)})
			}
			from = max(from, start+rows.Step)
		}
	}
	if from < end && (from == window.Start && !slices.ContainsFunc(rows.Values, known) || from+2*rows.Step+settleSeconds < now) {
		holes = append(holes, hole{from, end})
	}
	return holes
}

// overlap returns the times that are in both of two sorted lists.
func overlap(a, b []hole) (both []hole) {
	for len(a) > 0 && len(b) > 0 {
		if from, to := max(a[0].from, b[0].from), min(a[0].to, b[0].to); from < to {
			both = append(both, hole{from, to})
		}
		if a[0].to < b[0].to {
			a = a[1:]
		} else {
			b = b[1:]
		}
	}
	return both
}

// knowsAnyOf reports whether rows have a value for a good part of some hole. A row that
// only touches one, as the first and last of a series do, has little to add.
func knowsAnyOf(rows model.Rows, holes []hole) bool {
	for _, h := range holes {
		for i := max(h.from-rows.Start, 0) / rows.Step; i < int64(len(rows.Values)) && rows.Start+i*rows.Step < h.to; i++ {
			start := rows.Start + i*rows.Step
			if known(rows.Values[i]) && 2*(min(h.to, start+rows.Step)-max(h.from, start)) >= min(rows.Step, h.to-h.from) {
				return true
			}
		}
	}
	return false
}

// worthAsking returns the indexes of the series to read from beneath. A cluster's sum of a
// metric shows when a layer was recording that cluster. If the top one was, a host's hole is
// the host's own, and no layer can fill it. If the one beneath was not, it cannot either.
// That holds only for series that the top one has: another program may keep files in the tree.
func (l Layered) worthAsking(ctx context.Context, series []model.Series, window model.Window, now int64, whole []bool, held map[int]model.Rows) (indexes []int) {
	var sums []model.Series
	members := map[model.Series][]int{}
	for i, s := range series {
		switch sum := sumOf(s); {
		case whole[i] || window.Start >= now:
		case s.IsSummary() || held[i].Step == 0:
			indexes = append(indexes, i)
		default:
			if members[sum] == nil {
				sums = append(sums, sum)
			}
			members[sum] = append(members[sum], i)
		}
	}
	// A sum that cannot be read rules nothing out.
	window.Extremes = false
	unheard := map[model.Series][]hole{}
	for _, sum := range sums {
		unheard[sum] = holesIn(model.Rows{}, window, now)
	}
	holesOf := func(i int, sum model.Series) []hole { return overlap(holesIn(held[i], window, now), unheard[sum]) }
	if len(sums) > 0 {
		_ = l.Top.Fetch(ctx, sums, window, func(j int, rows model.Rows) { unheard[sums[j]] = holesIn(rows, window, now) })
	}
	// Sites remove the files of sums, so one host is a second witness.
	var witnesses []model.Series
	for _, sum := range sums {
		if members[sum] = slices.DeleteFunc(members[sum], func(i int) bool { return holesOf(i, sum) == nil }); len(members[sum]) > fewSeries {
			witnesses = append(witnesses, sum, series[members[sum][0]])
		}
	}
	sumsBeneath, doubted := map[model.Series]model.Rows{}, map[model.Series]bool{}
	if len(witnesses) > 0 {
		_ = l.Beneath.Fetch(ctx, witnesses, window, func(j int, rows model.Rows) {
			if sum := sumOf(witnesses[j]); witnesses[j] == sum {
				sumsBeneath[sum] = cloneRows(rows)
			} else {
				doubted[sum] = knowsAnyOf(rows, holesOf(members[sum][0], sum))
			}
		})
	}
	for _, sum := range sums {
		rows, found := sumsBeneath[sum]
		for _, i := range members[sum] {
			if !found || doubted[sum] || knowsAnyOf(rows, holesOf(i, sum)) {
				indexes = append(indexes, i)
			}
		}
	}
	return indexes
}

func sumOf(s model.Series) model.Series { return model.Series{Cluster: s.Cluster, Metric: s.Metric} }
