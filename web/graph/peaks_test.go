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
