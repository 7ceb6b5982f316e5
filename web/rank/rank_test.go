package rank

import (
	"context"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/ganglion/ganglion/internal/model"
	"github.com/ganglion/ganglion/web/param"
)

const from, to = 1_800_000_000, 1_800_000_600

// scene is a history in which every series is noisy, and a few do more.
type scene struct {
	model.History
	value func(s model.Series, t int64, noise float64) float64
}

func (h scene) Fetch(_ context.Context, series []model.Series, w model.Window, visit func(int, model.Rows)) error {
	random := rand.New(rand.NewPCG(7, 8))
	for i, s := range series {
		rows := model.Rows{Start: w.Start / 30 * 30, Step: 30}
		for t := rows.Start + 30; t <= w.End; t += 30 {
			rows.Values = append(rows.Values, h.value(s, t, random.NormFloat64()))
		}
		visit(i, rows)
	}
	return nil
}

func changesOf(t *testing.T, hosts int, metrics []string, value func(model.Series, int64, float64) float64, suspects ...string) []Change {
	patterns, _ := param.CompileHosts(suspects...)
	var shared []model.Metric
	for _, name := range metrics {
		shared = append(shared, model.Metric{Descriptor: &model.Descriptor{Name: name, Type: "float", Slope: model.SlopeBoth}})
	}
	cluster := &model.Cluster{Name: "c", Origin: model.Origin{Step: 15}}
	for i := range hosts {
		cluster.Hosts = append(cluster.Hosts, &model.Host{Name: fmt.Sprint("n", i), Metrics: shared})
	}
	answer, err := Changes(t.Context(), scene{value: value}, &model.Grid{Clusters: []*model.Cluster{cluster}},
		Question{Window: param.Window{From: from, To: to}, Now: to, Limit: 30, Suspects: patterns})
	if err != nil {
		t.Fatal(err)
	}
	return answer.Changes
}

func ranking(t *testing.T, hosts int, metrics []string, value func(model.Series, int64, float64) float64, suspects ...string) (lines []string) {
	for _, change := range changesOf(t, hosts, metrics, value, suspects...) {
		lines = append(lines, fmt.Sprintf("%s %s %s +%d", change.Host, change.Metric, change.Kind, change.Similar+change.Metrics))
	}
	return lines
}

func TestOnlyRealMovesAreRankedWhateverTheirUnits(t *testing.T) {
	got := ranking(t, 200, []string{"bytes", "load_one", "index", "cron"}, func(s model.Series, at int64, noise float64) float64 {
		during := at > from
		switch {
		case s.Host == "n1" && at > from+200:
			return math.NaN()
		case s.Host == "n2" && s.Metric == "load_one" && during:
			return 9 + noise/10
		case s.Host == "n3" && s.Metric == "bytes" && during:
			return 2e9 + 1e9*noise
		case s.Host == "n4" && s.Metric == "load_one" && at == from+90:
			return 12
		case s.Host == "n5" && s.Metric == "load_one": // an idle host stirs
			return map[bool]float64{true: 0.01}[during]
		case at >= to: // the last row is not complete
			return math.NaN()
		}
		return map[string]float64{"bytes": 1e10 + 1e9*noise, "load_one": 4 + noise/10, "index": float64(at - from + 2000), "cron": float64(at % 300 / 270 * 50)}[s.Metric]
	})
	if want := []string{"n1 load_one stopped +3", "n2 load_one rose +0", "n4 load_one spiked +0", "n3 bytes fell +0", "n1 index rose +0"}; !slices.Equal(got, want) {
		t.Errorf("got %q", got)
	}
}

func TestPastTheBudgetTheMetricWhoseSumMovedIsFound(t *testing.T) {
	var metrics []string
	for i := range 60 {
		metrics = append(metrics, fmt.Sprint("m", i))
	}
	got := ranking(t, 1000, metrics, func(s model.Series, at int64, noise float64) float64 {
		if s.Metric == "m59" && at > from && (s.IsSummary() || len(s.Host) == 2) {
			return 200 + noise
		}
		return 100 + noise
	})
	if len(got) != 3 || got[2][3:] != "m59 rose +7" {
		t.Errorf("got %q", got)
	}
}

func TestWhatLedUpToADeathComesNext(t *testing.T) {
	got := changesOf(t, 5, []string{"load_one", "mem_free"}, func(s model.Series, at int64, noise float64) float64 {
		const death = to - 120
		switch {
		case s.Host == "n3" && at > death:
			return math.NaN()
		case s.Metric == "load_one":
			return 4 + noise/10
		case s.Host == "n3": // a leak that began well before the window
			return min(100, 1+float64(death-at)/15)
		case at > death:
			return 60
		}
		return 100
	})
	if len(got) < 2 || got[0].Kind != "stopped" || got[1].Host != "n3" || got[1].Metric != "mem_free" || !got[1].LeadUp || got[1].Before != 100 || got[1].During > 5 {
		t.Errorf("got %+v", got)
	}
}

func TestAStepIsReportedAtTheLevelThatItReached(t *testing.T) {
	for _, step := range []int64{from + 100, from + 400, to - 30} {
		got := changesOf(t, 1, []string{"grid.etcd.raft.main.term", "level"}, func(_ model.Series, at int64, _ float64) float64 {
			return map[bool]float64{false: 1, true: 2}[at > step]
		})
		if len(got) != 2 || got[0].Before != 1 || got[0].During != 2 || got[1].During != 2 {
			t.Errorf("got %+v", got)
		}
	}
}

func TestAPulseFromNothingIsASpike(t *testing.T) {
	got := ranking(t, 1, []string{"m"}, func(_ model.Series, at int64, _ float64) float64 { return map[bool]float64{true: 14}[at == from+90] })
	if !slices.Equal(got, []string{"n0 m spiked +0"}) {
		t.Errorf("got %q", got)
	}
}

func TestSuspectsComeFirst(t *testing.T) {
	got := ranking(t, 9, []string{"m"}, func(s model.Series, at int64, _ float64) float64 {
		if at <= from {
			return 100
		}
		return map[bool]float64{true: 160, false: 500}[s.Host == "n7"]
	}, "^n7$")
	if len(got) != 4 || got[0] != "n7 m rose +0" {
		t.Errorf("got %q", got)
	}
}

func TestIdleHostsAreNoOutliersButAHotOneIs(t *testing.T) {
	hosts := make([][]float64, 16)
	for i := range hosts {
		for row := range 120 {
			value := map[bool]float64{true: 62, false: 34}[i < 9] + float64(i%4)
			if i == 6 {
				value += max(float64(row-60), 0) / 3
			}
			hosts[i] = append(hosts[i], value)
		}
	}
	for i, score := range Outliers(hosts, 120) {
		if (score > 3.5) != (i == 6) {
			t.Errorf("host %d scores %v", i, score)
		}
	}
}

func TestOutliers(t *testing.T) {
	hosts := [][]float64{{10, 20, 30}, {11, 19, 31}, {9, 21, 29}, {10, math.NaN(), 30}, {10, 60, 30}, {0, 0, 0}, nil, {10.1, 20, 30}}
	for i, score := range Outliers(hosts, 3) {
		if (score > 3.5) != (i == 4 || i == 5) || math.IsNaN(score) != (i == 6) {
			t.Errorf("host %d scores %v", i, score)
		}
	}
	if scores := Outliers([][]float64{{0}, {0}}, 1); !slices.Equal(scores, []float64{0, 0}) {
		t.Errorf("equal hosts score %v", scores)
	}
}

func TestAHostThatHasJustRunAwayIsAnOutlier(t *testing.T) {
	const rows = 120
	var hosts [][]float64
	for _, level := range []float64{10, 20, 30, 40, 50, 30} {
		hosts = append(hosts, append(slices.Repeat([]float64{level}, rows-1), math.NaN()))
	}
	hosts[5][rows-2] = 150
	for i, score := range Outliers(hosts, rows) {
		if (score > 3.5) != (i == 5) {
			t.Errorf("host %d scores %v", i, score)
		}
	}
}
