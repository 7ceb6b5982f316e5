package graph

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"github.com/ganglion/ganglion/internal/model"
)

// family is metrics that have one name, and differ in their labels.
type family struct {
	base    string
	labels  map[string][]model.Pair // by whole name
	varying []string                // the labels that are not the same in all
}

// familyOf returns nil unless the distinct names are several, of one family.
func familyOf(names []string) *family {
	if len(names) < 2 {
		return nil
	}
	f := &family{base: model.BaseName(names[0]), labels: map[string][]model.Pair{}}
	uses := map[model.Pair]int{}
	for _, name := range names {
		base, labels := model.SplitLabels(name)
		if base != f.base {
			return nil
		}
		f.labels[name] = labels
		for _, label := range labels {
			uses[label]++
		}
	}
	for label, count := range uses {
		if count < len(names) && !slices.Contains(f.varying, label.Name) {
			f.varying = append(f.varying, label.Name)
		}
	}
	return f
}

// legend gives only what tells a member from the others. A lone value that is no number speaks for itself.
func (f *family) legend(name string) string {
	var words []string
	for _, label := range f.labels[name] {
		if !slices.Contains(f.varying, label.Name) {
			continue
		}
		if _, err := strconv.ParseFloat(label.Value, 64); err != nil && len(f.varying) == 1 {
			return label.Value
		}
		words = append(words, label.Name+"="+label.Value)
	}
	return cmp.Or(strings.Join(words, " "), "(no label)")
}

// compare orders members by their labels, and numbers by size, as for CPUs and a histogram's buckets.
func (f *family) compare(x, y string) int {
	return slices.CompareFunc(f.labels[x], f.labels[y], func(a, b model.Pair) int {
		first, errA := strconv.ParseFloat(a.Value, 64)
		second, errB := strconv.ParseFloat(b.Value, 64)
		if errA != nil || errB != nil {
			first, second = 0, 0
		}
		return cmp.Or(cmp.Compare(a.Name, b.Name), cmp.Compare(first, second), cmp.Compare(a.Value, b.Value))
	})
}
