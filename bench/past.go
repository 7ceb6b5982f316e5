//go:build linux

package main

import (
	"slices"
	"time"

	"github.com/ganglion/ganglion/internal/history/row"
)

// stretch is samples of some hosts' metrics in the first cluster, at even steps.
type stretch struct {
	hosts       []string
	columns     []row.Column
	first, step int64 // seconds
	count       int
	// value is unknown where a series has no sample.
	value func(host, column, i int) row.Value
}

// past is history to be loaded in bulk. A host's stretches must be in order of time, and must not overlap.
type past []stretch

func (s stretch) time(i int) int64 { return s.first + int64(i)*s.step }

// within returns the indexes of the samples from one time up to another.
func (s stretch) within(from, to int64) (first, end int) {
	index := func(t int64) int { return int(min(max((t-s.first+s.step-1)/s.step, 0), int64(s.count))) }
	return index(from), index(to)
}

// days lists the starts of the UTC days that have samples.
func (p past) days() (starts []int64) {
	first, last := p[0].first, p[0].first
	for _, s := range p {
		first, last = min(first, s.first), max(last, s.time(s.count-1))
	}
	for start := first / day * day; start <= last; start += day {
		starts = append(starts, start)
	}
	return starts
}

// recently is a time that every store takes for the settled past.
func recently() int64 { return time.Now().Unix()/pollStep*pollStep - 60 }

// stretch returns what the feed would have served of so many hosts from firstHost on, after
// one time and up to another. With names, it has only those metrics.
func (s shape) stretch(firstHost, hosts int, after, until, step int64, names ...string) stretch {
	result := stretch{first: after + step, step: step, count: int((until - after) / step)}
	for host := range hosts {
		result.hosts = append(result.hosts, hostName(firstHost+host))
	}
	metrics := s.metricsAt(until)
	var indexes []int
	for i, m := range metrics {
		if len(names) == 0 || slices.Contains(names, m.Name) {
			result.columns, indexes = append(result.columns, columnOf(m.Name, m.Slope.IsRate())), append(indexes, i)
		}
	}
	result.value = func(host, column, i int) row.Value {
		m, decimals := metrics[indexes[column]], 0
		if m.fractional() {
			decimals = 2
		}
		return row.Plain(int64(m.digits(firstHost+host, indexes[column], after+int64(i+1)*step)), decimals)
	}
	return result
}

func columnOf(name string, counter bool) row.Column {
	if counter {
		return row.Column{Name: name, Kind: row.Counter}
	}
	return row.Column{Name: name}
}
