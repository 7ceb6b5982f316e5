package graph

import (
	"context"
	"encoding/json"
	"math"
	"math/rand/v2"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/ganglion/ganglion/internal/model"
	"github.com/ganglion/ganglion/web/jsonfile"
	"github.com/ganglion/ganglion/web/param"
)

var (
	gap     = math.NaN()
	closely = []cmp.Option{cmpopts.EquateNaNs(), cmpopts.EquateApprox(1e-12, 0)}
)

// fixedRows is a history that has only the given rows, by metric.
type fixedRows struct {
	model.History
	rows map[string]model.Rows
}

func (h fixedRows) Fetch(_ context.Context, series []model.Series, _ model.Window, visit func(int, model.Rows)) error {
	for i, s := range series {
		if rows, ok := h.rows[s.Metric]; ok {
			visit(i, rows)
		}
	}
	return nil
}

func TestSeriesOfDifferentStepsAlign(t *testing.T) {
	history := fixedRows{rows: map[string]model.Rows{
		"fine":    {Start: 600, Step: 15, Values: []float64{1, 2, 3, 4, gap, gap, gap, 8}},
		"coarse":  {Start: 600, Step: 20, Values: []float64{10, 20, gap, 40, 50, 60}},
		"retired": {Start: 600, Step: 600, Values: []float64{gap}},
	}}
	series := []model.Series{{Metric: "fine"}, {Metric: "absent"}, {Metric: "coarse"}, {Metric: "retired"}}
	table, err := Fetch(t.Context(), history, series, param.Window{From: 610, To: 715}, 400)
	want := &Table{Axis: Axis{600, 20, 6}, Bytes: table.Bytes, Values: [][]float64{
		{1.25, 2.5, 3.75, gap, gap, 8}, nil, {10, 20, gap, 40, 50, 60}, {gap, gap, gap, gap, gap, gap},
	}, Counts: make([][]float64, 4)}
	if diff := cmp.Diff(want, table, append(closely, cmpopts.IgnoreUnexported(Table{}))...); diff != "" || err != nil {
		t.Errorf("%v (-want +got):\n%s", err, diff)
	}
}

func TestResampleIsTheMeanOfKnownSeconds(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	for range 2000 {
		start, step, values := random.Int64N(100), 1+random.Int64N(20), make([]float64, random.IntN(20))
		for i := range values {
			values[i] = []float64{random.Float64(), gap}[random.IntN(2)]
		}
		axis := Axis{random.Int64N(100), 1 + random.Int64N(20), random.IntN(20)}
		want := make([]float64, axis.Count)
		for i := range want {
			var seconds []float64
			for second := axis.End(i - 1); second < axis.End(i); second++ {
				if row := int((second - start) / step); second >= start && row < len(values) {
					seconds = append(seconds, values[row])
				}
			}
			want[i] = Mean(seconds)
		}
		if diff := cmp.Diff(want, resample(values, start, step, axis), closely...); diff != "" {
			t.Fatalf("%v from %d by %d onto %v:\n%s", values, start, step, axis, diff)
		}
	}
}

func TestAppendRounded(t *testing.T) {
	for value, want := range map[float64]string{
		0: "0", 1: "1", -0.5: "-0.5", 1000: "1000", 9.99996: "10", 0.00123456: "0.001235", 123456: "1235e2", math.Inf(1): "null", gap: "null",
	} {
		if got := string(AppendRounded(nil, value, 4)); got != want {
			t.Errorf("%v is %s, want %s", value, got, want)
		}
	}
	random := rand.New(rand.NewPCG(5, 6))
	for range 50000 {
		value := random.NormFloat64() * math.Pow10(random.IntN(40)-15)
		var back float64
		if text := AppendRounded(nil, value, 4); json.Unmarshal(text, &back) != nil || math.Abs(back/value-1) > 0.00050001 {
			t.Fatalf("%v is %s", value, text)
		}
	}
	if got := string(appendDetailed(nil, 1<<33+1)); got != "8589934593" {
		t.Errorf("a large count is %s", got)
	}
}

func FuzzReport(f *testing.F) {
	f.Add([]byte(`{"scale": "2", "percent": 1, "series": [{"metric": "a", "type": "percentile", "percentile": 50}, {"metric": "a", "ds": "num"},]}`))
	history := fixedRows{rows: map[string]model.Rows{"a": {Step: 15, Values: []float64{1, gap, 3}}}}
	f.Fuzz(func(t *testing.T, content []byte) {
		value, err := jsonfile.Decode(content)
		if err != nil {
			return
		}
		source := Source{History: history, ViewItem: func(context.Context, string, string) (jsonfile.Object, error) { return jsonfile.AsObject(value), nil }}
		g, err := source.Graph(t.Context(), &model.Grid{}, ParseRequest(param.Parse("vn=v&item_id=1&ts=1")), param.Window{To: 45}, 9)
		if err == nil && !json.Valid(g.AppendJSON(nil)) {
			t.Errorf("the graph is %s", g.AppendJSON(nil))
		}
	})
}
