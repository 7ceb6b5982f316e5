package aggregate

import (
	"slices"
	"strconv"

	"github.com/ganglion/ganglion/internal/model"
)

// totals adds metrics up by name. A total stays at the same address for as long
// as every poll adds to it, so hosts keep pointers and skip the lookup.
type totals struct {
	byName map[string]*total
	list   []*total
}

type total struct {
	model.Sum
	used bool
}

func (t *totals) of(d *model.Descriptor) *total {
	found := t.byName[d.Name]
	if found == nil {
		if t.byName == nil {
			t.byName = map[string]*total{}
		}
		found = &total{Sum: model.Sum{Descriptor: d}}
		t.byName[d.Name], t.list = found, append(t.list, found)
	}
	return found
}

func (t *total) add(metric model.Metric) {
	if !t.used || t.Provisional {
		t.Descriptor, t.used = metric.Descriptor, true
	}
	t.Add(metric.Value)
}

// finish returns the sums and makes ready for the next poll.
func (t *totals) finish() []model.Sum {
	sums := make([]model.Sum, 0, len(t.list))
	t.list = slices.DeleteFunc(t.list, func(each *total) bool {
		if !each.used {
			delete(t.byName, each.Name)
			return true
		}
		if each.Num > 0 {
			sums = append(sums, each.Sum)
		}
		*each = total{Sum: model.Sum{Descriptor: each.Descriptor}}
		return false
	})
	return sums
}

// mergeSummaries adds summaries of different hosts. It may return one of them.
func mergeSummaries(parts []model.Summary) model.Summary {
	if len(parts) == 1 {
		return parts[0]
	}
	var merged model.Summary
	index := map[string]int{}
	for _, part := range parts {
		merged.Up += part.Up
		merged.Down += part.Down
		for _, sum := range part.Metrics {
			if i, found := index[sum.Name]; found {
				merged.Metrics[i].Merge(sum)
			} else {
				index[sum.Name] = len(merged.Metrics)
				merged.Metrics = append(merged.Metrics, sum)
			}
		}
	}
	return merged
}

// change returns how far a running total moved between two readings. A counter
// that went down was reset or wrapped, and how far it moved is then unknown.
func change(slope model.Slope, before, after string) (float64, bool) {
	// Whole numbers are subtracted first, as a float64 cannot hold a large counter.
	from, errFrom := strconv.ParseUint(before, 10, 64)
	to, errTo := strconv.ParseUint(after, 10, 64)
	if errFrom == nil && errTo == nil && to >= from {
		return float64(to - from), true
	}
	start, okStart := model.ParseNumber(before)
	end, okEnd := model.ParseNumber(after)
	return end - start, okStart && okEnd && (end >= start || slope == model.SlopeDerivative)
}
