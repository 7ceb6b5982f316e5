// Package graph turns a request for a metric, report or aggregate into series
// on one time axis. The browser, the exports and the images all draw from it.
//
// Unknown is NaN, and a gap in history stays a gap. Values are in the sender's
// units until Naturalize is called.
package graph

import (
	"math"
	"slices"
	"strings"

	"github.com/ganglion/ganglion/internal/model"
	"github.com/ganglion/ganglion/web/param"
)

// Style says how a series is drawn.
type Style string

// The styles. A Stack series lies on top of the Stack series before it.
const (
	Line  Style = "line"
	Area  Style = "area"
	Stack Style = "stack"
)

// Axis times rows: row i covers (Start+i*Step, Start+(i+1)*Step].
type Axis struct {
	Start int64 `json:"start"`
	Step  int64 `json:"step"`
	Count int   `json:"count"`
}

// End returns the time at which row i ends, under which exports list it.
func (a Axis) End(i int) int64 { return a.Start + int64(i+1)*a.Step }

// Look is everything about a graph but its series. Levels that are not set are NaN.
type Look struct {
	Title, Units         string
	Min, Max, Warn, Crit float64
	Log, HideLegend      bool
}

func newLook(title, units string) Look {
	unset := math.NaN()
	return Look{Title: title, Units: units, Min: unset, Max: unset, Warn: unset, Crit: unset}
}

// Graph is ready to draw or export.
type Graph struct {
	Look
	Axis
	Window   param.Window
	Subtitle string
	Query    string // asks for the same graph at any time
	Note     string // why there is nothing to draw
	Warning  string // why some of what was asked for is not drawn
	Series   []Series
	// Scaled and Percent say that the values are not the stored ones.
	Scaled, Percent bool
}

// Blank returns a graph that only says why there is nothing to draw.
func Blank(title string, window param.Window, note string) *Graph {
	return &Graph{Look: newLook(title, ""), Axis: Axis{window.From, window.Seconds(), 0}, Window: window, Note: note}
}

// Concerns reports whether an event in a cluster, about hosts that match a pattern,
// touches any host on the graph. Either may be empty. A graph of sums names no hosts, so all do.
func (g *Graph) Concerns(grid *model.Grid, cluster, hostPattern string) bool {
	pattern, _ := param.CompileHosts(hostPattern) // an event is never hidden by a fault in its pattern
	pattern = pattern.Among(grid)
	ofHosts := false
	for _, series := range g.Series {
		source := series.Source
		if source.Host == "" {
			continue
		}
		if ofHosts = true; (cluster == "" || strings.EqualFold(cluster, source.Cluster)) && (pattern.Match(source.Host) || pattern.Match(source.Cluster)) {
			return true
		}
	}
	return !ofHosts
}

// Series is one line or band of a graph.
type Series struct {
	Number   int // its place in the definition, some of whose series may be left out
	Label    string
	Style    Style
	Color    Color
	Width    float64 // of a line in pixels; 0 leaves it to the painter
	Previous bool    // the period before, moved onto this one
	Total    bool    // the sum of the others
	Units    string  // its own, if the graph's series have none in common
	Source   model.Series
	Values   []float64
	Peaks    *Peaks // if they were asked for, and it has any
	Pending  int    // rows at the end that have yet to be filled

	spare   bool
	lacking []int // rows that are unknown for lack of one of several metrics
}

// Extent returns the least and greatest known value, or NaNs.
func Extent(values []float64) (low, high float64) {
	low, high = math.Inf(1), math.Inf(-1)
	for _, value := range values {
		if value < low {
			low = value
		}
		if value > high {
			high = value
		}
	}
	if low > high {
		return math.NaN(), math.NaN()
	}
	return low, high
}

// Latest returns the last known value, or NaN.
func Latest(values []float64) float64 {
	for _, value := range slices.Backward(values) {
		if !math.IsNaN(value) {
			return value
		}
	}
	return math.NaN()
}

// Mean returns the average of the known values, or NaN.
func Mean(values []float64) float64 {
	var sum, count float64
	for _, value := range values {
		if !math.IsNaN(value) {
			sum += value
			count++
		}
	}
	return sum / count
}

// Total adds series row by row. A row is unknown only if it is in all of them.
func Total(series []Series, count int) []float64 {
	total := make([]float64, count)
	for i := range total {
		total[i] = math.NaN()
	}
	for _, s := range series {
		for i, value := range s.Values {
			if math.IsNaN(total[i]) {
				total[i] = value
			} else if !math.IsNaN(value) {
				total[i] += value
			}
		}
	}
	return total
}

// Sum is the Total of the graph's series, in the rows that all have had time to fill.
func (g *Graph) Sum() []float64 {
	total := Total(g.Series, g.Count)
	for _, series := range g.Series {
		for row := g.Count - series.Pending; row < g.Count; row++ {
			total[row] = math.NaN()
		}
	}
	return total
}

// Scale multiplies values in place.
func Scale(values []float64, factor float64) {
	for i := range values {
		values[i] *= factor
	}
}
