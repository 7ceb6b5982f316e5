package history

import (
	"context"
	"fmt"
	"math"
	"testing"

	"github.com/ganglion/ganglion/internal/model"
)

type byMetric map[string]model.Rows

func (h byMetric) Fetch(_ context.Context, series []model.Series, _ model.Window, visit func(int, model.Rows)) error {
	for i, s := range series {
		if rows, found := h[s.Metric]; found {
			visit(i, rows)
		}
	}
	return nil
}

func (byMetric) Stored(context.Context, string, string) ([]string, error) { return nil, nil }

func TestLayersJoinWithoutASeam(t *testing.T) {
	unknown := math.NaN()
	layered := Layered{
		Top: byMetric{
			"new":     {Start: 600, Step: 60, Values: []float64{1, 2}},
			"finer":   {Start: 600, Step: 60, Values: []float64{unknown, unknown, unknown, 9}},
			"coarser": {Start: 600, Step: 60, Values: []float64{unknown, unknown, unknown, 9}},
		},
		Beneath: byMetric{
			"old":     {Start: 600, Step: 120, Values: []float64{7}},
			"finer":   {Start: 630, Step: 15, Values: []float64{1, 3, 2, 4, 6, 8, 5, unknown, unknown, unknown, 0, 0}},
			"coarser": {Start: 480, Step: 120, Values: []float64{1, 2, 3}},
		},
	}
	series := []model.Series{{Metric: "new"}, {Metric: "none"}, {Metric: "old"}, {Metric: "finer"}, {Metric: "coarser"}}
	got := make([]string, len(series))
	err := layered.Fetch(t.Context(), series, model.Window{}, func(i int, rows model.Rows) { got[i] += fmt.Sprint(rows.Values) })
	if want := "[[1 2]  [7] [2 5 NaN 9] [2 2 3 9]] <nil>"; fmt.Sprint(got, err) != want {
		t.Errorf("got %v, %v; want %s", got, err, want)
	}
}
