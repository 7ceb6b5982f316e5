package graph

import (
	"cmp"
	"math"
	"slices"

	"github.com/ganglion/ganglion/internal/model"
)

// definition says what a graph shows, whatever the time and place.
type definition struct {
	Look
	traces  []trace
	scale   float64 // multiplies every trace, unless 0
	percent bool    // each trace as its share of their total
	total   bool    // a line for that total

	converted bool // the traces were stored in different units
	asStored  bool // a stack holds each host's own values, as in stock's exports
	warning   string
}

// trace is the recipe for one series: (metric − less − lessIfKnown) / per.
type trace struct {
	label string
	style Style
	color Color
	width float64

	metric        string
	cluster, host string   // pin the trace to one host
	hostCount     bool     // the number of hosts in the sum, in its place
	less          string   // must be known
	lessIfKnown   []string // count as zero where unknown
	perHostOf     string   // above one host, divide by the number of hosts in this sum
	percentile    float64  // a level line at this percentile, in place of the values
	factor        float64  // converts its units, unless 0
	units         string   // its own, where the graph's traces have none in common

	scopes []string // where the trace is shown; empty is everywhere
	spare  bool     // idle or free capacity, which tops a stack up to a constant
}

// place is where a definition is applied.
type place struct {
	cluster, host string
	scope         string // in stock's words: host, cluster, grid (a child) or meta (the whole)
}

func (t trace) source(at place, metric string) model.Series {
	if t.host != "" {
		return model.Series{Cluster: cmp.Or(t.cluster, at.cluster), Host: t.host, Metric: metric}
	}
	return model.Series{Cluster: at.cluster, Host: at.host, Metric: metric}
}

// inputs lists, once each, the series that a definition reads.
type inputs struct {
	series []model.Series
	index  map[model.Series]int
}

func (d *definition) inputs(at place) inputs {
	in := inputs{index: map[model.Series]int{}}
	for _, t := range d.traces {
		for _, metric := range append([]string{t.metric, t.less, t.perHostOf}, t.lessIfKnown...) {
			source := t.source(at, metric)
			if _, listed := in.index[source]; !listed && metric != "" {
				in.index[source] = len(in.series)
				in.series = append(in.series, source)
			}
		}
	}
	return in
}

// evaluate returns the trace's values, or nil if it lacks the history that it needs.
// It also lists the rows in which it has its own metric but lacks another.
func (t trace) evaluate(at place, in inputs, table *Table) (values []float64, lacking []int) {
	column := func(metric string) int { return in.index[t.source(at, metric)] }
	own := column(t.metric)
	if values = slices.Clone(table.Values[own]); t.hostCount {
		values = slices.Clone(table.Counts[own])
	}
	if values == nil || t.less != "" && table.Values[column(t.less)] == nil {
		return nil, nil
	}
	if t.less != "" {
		hosts, lessHosts := table.Counts[own], table.Counts[column(t.less)]
		for i, value := range table.Values[column(t.less)] {
			if values[i] -= value; hosts != nil && lessHosts != nil && !Alike(hosts[i], lessHosts[i]) {
				values[i] = math.NaN()
			}
		}
	}
	for _, metric := range t.lessIfKnown {
		begun := false
		for i, value := range table.Values[column(metric)] {
			// Once a host has sent it, a gap is no longer a zero.
			if begun = begun && at.host != "" || Known(value); begun {
				values[i] -= value
			}
		}
	}
	for i, value := range values {
		if !t.spare && !Known(value) && Known(table.Values[own][i]) {
			lacking = append(lacking, i)
		}
	}
	if t.perHostOf != "" && at.host == "" {
		counts := table.Counts[column(t.perHostOf)]
		if counts == nil {
			return nil, nil
		}
		divide(values, counts, 1)
	}
	if t.percentile > 0 {
		flatten(values, t.percentile)
	}
	return values, lacking
}

// divide sets values to factor × values / by. Nothing divided by zero is known.
func divide(values, by []float64, factor float64) {
	for i := range values {
		if values[i] *= factor / by[i]; by[i] == 0 {
			values[i] = math.NaN()
		}
	}
}

// flatten replaces the known values with their given percentile.
func flatten(values []float64, percentile float64) {
	known := slices.DeleteFunc(slices.Clone(values), math.IsNaN)
	slices.Sort(known)
	for i, value := range values {
		if !math.IsNaN(value) {
			values[i] = known[int(math.Round(min(percentile, 100)/100*float64(len(known)-1)))]
		}
	}
}

// series evaluates every trace that has history.
func (d *definition) series(at place, in inputs, table *Table) (all []Series) {
	for number, t := range d.traces {
		if len(t.scopes) > 0 && !slices.Contains(t.scopes, at.scope) {
			continue
		}
		if values, lacking := t.evaluate(at, in, table); values != nil {
			factor := cmp.Or(d.scale, 1) * cmp.Or(t.factor, 1)
			Scale(values, factor)
			var peaks *Peaks
			if d.hasPeaks(t, at) {
				peaks = table.peaks[in.index[t.source(at, t.metric)]].scaled(factor)
			}
			all = append(all, Series{
				Number: number, Label: t.label, Style: t.style, Color: t.color, Width: t.width, Units: t.units,
				Source: t.source(at, t.metric), Values: values, Peaks: peaks, spare: t.spare, lacking: lacking,
			})
		}
	}
	return all
}

// asPrevious turns an earlier period's series into lines to lay over a graph.
// A stack becomes one line, at the top of what is not spare.
func asPrevious(earlier []Series, count int) []Series {
	var lines, stacked []Series
	for _, series := range earlier {
		switch {
		case series.spare:
		case series.Style == Stack:
			stacked = append(stacked, series)
		default:
			lines = append(lines, series)
		}
	}
	if len(stacked) > 0 && !slices.ContainsFunc(lines, func(s Series) bool { return s.Total }) {
		lines = append(lines, Series{Label: "Sum", Color: ink, Values: Total(stacked, count)})
	}
	if len(lines) == 1 {
		lines[0].Color = ink
	}
	for i := range lines {
		lines[i].Label += " (previous)"
		lines[i].Style, lines[i].Previous, lines[i].Peaks = Line, true, nil
	}
	return lines
}
