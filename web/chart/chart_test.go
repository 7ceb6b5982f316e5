package chart

import (
	"math"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/ganglion/ganglion/internal/units"
	"github.com/ganglion/ganglion/web/graph"
	"github.com/ganglion/ganglion/web/param"
)

func graphOf(unit string, style graph.Style, values ...[]float64) *graph.Graph {
	g := graph.Blank("title", param.Window{To: 30, Zone: time.UTC}, "")
	g.Units, g.Axis = unit, graph.Axis{Step: 15, Count: 2}
	for _, v := range values {
		g.Series = append(g.Series, graph.Series{Label: "a series", Style: style, Values: v})
	}
	return g
}

func TestValueAxes(t *testing.T) {
	logarithmic := graphOf("", graph.Line, []float64{3, 4000}, []float64{0, -1})
	logarithmic.Log = true
	for want, g := range map[string]*graph.Graph{
		"0 50 100 150":            graphOf("", graph.Area, []float64{101, 102}), // an area starts at zero
		"0 0.5 TiB 1 TiB 1.5 TiB": graphOf("B", graph.Stack, []float64{1 << 40, 0}, []float64{1 << 39, math.NaN()}),
		"-2k 0 2k 4k":             graphOf("", graph.Line, []float64{-1500, 2500}),
		"0 0.5 1":                 graphOf("", graph.Line, []float64{math.NaN(), math.NaN()}),
		"1 100 10k":               logarithmic,
	} {
		s := newScale(g, 80)
		var labels []string
		for _, tick := range s.ticks {
			labels = append(labels, s.label(tick, units.Parse(g.Units)))
		}
		if got := strings.Join(labels, " "); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}

func TestTimeTicksFollowTheLocalClock(t *testing.T) {
	paris, _ := time.LoadLocation("Europe/Paris")
	from := time.Date(2027, time.March, 27, 17, 0, 0, 0, paris).Unix() // the clocks go forward that night
	for seconds, want := range map[int64]string{
		86400: "18:00,28 Mar,06:00,12:00,18:00", 364 * 86400: "May,Jul,Sep,Nov,2028,Mar", 3600: "17:00,17:10,17:20,17:30,17:40,17:50,18:00",
	} {
		var labels []string
		for _, tick := range timeTicks(param.Window{From: from, To: from + seconds, Zone: paris}, 400) {
			labels = append(labels, tick.label)
		}
		if got := strings.Join(labels, ","); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}

func TestLegendsFitTheImage(t *testing.T) {
	painter := NewPainter()
	for _, width := range []int{200, 300, 400, 1150} {
		for _, count := range []int{1, 9, 100} {
			g := graphOf("B/s", graph.Line, slices.Repeat([][]float64{{1000 << 20, 999.9}}, count)...)
			g.Series[0].Label = strings.Repeat("a long name ", 30)
			p, _ := painter.layOut(g, Options{Width: width, Height: 100})
			for _, w := range p.legend.words {
				size := painter.regular.width(w.text)
				if left := w.at.x - size*float64(w.style.align)/2; left < 0 || left+size > float64(p.width) || w.at.y > float64(p.height) {
					t.Errorf("%q is cut off at width %d", w.text, width)
				}
			}
		}
	}
}

func TestLongNamesKeepWhatTellsThemApart(t *testing.T) {
	face := &NewPainter().regular
	for _, name := range []string{"production-eu-west-compute-017", "production-eu-west-compute-017.example.org", "node017.compute.eu-west.example.org"} {
		if got := face.shortenName(name, 110); !strings.Contains(got, "017") || face.width(got) > 110 {
			t.Errorf("%s is cut to %s", name, got)
		}
	}
}

func TestExtremeValuesDraw(t *testing.T) {
	painter := NewPainter()
	extremes := []float64{0, 5e-324, -1, math.MaxFloat64, -math.MaxFloat64, math.Inf(1), math.NaN()}
	for _, a := range extremes {
		for _, b := range extremes {
			g := graphOf("", graph.Stack, []float64{a, b}, []float64{a, a})
			g.Min, g.Warn = b, a
			svg, _ := painter.SVG(g, Options{Width: 50, Height: 50})
			if _, err := painter.PNG(g, Options{Width: 50, Height: 50}); err != nil || strings.Contains(string(svg), "NaN") || strings.Contains(string(svg), "null") {
				t.Errorf("%v and %v: %v %s", a, b, err, svg)
			}
		}
	}
}
