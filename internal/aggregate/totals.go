package aggregate

import (
	"slices"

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
