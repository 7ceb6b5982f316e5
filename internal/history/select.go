package history

import (
	"context"
	"slices"
	"strings"
	"unique"

	"github.com/ganglion/ganglion/internal/history/block"
	"github.com/ganglion/ganglion/internal/history/row"
)

// Selector chooses series. A nil function takes all.
type Selector struct {
	Cluster func(string) bool
	Host    func(string) bool // it also sees "" for sums, and row.Own names
	// Between, if set, is the first and last host that Host may take. It spares asking about the rest.
	Between *[2]string
	// Column is asked once for each column of each distinct shape, and not for each host.
	Column func(row.Column) bool
}

// Series is one that Select has found.
type Series struct {
	Cluster, Host string
	row.Column
}

// Select visits the series that may have samples or rollups between two times, in order
// of cluster, host, name and kind, until visit returns false.
func (v *View) Select(selector Selector, start, end int64, visit func(Series) bool) error {
	s := selection{Selector: selector, view: v, byShape: map[row.ShapeID]*match{}, unions: map[[2]*match]*match{}}
	for _, b := range v.blocks {
		if b.rollup && start <= v.rawFrom && b.overlaps(start, min(end, v.rawFrom)+BucketLength) || !b.rollup && b.overlaps(start, end) {
			if err := s.addBlock(b); err != nil {
				return err
			}
		}
	}
	for _, h := range v.heads {
		if first, last := h.span(); first <= end && last >= start {
			s.addHead(h.listing())
		}
	}
	for _, hit := range s.hits {
		key := hit.host.Value()
		for _, column := range hit.match.columns {
			if !visit(Series{key.Cluster, key.Host, column}) {
				return nil
			}
		}
	}
	return nil
}

// match is the chosen columns of some shapes, sorted.
type match struct{ columns []row.Column }

type hit struct {
	host  unique.Handle[block.Key]
	match *match
}

type selection struct {
	Selector
	view    *View
	byShape map[row.ShapeID]*match // nil for one with no chosen column
	unions  map[[2]*match]*match
	// unionColumns bounds what that cache holds, as under churn no union comes twice.
	unionColumns int
	hits, spare  []hit // sorted
}

func (s *selection) matchOf(shape *row.Shape) *match {
	found, known := s.byShape[shape.ID]
	if !known {
		var columns []row.Column
		for _, column := range shape.Columns {
			if column.Kind != row.Guess && (s.Column == nil || s.Column(column)) {
				columns = append(columns, column)
			}
		}
		if slices.SortFunc(columns, row.Column.Compare); columns != nil {
			found = &match{columns}
		}
		s.byShape[shape.ID] = found
	}
	return found
}

func (s *selection) addBlock(b *shelved) error {
	matchAt := func(number int) (*match, error) {
		if found, known := s.byShape[b.ShapeID(number)]; known {
			return found, nil
		}
		shape, err := b.Shape(number, s.view.reader.Shapes)
		if shape == nil {
			s.view.reader.Lost = true
			return nil, err
		}
		return s.matchOf(shape), nil
	}
	// With few shapes, trying them first may spare going through the hosts at all.
	if b.Shapes() <= 64 {
		matched := false
		for number := range b.Shapes() {
			found, err := matchAt(number)
			matched = matched || found != nil || err != nil
		}
		if !matched {
			return nil
		}
	}
	matches, tried := make([]*match, b.Shapes()), make([]bool, b.Shapes())
	var failure error
	s.add(b.Hosts, func(host int) *match {
		number := b.ShapeNumber(host)
		if !tried[number] && failure == nil {
			matches[number], failure = matchAt(number)
			tried[number] = true
		}
		return matches[number]
	})
	return failure
}

func (s *selection) addHead(listing *headListing) {
	if !slices.ContainsFunc(listing.shapes, func(shape *row.Shape) bool { return s.matchOf(shape) != nil }) {
		return
	}
	var lastShape *row.Shape
	var lastMatch *match
	s.add(listing.hosts, func(host int) *match {
		shapes := listing.shapesOf[host]
		if len(shapes) != 1 {
			return s.matchOfAll(shapes)
		}
		if shapes[0] != lastShape {
			lastShape, lastMatch = shapes[0], s.matchOf(shapes[0])
		}
		return lastMatch
	})
}

// matchOfAll joins halves, as adding one shape at a time would take quadratic time under a flood of names.
func (s *selection) matchOfAll(shapes []*row.Shape) *match {
	switch len(shapes) {
	case 0:
		return nil
	case 1:
		return s.matchOf(shapes[0])
	}
	return s.union(s.matchOfAll(shapes[:len(shapes)/2]), s.matchOfAll(shapes[len(shapes)/2:]))
}

// add merges a sorted list of hosts into the hits.
func (s *selection) add(hosts []unique.Handle[block.Key], matchAt func(int) *match) {
	old, merged := s.hits, s.spare[:0]
	var cluster string
	var wanted bool
	for i := 0; i < len(hosts); i++ {
		host := hosts[i]
		key := host.Value()
		if i == 0 || key.Cluster != cluster {
			cluster, wanted = key.Cluster, s.Cluster == nil || s.Cluster(key.Cluster)
		}
		if next, skip := s.skipTo(key, wanted); skip {
			skipped, _ := block.Find(hosts[i:], next)
			i += skipped - 1
			continue
		}
		for len(old) > 0 && old[0].host != host && old[0].host.Value().Compare(key) < 0 {
			merged, old = append(merged, old[0]), old[1:]
		}
		if len(old) > 0 && old[0].host == host {
			merged, old = append(merged, hit{host, s.union(old[0].match, matchAt(i))}), old[1:]
		} else if s.Host == nil || s.Host(key.Host) {
			if found := matchAt(i); found != nil {
				merged = append(merged, hit{host, found})
			}
		}
	}
	merged = append(merged, old...)
	s.hits, s.spare = merged, s.hits
}

// skipTo returns the next key that is worth a look, if this one is not.
func (s *selection) skipTo(key block.Key, clusterWanted bool) (next block.Key, skip bool) {
	switch {
	case !clusterWanted || s.Between != nil && key.Host > s.Between[1]:
		return block.Key{Cluster: key.Cluster + "\x00"}, true
	case s.Between != nil && key.Host < s.Between[0]:
		return block.Key{Cluster: key.Cluster, Host: s.Between[0]}, true
	}
	return key, false
}

func (s *selection) union(x, y *match) *match {
	if x == y || y == nil {
		return x
	} else if x == nil {
		return y
	}
	joined := s.unions[[2]*match{x, y}]
	if joined == nil {
		if joined = (&match{mergeColumns(x.columns, y.columns)}); len(joined.columns) == len(x.columns) {
			joined = x
		}
		if s.unionColumns += len(joined.columns); s.unionColumns > 1<<20 {
			s.unions, s.unionColumns = map[[2]*match]*match{}, 0
		}
		s.unions[[2]*match{x, y}] = joined
	}
	return joined
}

func mergeColumns(x, y []row.Column) []row.Column {
	merged := make([]row.Column, 0, max(len(x), len(y)))
	for len(x) > 0 && len(y) > 0 {
		switch order := x[0].Compare(y[0]); {
		case order < 0:
			merged, x = append(merged, x[0]), x[1:]
		case order > 0:
			merged, y = append(merged, y[0]), y[1:]
		default:
			y = y[1:]
		}
	}
	return append(append(merged, x...), y...)
}

// Stored lists the clusters, a cluster's hosts, or a host's metrics.
func (s *Store) Stored(_ context.Context, cluster, host string) ([]string, error) {
	v := s.View()
	defer v.Close()
	if host != "" {
		return v.metricsOf(s.keyOf(cluster, host))
	}
	names := map[string]bool{}
	var previous []unique.Handle[block.Key]
	note := func(hosts []unique.Handle[block.Key]) {
		if slices.Equal(hosts, previous) {
			return
		}
		previous = hosts
		from, _ := block.Find(hosts, block.Key{Cluster: cluster})
		for _, each := range hosts[from:] {
			switch key := each.Value(); {
			case row.IsOwn(key.Host):
			case cluster == "":
				names[key.Cluster] = true
			case key.Cluster != cluster:
				return
			default:
				names[key.Host] = true
			}
		}
	}
	for _, b := range v.blocks {
		note(b.Hosts)
	}
	for _, h := range v.heads {
		note(h.listing().hosts)
	}
	return sortedNames(names), nil
}

func (v *View) metricsOf(key block.Key) ([]string, error) {
	names, seen := map[string]bool{}, map[row.ShapeID]bool{}
	note := func(shape *row.Shape) {
		seen[shape.ID] = true
		for _, column := range shape.Columns {
			if column.Kind != row.Guess {
				names[column.Name] = true
			}
		}
	}
	for _, b := range v.blocks {
		if host, found := block.Find(b.Hosts, key); found && !seen[b.ShapeID(b.ShapeNumber(host))] {
			if shape, err := b.Shape(b.ShapeNumber(host), v.reader.Shapes); err != nil {
				return nil, err
			} else if shape != nil {
				note(shape)
			}
		}
	}
	for _, h := range v.heads {
		for _, shape := range h.shapesOf(key) {
			note(shape)
		}
	}
	return sortedNames(names), nil
}

// sortedNames copies them, or whoever kept one would keep its whole shape.
func sortedNames(names map[string]bool) []string {
	delete(names, "")
	sorted := make([]string, 0, len(names))
	for name := range names {
		sorted = append(sorted, strings.Clone(name))
	}
	slices.Sort(sorted)
	return sorted
}
