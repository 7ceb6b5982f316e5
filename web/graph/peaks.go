package graph

import (
	"context"
	"math"
	"slices"

	"github.com/ganglion/ganglion/internal/model"
)

// Peaks is the least and the greatest sample in each row of a series.
type Peaks struct{ Low, High []float64 }

// noPeaks is the warning of a graph that was asked for peaks and has none.
const noPeaks = "No peaks are shown: derived series have none, and nor has history from RRD files or a remote store."

// withExtremes is a history that is always asked for the extremes.
type withExtremes struct{ model.History }

func (h withExtremes) Fetch(ctx context.Context, series []model.Series, window model.Window, visit func(int, model.Rows)) error {
	window.Extremes = true
	return h.History.Fetch(ctx, series, window, visit)
}

// peaksOf puts the extremes of stored rows onto an axis, around the means that are already on it.
func peaksOf(rows model.Rows, axis Axis, means []float64) *Peaks {
	if rows.Min == nil {
		return nil
	}
	peaks := &Peaks{make([]float64, axis.Count), make([]float64, axis.Count)}
	for i, mean := range means {
		first := min(max(axis.End(i-1)-rows.Start, 0)/rows.Step, int64(len(rows.Min)))
		end := min(max(axis.End(i)-rows.Start+rows.Step-1, 0)/rows.Step, int64(len(rows.Min)))
		low, _ := Extent(rows.Min[first:end])
		_, high := Extent(rows.Max[first:end])
		// A sample counts toward the mean of the row before its own, too.
		if peaks.Low[i], peaks.High[i] = low, high; !math.IsNaN(mean) {
			peaks.Low[i], peaks.High[i] = min(low, mean), max(high, mean)
		}
	}
	return peaks
}

// scaled returns a copy with every value multiplied.
func (p *Peaks) scaled(factor float64) *Peaks {
	if p == nil {
		return nil
	}
	scaled := &Peaks{slices.Clone(p.Low), slices.Clone(p.High)}
	Scale(scaled.Low, factor)
	Scale(scaled.High, factor)
	if factor < 0 {
		scaled.Low, scaled.High = scaled.High, scaled.Low
	}
	return scaled
}

// hasPeaks reports whether a trace's peaks are those of one stored series. The
// peaks of several come at different moments, so they cannot be added or subtracted.
func (d *definition) hasPeaks(t trace, at place) bool {
	derived := t.hostCount || t.less != "" || len(t.lessIfKnown) > 0 || t.percentile > 0 || t.perHostOf != "" && at.host == ""
	return !derived && !d.percent && t.style != Stack
}

// PeaksAsSeries turns each series' peaks into two thin lines after it, for tables and images.
func (g *Graph) PeaksAsSeries() {
	var all []Series
	for _, series := range g.Series {
		peaks := series.Peaks
		series.Peaks = nil
		if all = append(all, series); peaks != nil {
			low, high := series, series
			low.Label, low.Values, low.Style, low.Width = series.Label+" min", peaks.Low, Line, 0.5
			high.Label, high.Values, high.Style, high.Width = series.Label+" max", peaks.High, Line, 0.5
			all = append(all, low, high)
		}
	}
	g.Series = all
}
