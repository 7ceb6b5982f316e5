package graph

import (
	"fmt"
	"testing"

	"github.com/ganglion/ganglion/internal/model"
)

func TestARowsPeaksAreThoseOfAllTheStoredRowsInIt(t *testing.T) {
	rows := model.Rows{
		Start: 60, Step: 15, Values: []float64{2, 4, gap, gap, 5, 7},
		Min: []float64{1, 3, gap, gap, 5, gap}, Max: []float64{9, 4, gap, gap, 5, gap},
	}
	axis := Axis{30, 30, 5}
	got := fmt.Sprint(*peaksOf(rows, axis, resample(rows.Values, rows.Start, rows.Step, axis)))
	if want := "{[NaN 1 NaN 5 NaN] [NaN 9 NaN 6 NaN]}"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestARowWithoutAMeanKeepsItsPeaks(t *testing.T) {
	rows := model.Rows{Step: 600, Values: []float64{2, gap}, Min: []float64{1, 2}, Max: []float64{3, 900}}
	if got := fmt.Sprint(*peaksOf(rows, Axis{0, 600, 2}, rows.Values)); got != "{[1 2] [3 900]}" {
		t.Errorf("got %s", got)
	}
}
