package web

import (
	"cmp"
	"net/http"
	"regexp"
	"slices"
	"strings"

	"github.com/ganglion/ganglion/web/chart"
	"github.com/ganglion/ganglion/web/endpoint"
	"github.com/ganglion/ganglion/web/graph"
	"github.com/ganglion/ganglion/web/memory"
	"github.com/ganglion/ganglion/web/param"
	"github.com/ganglion/ganglion/web/rank"
)

const (
	defaultPoints  = 400
	maxBatch       = 200
	maxBatchPoints = 200_000 // over all of a batch's graphs
	// fewPoints is so few rows that one hanging over the end of the window would show.
	fewPoints = 100
)

// readRows reads a request's window, and how many rows it wants of it.
func readRows(c *endpoint.Call, usual int) (param.Window, int) {
	window, points := c.Window(), c.Query.Int("points", usual, 1, graph.MaxPoints)
	window.Exact = points < fewPoints
	return window, points
}

func (s *Server) graph(c *endpoint.Call) (any, error) {
	format, size := c.Query.Choice("format", "json", "csv", "png", "svg"), chart.ReadSize(c.Query, 400, 100)
	points := defaultPoints
	if format == "png" || format == "svg" {
		points = size.Width
	}
	window, points := readRows(c, points)
	g, err := s.readGraph(c, c.Query, window, points)
	if err != nil {
		return nil, err
	}
	if format == "json" {
		return endpoint.JSON(g.AppendJSON(g.Buffer(14, 5))), nil
	}
	if g.PeaksAsSeries(); format == "csv" {
		return csvOf(g)
	}
	return s.draw(c, g, size, format)
}

func (s *Server) readGraph(c *endpoint.Call, q *param.Reader, window param.Window, points int) (*graph.Graph, error) {
	request := graph.ParseRequest(q)
	if err := q.Err(); err != nil {
		return nil, err
	}
	g, err := s.graphs.Graph(c.Context(), c.Grid, request, window, points)
	if err == nil && len(g.Series) == 0 {
		err = s.graphs.Misspelt(c.Context(), c.Grid, request)
	}
	if err == nil {
		g.Naturalize()
	}
	return g, err
}

// draw makes an image of a graph, with the events that concern it.
func (s *Server) draw(c *endpoint.Call, g *graph.Graph, options chart.Options, format string) (endpoint.Raw, error) {
	if err := memory.Reserve(c.Context(), options.Bytes()); err != nil {
		return endpoint.Raw{}, err
	}
	if c.Query.Text("event") != "hide" {
		options.Marks = append(options.Marks, s.marks(c, g)...)
	}
	if format == "svg" {
		body, err := s.painter.SVG(g, options)
		return endpoint.Raw{Type: "image/svg+xml", Body: body}, err
	}
	body, err := s.painter.PNG(g, options)
	return endpoint.Raw{Type: "image/png", Body: body}, err
}

var notInFilenames = regexp.MustCompile(`[^A-Za-z0-9._-]+`)

func csvOf(g *graph.Graph) (endpoint.Raw, error) {
	headings := make([]string, len(g.Series))
	for i, series := range g.Series {
		headings[i] = series.Label
		if units := cmp.Or(series.Units, g.Units); units != "" {
			headings[i] += " (" + units + ")"
		}
	}
	table, err := g.CSV(headings, "")
	name := strings.Trim(notInFilenames.ReplaceAllString(g.Subtitle+"-"+g.Title, "_"), "._-")
	return endpoint.Raw{Type: "text/csv; charset=utf-8", Body: table, Filename: cmp.Or(name[:min(len(name), 100)], "graph") + ".csv"}, err
}

// graphBatch answers for each cluster and host with each report and metric. A
// report that cannot be used costs only its own graph.
func (s *Server) graphBatch(c *endpoint.Call) (any, error) {
	orOne := func(name string) []string {
		if list := c.Query.List(name); len(list) > 0 {
			return list
		}
		return []string{""}
	}
	clusters, hosts, reports, metrics := orOne("c"), orOne("h"), c.Query.List("g"), c.Query.List("m")
	count := len(clusters) * len(hosts) * (len(reports) + len(metrics))
	if count == 0 || count > maxBatch {
		return nil, param.Bad("m", "c, h, g and m must make from 1 to %d graphs, not %d", maxBatch, count)
	}
	window, points := readRows(c, defaultPoints)
	points = min(points, maxBatchPoints/count)
	var graphs []*graph.Graph
	for _, cluster := range clusters {
		for _, host := range hosts {
			for i, name := range slices.Concat(reports, metrics) {
				q := param.Parse(c.Query.Encode("ts", "peaks"))
				q.Set("c", cluster)
				q.Set("h", host)
				if q.Set("m", name); i < len(reports) {
					q.Set("m")
					q.Set("g", name)
				}
				g, err := s.readBatched(c, q, window, points)
				if err != nil {
					return nil, err
				}
				graphs = append(graphs, g)
			}
		}
	}
	body := graph.AppendList([]byte(`{"graphs":`), graphs, func(out []byte, g *graph.Graph) []byte { return g.AppendJSON(out) })
	return endpoint.JSON(append(body, '}')), nil
}

func (s *Server) readBatched(c *endpoint.Call, q *param.Reader, window param.Window, points int) (*graph.Graph, error) {
	if err := c.Query.Err(); err != nil {
		return nil, err
	}
	g, err := s.readGraph(c, q, window, points)
	if err != nil && slices.Contains([]int{http.StatusNotFound, http.StatusConflict}, param.Explain(err).Status) {
		return graph.Blank(cmp.Or(q.Text("g"), q.Text("m")), window, err.Error()), nil
	}
	return g, err
}

func (s *Server) reports(*endpoint.Call) (any, error) {
	reports, broken := s.graphs.Reports.List()
	return map[string]any{"reports": reports, "broken": orEmpty(broken)}, nil
}

func (s *Server) changes(c *endpoint.Call) (any, error) {
	question := rank.Question{
		Cluster: c.Query.Text("c"), Host: c.Query.Text("h"), Metrics: c.Query.List("m"), Suspects: c.Query.Hosts("hreg").Among(c.Grid),
		Window: c.Window(), Now: c.Now.Unix(), Limit: c.Query.Int("limit", 30, 1, 200),
	}
	if err := c.Query.Err(); err != nil {
		return nil, err
	}
	return rank.Changes(c.Context(), s.options.History, c.Grid, question)
}
