package aggregate

import (
	"maps"
	"slices"

	"github.com/ganglion/ganglion/internal/history/row"
	"github.com/ganglion/ganglion/internal/model"
	"github.com/ganglion/ganglion/internal/summary"
)

// totals adds metrics up by kind. A total stays at the same address for as long
// as every poll uses it, so hosts keep pointers and skip the lookup.
type totals struct {
	byKind map[summary.Kind]*total
	list   []*total
	// described has a description of each name that is more than a guess.
	described map[string]*model.Descriptor
	awaited   map[string]bool
}

type total struct {
	model.Sum
	used bool
	// established means that the last poll's rate was whole. A counter that is new
	// since then has not joined it yet, and is not missing from it.
	established bool
}

func (t *totals) of(d *model.Descriptor) *total {
	kind := summary.KindOf(d)
	found := t.byKind[kind]
	if found == nil {
		if t.byKind == nil {
			t.byKind, t.described = map[summary.Kind]*total{}, map[string]*model.Descriptor{}
		}
		found = &total{Sum: model.Sum{Descriptor: d}}
		t.byKind[kind], t.list = found, append(t.list, found)
		if !d.Provisional {
			t.described[d.Name] = d
		}
	}
	return found
}

// use keeps the total for another poll.
func (t *total) use(metric *model.Metric) {
	if !t.used {
		t.Descriptor, t.used = metric.Descriptor, true
	}
}

// add takes a metric with its parsed value, and for a counter what is known of it.
func (t *total) add(metric *model.Metric, value row.Value, c *counter) {
	if t.use(metric); metric.Stale {
		return
	}
	digits, decimals, plain := value.Plain()
	if added := plain && t.AddPlain(digits, decimals) || t.Add(metric.Value); !added || c == nil {
		return
	}
	if metric.Rated {
		t.Rate += metric.Rate
		t.Rated++
	} else if !c.erratic() && (c.counted || !t.established) {
		t.Partial = true
	}
}

// await notes that a name's sum lacks a value that is probably still being sent.
func (t *totals) await(name string) {
	if t.awaited == nil {
		t.awaited = map[string]bool{}
	}
	t.awaited[name] = true
}

// finish returns the sums, a name once for each kind, and makes ready for the next poll.
func (t *totals) finish() model.Summary {
	sums := make([]model.Sum, 0, len(t.list))
	t.list = slices.DeleteFunc(t.list, func(each *total) bool {
		if !each.used {
			kind := summary.KindOf(each.Descriptor)
			if d := t.described[each.Name]; d != nil && summary.KindOf(d) == kind {
				delete(t.described, each.Name)
			}
			delete(t.byKind, kind)
			return true
		}
		if each.Num > 0 {
			sums = append(sums, each.Sum)
		}
		*each = total{Sum: model.Sum{Descriptor: each.Descriptor}, established: each.Rated > 0 && !each.Partial && !t.awaited[each.Name]}
		return false
	})
	return model.Summary{Metrics: sums, Awaited: t.takeAwaited()}
}

func (t *totals) takeAwaited() []string {
	if t.awaited == nil {
		return nil
	}
	names := slices.Sorted(maps.Keys(t.awaited))
	t.awaited = nil
	return names
}
