package legacy

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/ganglion/ganglion/web/endpoint"
	"github.com/ganglion/ganglion/web/graph"
	"github.com/ganglion/ganglion/web/param"
)

// codedNames are the ds_name of each series in the reports that stock writes in PHP.
var codedNames = map[string]map[string]string{
	"cpu_report": {
		"User": "cpu_user", "Guest": "cpu_guest", "Nice": "cpu_nice", "G.Nice": "cpu_gnice", "System": "cpu_system",
		"Wait": "cpu_wio", "Steal": "cpu_steal", "Sintr": "cpu_sintr", "Idle": "cpu_idle",
	},
	"mem_report": {
		"Use": "bmem_used", "Share": "bmem_shared", "Cache": "bmem_cached", "Slab": "bmem_slab", "Buffer": "bmem_buffers",
		"Free": "bmem_free", "Swap": "bmem_swapped", "Total": "bmem_total",
	},
	"disk_report": {"Used": "gdisk_used", "Avail": "gdisk_free", "Total": "gdisk_total"},
}

// export is a graph with the names that scripts know its series by.
type export struct {
	*graph.Graph
	names, legends []string
}

func (f *Frontend) export(c *endpoint.Call, format string) (any, error) {
	q := c.Query
	q.Set("ts")
	asked, span, rows := request(q), window(c), q.Int("maxrows", exportRows, 1, graph.MaxPoints)
	if step := int64(q.Int("step", 0, 1, 1<<30)); step > 0 {
		if q.Text("maxrows") == "" {
			rows = graph.MaxPoints
		}
		rows = int(min(int64(rows), (span.Seconds()+step-1)/step))
	}
	if err := q.Err(); err != nil {
		return nil, err
	}
	asked.AsStored = true
	g, err := f.Graphs.Graph(c.Context(), c.Grid, asked, span, rows)
	if err != nil {
		return nil, err
	}
	if len(g.Series) == 0 {
		return nil, param.NotFound("m", "%s", g.Note)
	}
	e := newExport(g, asked)
	switch format {
	case "csv":
		table, err := g.CSV(e.legends, "NaN")
		return endpoint.Raw{Type: "application/csv", Body: table, Filename: "ganglia-metrics.csv"}, err
	case "flot":
		return endpoint.JSON(e.flot()), nil
	case "graphlot":
		return endpoint.JSON(e.graphlot()), nil
	case "live":
		if len(g.Series) > 1 {
			return endpoint.JSON(append(e.appendPoints([]byte(`[{"datapoints":`), g.Sum(), false), "}]"...)), nil
		}
	}
	return endpoint.Raw{Type: "application/json", Body: e.json(), Filename: "ganglia-metrics.json"}, nil
}

// newExport copies stock's legend text to the letter, since scripts match on it.
func newExport(g *graph.Graph, asked graph.Request) export {
	e, widest := export{Graph: g}, 0
	has := map[string]bool{}
	prefix := "a"
	if g.Percent {
		prefix = "pa"
	} else if g.Scaled {
		prefix = "sa"
	}
	for i := range g.Series {
		series := &g.Series[i]
		if asked.Aggregate != nil {
			series.Label = withCaptures(*series, asked.Aggregate.Metrics)
		}
		widest, has[series.Label] = max(widest, len(series.Label)), true
	}
	single := asked.Aggregate == nil && asked.Item == "" && asked.Report == ""
	for i, series := range g.Series {
		name, legend := prefix+strconv.Itoa(series.Number), fmt.Sprintf("%-*s", widest, series.Label)
		if single {
			name, legend = "sum", series.Label+"   "
		} else if series.Source.Metric == "" {
			name, legend = "total", series.Label
		} else if coded := codedNames[asked.Report][series.Label]; coded != "" && asked.Aggregate == nil {
			name, legend = coded, series.Label+`\g`
			if asked.Report == "cpu_report" {
				name = cpuName(name, has, asked.Host == "")
			}
			if asked.Report == "disk_report" {
				graph.Scale(g.Series[i].Values, 1<<30) // stock takes gmond's GB for GiB
			}
		}
		e.names, e.legends = append(e.names, name), append(e.legends, legend)
	}
	return e
}

// withCaptures names a metric by what a pattern with groups matched in it.
func withCaptures(series graph.Series, patterns param.Patterns) string {
	host, namesMetric := strings.CutSuffix(series.Label, series.Source.Metric)
	for _, pattern := range patterns {
		if captures := pattern.FindStringSubmatch(series.Source.Metric); namesMetric && len(captures) > 1 {
			return host + strings.Join(captures, " ")
		}
	}
	return series.Label
}

func cpuName(name string, has map[string]bool, summary bool) string {
	if name == "cpu_user" && has["Guest"] || name == "cpu_nice" && has["G.Nice"] {
		name = strings.Replace(name, "cpu_", "cpu_guest_", 1)
	}
	if summary {
		return "c" + name
	}
	return name
}

func graphType(series graph.Series) string {
	if series.Style == graph.Line {
		return "line"
	}
	return "stack"
}

func appendValue(out []byte, value float64) []byte {
	if !graph.Known(value) {
		return append(out, `"NaN"`...)
	}
	return strconv.AppendFloat(out, value, 'g', 11, 64)
}

// appendPoints appends [value, seconds] pairs, or for flot [milliseconds, value].
func (e export) appendPoints(out []byte, values []float64, flot bool) []byte {
	row := -1
	return graph.AppendList(out, values, func(out []byte, value float64) []byte {
		row++
		if flot {
			return append(appendValue(append(strconv.AppendInt(append(out, '['), e.End(row)*1000, 10), ','), value), ']')
		}
		return append(strconv.AppendInt(append(appendValue(append(out, '['), value), ','), e.End(row), 10), ']')
	})
}

// eachSeries returns a JSON array with an object for each series.
func (e export) eachSeries(member string, head func(i int) map[string]any, flot bool) []byte {
	i := -1
	return graph.AppendList(e.Buffer(34, 22), e.Series, func(out []byte, series graph.Series) []byte {
		i++
		return append(e.appendPoints(graph.AppendOpen(out, head(i), member), series.Values, flot), '}')
	})
}

func (e export) json() []byte {
	return e.eachSeries("datapoints", func(i int) map[string]any {
		return map[string]any{
			"ds_name": e.names[i], "cluster_name": "", "host_name": "", "metric_name": e.legends[i],
			"graph_type": graphType(e.Series[i]), "color": e.Series[i].Color.Light.String(),
		}
	}, false)
}

func (e export) flot() []byte {
	return e.eachSeries("data", func(i int) map[string]any {
		head := map[string]any{"label": " " + e.legends[i], "color": e.Series[i].Color.Light.String(), "graph_title": e.Title}
		if graphType(e.Series[i]) == "stack" {
			head["stack"] = "1"
		}
		return head
	}, true)
}

// graphlot holds the first series twice.
func (e export) graphlot() []byte {
	head := map[string]any{"name": "stats." + e.legends[0], "step": e.Step, "start": e.End(0), "end": e.End(e.Count - 1)}
	one := append(graph.AppendList(graph.AppendOpen(nil, head, "data"), e.Series[0].Values, appendValue), '}')
	return fmt.Appendf(nil, "[%s,%s]", one, one)
}
