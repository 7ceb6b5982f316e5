package chart

import (
	"math"
	"slices"
	"strconv"
	"time"

	"github.com/ganglion/ganglion/internal/units"
	"github.com/ganglion/ganglion/web/graph"
	"github.com/ganglion/ganglion/web/param"
)

// scale is the value axis.
type scale struct {
	low, high float64
	log       bool
	ticks     []float64
}

// newScale fits the graph's values and levels. A linear axis includes zero
// unless the graph sets its bottom.
func newScale(g *graph.Graph, height int) scale {
	drawn := []float64{g.Warn, g.Crit}
	floor := make([]float64, g.Count)
	for _, series := range g.Series {
		values := series.Values
		if series.Style == graph.Stack {
			addKnown(floor, values)
			values = floor
		}
		if g.Log {
			values = slices.DeleteFunc(slices.Clone(values), func(value float64) bool { return value <= 0 })
		}
		low, high := graph.Extent(values)
		drawn = append(drawn, low, high)
	}
	low, high := graph.Extent(drawn)
	intervals := min(max(height/24, 3), 8)
	if g.Log && low > 0 && graph.Known(high) {
		return logScale(low, high, intervals)
	}
	return linearScale(g.Look, low, high, intervals)
}

// largest keeps the arithmetic of an axis finite.
const largest = 1e300

func linearScale(look graph.Look, low, high float64, intervals int) scale {
	if math.IsNaN(low) {
		low, high = 0, 1
	}
	s := scale{low: min(low, 0), high: max(high, 0)}
	if graph.Known(look.Min) {
		s.low = look.Min
	}
	if graph.Known(look.Max) && look.Max > s.low {
		s.high = look.Max
	}
	s.low, s.high = min(max(s.low, -largest), largest), min(s.high, largest)
	if least := max(math.Abs(s.low)*1e-9, 1/largest); s.high-s.low < least {
		s.high = s.low + max(math.Abs(s.low), 1)
	}
	unit := units.Parse(look.Units).RungFor(max(-s.low, s.high)).Size
	step := roundStep((s.high-s.low)/float64(intervals)/unit) * unit
	if s.low != look.Min {
		s.low = math.Floor(s.low/step) * step
	}
	if s.high != look.Max {
		s.high = math.Ceil(s.high/step) * step
	}
	for i := math.Ceil(s.low/step - 1e-6); i*step <= s.high+step*1e-6; i++ {
		s.ticks = append(s.ticks, i*step)
	}
	return s
}

// roundStep returns the least of 1, 2, 2.5 and 5 times a power of ten that is at least step.
func roundStep(step float64) float64 {
	power := math.Pow(10, math.Floor(math.Log10(step)))
	for _, multiple := range []float64{1, 2, 2.5, 5} {
		if multiple*power >= step*(1-1e-9) {
			return multiple * power
		}
	}
	return 10 * power
}

func logScale(low, high float64, intervals int) scale {
	first := math.Floor(math.Log10(max(low, 1/largest)))
	last := max(math.Ceil(math.Log10(min(high, largest))), first+1)
	s := scale{low: first, high: last, log: true}
	for power := first; power <= last; power += math.Ceil((last - first) / float64(intervals)) {
		s.ticks = append(s.ticks, math.Pow(10, power))
	}
	return s
}

// fraction places a value on the axis, from 0 at the bottom to 1 at the top.
func (s scale) fraction(value float64) float64 {
	if s.log {
		value = math.Log10(max(value, 0))
	}
	return (value - s.low) / (s.high - s.low)
}

// label writes a tick. All of a linear axis's ticks share a unit.
func (s scale) label(tick float64, unit units.Unit) string {
	if s.log {
		return unit.Bare(tick)
	}
	if tick == 0 {
		return "0"
	}
	rung := unit.RungFor(max(-s.low, s.high))
	return strconv.FormatFloat(tick/rung.Size, 'g', 6, 64) + rung.Suffix
}

type timeTick struct {
	moment int64
	label  string
}

// timeTicks returns round moments of the window's own clock and calendar.
func timeTicks(window param.Window, width int) (ticks []timeTick) {
	const minute, hour, day = 60, 3600, 86400
	least := window.Seconds() * 52 / int64(width)
	step := int64(5 * 372 * day)
	for _, round := range []int64{
		1, 5, 15, 30, minute, 2 * minute, 5 * minute, 10 * minute, 15 * minute, 30 * minute, hour, 2 * hour, 3 * hour, 6 * hour, 12 * hour,
		day, 2 * day, 7 * day, 14 * day, 31 * day, 62 * day, 93 * day, 186 * day, 372 * day,
	} {
		if round >= least {
			step = round
			break
		}
	}
	year, month, date := time.Unix(window.From, 0).In(window.Zone).Date()
	for i, last := int64(0), int64(-1); last < window.To; i++ {
		tick, layout := time.Date(year, month, date, 0, 0, int(i*step), 0, window.Zone), "15:04"
		switch {
		case step >= 31*day:
			if tick, layout = time.Date(year, time.Month(1+i*(step/(31*day))), 1, 0, 0, 0, 0, window.Zone), "Jan"; tick.Month() == time.January {
				layout = "2006"
			}
		case tick.Hour()+tick.Minute()+tick.Second() == 0:
			layout = "2 Jan"
		case step < minute:
			layout = time.TimeOnly
		}
		if moment := tick.Unix(); moment > last && moment >= window.From && moment <= window.To {
			ticks = append(ticks, timeTick{moment, tick.Format(layout)})
		}
		last = max(last, tick.Unix())
	}
	return ticks
}
