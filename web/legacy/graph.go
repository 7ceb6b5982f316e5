package legacy

import (
	"cmp"
	"math"
	"net/http"
	"slices"
	"strconv"

	"github.com/ganglion/ganglion/web/chart"
	"github.com/ganglion/ganglion/web/endpoint"
	"github.com/ganglion/ganglion/web/graph"
	"github.com/ganglion/ganglion/web/param"
)

// exportRows is about how many rows rrdtool exports when it is not told.
const exportRows = 400

var plotSizes = map[string][2]int{
	"small": {200, 65}, "medium": {300, 95}, "default": {400, 100}, "large": {480, 150},
	"xlarge": {650, 300}, "xxlarge": {1150, 700}, "mobile": {220, 95},
}

// window reads stock's time parameters, in which an unknown range means an hour.
func window(c *endpoint.Call) param.Window {
	q := c.Query
	if q.Text("r") == "job" && q.Text("cs") == "" {
		q.Set("cs", q.Text("jr"))
	}
	if _, ok := param.ParseRange(q.Text("r")); !ok {
		q.Set("r")
	}
	return q.Window("cs", "ce", c.Now)
}

func imageOptions(q *param.Reader, size string) chart.Options {
	plot := cmp.Or(plotSizes[q.Text("z")], plotSizes[size])
	options := chart.ReadSize(q, plot[0], plot[1])
	if background, ok := graph.ParseRGB(q.Text("l")); ok {
		options.Tint = background.Opaque()
	}
	return options
}

// request reads a graph as stock does. Its pages add their own parameters to
// graph URLs, so those that do not belong to the kind of graph are dropped.
func request(q *param.Reader) graph.Request {
	if q.Has("aggregate") {
		q.Set("c")
		q.Set("h")
	} else {
		q.Set("hreg")
		q.Set("mreg")
		q.Set("hl")
		q.Set("c", cmp.Or(q.Text("c"), q.Text("G")))
	}
	dropNonsense(q)
	if q.Text("g") == "" && q.Text("m") == "" && !q.Has("aggregate") {
		q.Set("m", "load_one")
	}
	return graph.ParseRequest(q)
}

func (f *Frontend) graph(c *endpoint.Call) (any, error) {
	for _, format := range []string{"live", "json", "flot", "csv", "graphlot"} {
		if c.Query.Has(format) {
			return f.export(c, format)
		}
	}
	q := c.Query
	options, format, trend := imageOptions(q, "default"), q.Choice("image_format", "png", "svg"), q.Flag("trend")
	if trend {
		q.Set("cs", strconv.Itoa(-q.Int("trendhistory", 6, 1, 120))+"months")
		q.Set("ce", "+"+strconv.Itoa(q.Int("trendrange", 6, 0, 120))+"months")
	}
	asked, span := request(q), window(c)
	if err := q.Err(); err != nil {
		return nil, err
	}
	g, err := f.Graphs.Graph(c.Context(), c.Grid, asked, span, options.Width)
	if err != nil {
		return f.drawFault(c, err, span, options, format)
	}
	if asked.Aggregate == nil && asked.Report == "" && q.Text("title") == "" {
		g.Title = cmp.Or(q.Text("ti"), g.Title)
	}
	if q.Text("su") != "" { // one of a cluster page's many graphs of the same metric
		g.Title, g.Subtitle = g.Subtitle, g.Title
	}
	if trend && len(g.Series) > 0 {
		g.Series = append(g.Series, trendOf(g.Series[0]))
	}
	if job := q.Time("js", c.Now, 0); job != 0 && q.Text("jr") != "" {
		options.Marks = []chart.Mark{{Start: job, Label: "Job started", Color: graph.RGB(0x5f6b7a).Opaque()}}
	}
	g.Naturalize()
	return f.Draw(c, g, options, format)
}

// drawFault puts the reason for a missing report or unreadable history where the page shows the image.
func (f *Frontend) drawFault(c *endpoint.Call, err error, span param.Window, options chart.Options, format string) (any, error) {
	refusal := param.Explain(err)
	if !slices.Contains([]int{http.StatusNotFound, http.StatusConflict, http.StatusServiceUnavailable}, refusal.Status) {
		return nil, err
	}
	image, err := f.Draw(c, graph.Blank("No graph", span, refusal.Message), options, format)
	image.Status = refusal.Status
	return image, err
}

// trendOf fits a straight line to a series, by least squares, and carries it on.
func trendOf(series graph.Series) graph.Series {
	rows := make([]float64, len(series.Values))
	for i, value := range series.Values {
		if rows[i] = float64(i); !graph.Known(value) {
			rows[i] = math.NaN()
		}
	}
	meanRow, meanValue := graph.Mean(rows), graph.Mean(series.Values)
	var covariance, variance float64
	for i, row := range rows {
		if graph.Known(row) {
			covariance += (row - meanRow) * (series.Values[i] - meanValue)
			variance += (row - meanRow) * (row - meanRow)
		}
	}
	for i := range rows {
		rows[i] = meanValue + covariance/variance*(float64(i)-meanRow)
	}
	return graph.Series{Label: "Trend", Style: graph.Line, Previous: true, Color: graph.Color{Light: 0xd55e00}, Values: rows}
}

// stacked draws one metric of a cluster's hosts on top of each other.
func (f *Frontend) stacked(c *endpoint.Call) (any, error) {
	q := c.Query
	q.Required("c")
	q.Required("m")
	q.Hosts("host_regex")
	q.Set("hreg", cmp.Or(q.Text("host_regex"), "."))
	q.Set("mreg")
	q.Set("gtype", "stack")
	q.Set("show_total", "1")
	asked, span, options := graph.ParseRequest(q), window(c), chart.ReadSize(q, 700, 300)
	if err := q.Err(); err != nil {
		return nil, err
	}
	g, err := f.Graphs.Graph(c.Context(), c.Grid, asked, span, options.Width)
	if err != nil {
		return nil, err
	}
	g.Naturalize()
	return f.Draw(c, g, options, "png")
}
