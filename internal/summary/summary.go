// Package summary joins the sums of different hosts, adding like to like.
package summary

import (
	"cmp"
	"slices"
	"strings"

	"github.com/ganglion/ganglion/internal/model"
	"github.com/ganglion/ganglion/internal/units"
)

// Kind is what metrics must share to be added as they stand.
type Kind struct {
	name, units          string
	counter, provisional bool
}

// KindOf returns a metric's kind.
func KindOf(d *model.Descriptor) Kind {
	return Kind{d.Name, strings.TrimSpace(d.Units), d.Slope.IsRate(), d.Provisional}
}

// Merge adds summaries of different hosts, in which a name may stand once for each
// Kind. Where senders disagree on what a name is, the most hosts win. Others are
// converted to their units, or else left out and listed as Unlike.
func Merge(parts ...model.Summary) model.Summary {
	var merged model.Summary
	index, awaited := map[string]int{}, map[string]bool{}
	rivals := map[int][]model.Sum{} // the further kinds of a name
	for _, part := range parts {
		merged.Up += part.Up
		merged.Down += part.Down
		merged.Lacking = merged.Lacking || part.Lacking
		for _, name := range part.Awaited {
			if !awaited[name] {
				awaited[name], merged.Awaited = true, append(merged.Awaited, name)
			}
		}
		merged.Metrics = slices.Grow(merged.Metrics, max(len(part.Metrics)-len(merged.Metrics), 0))
		for _, sum := range part.Metrics {
			sameKind := func(other model.Sum) bool { return KindOf(other.Descriptor) == KindOf(sum.Descriptor) }
			if i, found := index[sum.Name]; !found {
				index[sum.Name], merged.Metrics = len(merged.Metrics), append(merged.Metrics, sum)
			} else if sameKind(merged.Metrics[i]) {
				merged.Metrics[i].Merge(sum, 1)
			} else if j := slices.IndexFunc(rivals[i], sameKind); j >= 0 {
				rivals[i][j].Merge(sum, 1)
			} else if len(rivals[i]) < maxKinds {
				rivals[i] = append(rivals[i], sum)
			} else {
				merged.Metrics[i].Partial = true
			}
		}
	}
	slices.Sort(merged.Awaited)
	for i := range merged.Metrics {
		sum := &merged.Metrics[i]
		if kinds := rivals[i]; kinds != nil {
			var whole bool
			if *sum, whole = reconcile(append(kinds, *sum)); !whole {
				merged.Unlike = append(merged.Unlike, sum.Name)
			}
		}
		sum.Partial = sum.Partial || merged.Lacking || awaited[sum.Name]
	}
	return merged
}

// maxKinds bounds the work for a name whose units differ on every host. Its sum is unknown.
const maxKinds = 32

// reconcile adds the kinds of one name, and reports whether it could take them all.
func reconcile(kinds []model.Sum) (best model.Sum, whole bool) {
	// The order decides ties, so it must not depend on which host came first.
	slices.SortFunc(kinds, func(x, y model.Sum) int {
		return cmp.Or(cmp.Compare(vagueness(x.Descriptor), vagueness(y.Descriptor)), cmp.Compare(y.Num, x.Num),
			cmp.Compare(x.Units, y.Units), cmp.Compare(y.Slope, x.Slope))
	})
	for i, sum := range kinds {
		taken := 1
		for j, other := range kinds {
			if factor, alike := Factor(other.Descriptor, sum.Descriptor); alike && j != i {
				sum.Merge(other, factor)
				taken++
			}
		}
		if sum.Num > best.Num {
			best, whole = sum, taken == len(kinds)
		}
	}
	return best, whole
}

// vagueness is how much a description leaves unsaid.
func vagueness(d *model.Descriptor) int {
	switch {
	case d.Provisional:
		return 2
	case strings.TrimSpace(d.Units) == "":
		return 1
	}
	return 0
}

// Factor returns what a metric's values are multiplied by to go into a sum, if they belong in it.
func Factor(metric, sum *model.Descriptor) (factor float64, alike bool) {
	switch {
	case metric.Provisional:
		return 1, true
	case sum.Provisional || metric.Slope.IsRate() != sum.Slope.IsRate():
		return 0, false
	case vagueness(metric) > 0:
		return 1, true
	}
	return units.Convert(units.OfHistory(metric), units.OfHistory(sum))
}
