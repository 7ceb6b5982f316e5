package remotequery

import (
	"fmt"
	"io"
	"log/slog"
	"math"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/ganglion/ganglion/internal/export/exporttest"
	"github.com/ganglion/ganglion/internal/export/remote"
	"github.com/ganglion/ganglion/internal/model"
	"github.com/ganglion/ganglion/internal/summary"
)

const soundAnswer = `{"status":"success","data":{"resultType":"matrix","result":[
	{"metric":{"__name__":"ganglia_m","cluster":"c","host":"h"},"values":[[1500,"1"], [ 1515.000 , "2" ],[1515.5,"NaN"],[1530,"-3e2"]]}]}}`

func TestAnswers(t *testing.T) {
	for answer, want := range map[string]string{
		soundAnswer:                            "[2 -300 NaN]",
		soundAnswer[:len(soundAnswer)-3]:       "not a whole one",
		`{"isPartial":true,` + soundAnswer[1:]: "is partial",
		soundAnswer[:len(soundAnswer)-1] + `,"warnings":["store b is down"]}`: "store b is down",
		"<html>a login page": "not a whole one",
		`{"status":"error"}`: "not a whole one",
	} {
		store := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if r.URL.String() == "/prefix/api/v1/query?tenant=1" {
				_, _ = io.WriteString(w, answer)
			}
		}))
		client, _ := remote.NewClient(store.URL+"/prefix/api/v1/?tenant=1", remote.Access{})
		h := Open(client, Options{Grid: func() *model.Grid { return &model.Grid{} }, FoldHostCase: true, Log: slog.New(slog.DiscardHandler)})
		_ = h.Close()
		var got []float64
		err := h.Fetch(t.Context(), []model.Series{{Cluster: "c", Host: "H", Metric: "m"}}, model.Window{Start: 1500, End: 1545, Step: 1},
			func(_ int, rows model.Rows) { got = rows.Values })
		if outcome := fmt.Sprint(got, err); !strings.Contains(outcome, want) || (err != nil) != (len(h.Troubles()) == 1) {
			t.Errorf("%q gave %s, troubles %v", answer, outcome, h.Troubles())
		}
		store.Close()
	}
}

func TestManySeriesMakeFewShortQueries(t *testing.T) {
	hosts := exporttest.Hosts(2000, 0)
	grid := &model.Grid{Clusters: []*model.Cluster{{Name: "c", Hosts: hosts}}}
	for _, shape := range []struct{ hosts, metrics, queries int }{{2000, 1, 1}, {500, 1, 6}, {1, 50, 1}, {1, 5000, 70}, {40, 200, 3}} {
		var wanted []model.Series
		for _, host := range hosts[:shape.hosts] {
			for i := range shape.metrics {
				wanted = append(wanted, model.Series{Cluster: "c", Host: host.Name, Metric: fmt.Sprint("disk.io.", i)})
			}
		}
		chosen, covered := selections(grid, wanted), 0
		for _, s := range chosen {
			covered += len(s.hosts) * len(s.metrics)
			for _, query := range append(s.averages(0, 3600, 120, 15), s.samples(0, 3600)) {
				if size := len(query.Get("query")); size > 16<<10 {
					t.Errorf("%v: a query of %d bytes", shape, size)
				}
			}
		}
		if len(chosen) > shape.queries || covered != len(wanted) {
			t.Errorf("%v: %d queries cover %d series", shape, len(chosen), covered)
		}
	}
}

func TestTheGridTotalIsWholeOrUnknown(t *testing.T) {
	unknown := math.NaN()
	sum := summary.Rows{Step: 300}
	sum.Add([]float64{1, 1, 1, 1, 1, 1, 1, 1}, 0)
	sum.Add([]float64{unknown, 10, unknown, unknown, unknown, unknown, unknown, unknown}, 9000) // joins, and then goes
	sum.Add([]float64{100, 100, 100, 100, 100, 100, 100, unknown}, 0)                           // awaits its poll
	if got := fmt.Sprint(sum.Sums()); got != "[101 111 NaN NaN NaN 101 101 NaN]" {
		t.Errorf("the total is %s", got)
	}
}

func TestASendersLabelsAreToldFromTheStores(t *testing.T) {
	const place = `"cluster":"c","host":"h","replica":"a"`
	series := []string{
		`{"__name__":"ganglia_m",` + place + `}`,
		`{"__name__":"ganglia_m","device":"sda",` + place + `}`,
		`{"__name__":"node_load1","job":"node",` + place + `}`,
		`{"__name__":"somebody_elses",` + place + `}`,
	}
	store := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch r.FormValue("match[]") {
		case "ganglion_summary_step_seconds":
			fmt.Fprint(w, `{"data":[{"__name__":"ganglion_summary_step_seconds","grid":"g","cluster":"c","authority":"u","replica":"a"}]}`)
		case "":
			var results []string
			for i, labels := range series {
				results = append(results, fmt.Sprintf(`{"metric":%s,"values":[[1500,"%d"],[1515,"%[2]d"]]}`, labels, i))
			}
			fmt.Fprintf(w, `{"data":{"result":[%s]}}`, strings.Join(results, ","))
		default:
			fmt.Fprintf(w, `{"data":[%s]}`, strings.Join(series, ","))
		}
	}))
	defer store.Close()
	client, _ := remote.NewClient(store.URL, remote.Access{})
	h := Open(client, Options{Grid: func() *model.Grid { return &model.Grid{} }, Log: slog.New(slog.DiscardHandler)})
	_ = h.Close()

	metrics, err := h.Stored(t.Context(), "c", "h")
	if got := fmt.Sprint(metrics); got != "[m m;device=sda node_load1;job=node]" || err != nil {
		t.Fatal(got, err)
	}
	for i, metric := range metrics {
		var got []float64
		err := h.Fetch(t.Context(), []model.Series{{Cluster: "c", Host: "h", Metric: metric}}, model.Window{Start: 1500, End: 1515, Step: 1},
			func(_ int, rows model.Rows) { got = rows.Values })
		if len(got) != 1 || got[0] != float64(i) || err != nil {
			t.Errorf("%s is %v, %v", metric, got, err)
		}
	}
}
