package rank

import (
	"cmp"
	"fmt"
	"slices"
)

// fold ranks changes, and keeps one cause from filling the list: a host that
// went silent is one entry, and a move on many hosts is a few.
func fold(changes []Change, limit int) []Change {
	// Of a silent host's metrics, its load makes the best picture.
	obscurity := func(c Change) int { return -slices.Index([]string{"load_one"}, c.Metric) }
	slices.SortStableFunc(changes, func(a, b Change) int {
		return cmp.Or(firstIf(a.Suspect, b.Suspect), cmp.Compare(b.Score, a.Score), obscurity(a)-obscurity(b))
	})
	changes = foldBy(changes, 1, func(c Change) [3]string {
		if c.Kind == "stopped" || c.Kind == "started" {
			return [3]string{c.Cluster, c.Host, c.Kind}
		}
		return [3]string{c.Cluster, c.Host, " " + c.Metric}
	}, func(c *Change) { c.Metrics++ })
	changes = foldBy(changes, maxAlike, func(c Change) [3]string {
		return [3]string{c.Cluster, c.Metric, fmt.Sprint(c.Kind, c.LeadUp, c.Suspect)}
	},
		func(c *Change) { c.Similar++ })
	return changes[:min(len(changes), limit)]
}

// firstIf orders what is true before what is not.
func firstIf(a, b bool) int {
	switch {
	case a == b:
		return 0
	case a:
		return -1
	}
	return 1
}

// foldBy keeps the first few changes of each key, and counts the rest in the last kept.
func foldBy(changes []Change, few int, key func(Change) [3]string, count func(*Change)) []Change {
	kept := []Change{}
	places := map[[3]string][]int{}
	for _, change := range changes {
		if at := places[key(change)]; len(at) == few {
			count(&kept[at[few-1]])
		} else {
			places[key(change)], kept = append(at, len(kept)), append(kept, change)
		}
	}
	return kept
}
