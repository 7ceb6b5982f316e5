package graph

import (
	"math"
	"slices"
	"strings"

	"github.com/ganglion/ganglion/web/param"
)

// Request is a graph as a URL describes it, in the parameters of stock's graph.php.
type Request struct {
	Cluster, Host  string
	Metric, Report string
	View, Item     string
	Aggregate      *Aggregate  // nil for the other kinds
	Expression     *Expression // likewise
	Previous       bool
	Peaks          bool
	Query          string // the parameters that were read
	// AsStored keeps lines in their senders' units even where those differ, as stock's exports do.
	AsStored bool

	look       Look     // overrides the definition's
	hide, only []string // labels of series
}

// Aggregate chooses many hosts' metrics for one graph.
type Aggregate struct {
	Hosts   param.Hosts
	Metrics param.Patterns
	// Listed hosts stand in for the patterns; their metrics are plain Names.
	Listed []HostName
	Names  []string

	kind             string
	scale, width     float64
	total, hideHosts bool
	patternOrder     bool
	since            int64 // hosts that retired earlier are left out
}

// HostName identifies a host in the grid.
type HostName struct {
	Cluster string `json:"cluster"`
	Host    string `json:"host"`
}

// ParseRequest reads a graph's parameters. Faults are left in the reader.
func ParseRequest(q *param.Reader) Request {
	r := Request{
		Cluster: q.Text("c"), Host: q.Text("h"), Metric: q.Text("m"), Report: q.Text("g"),
		Previous: q.Flag("ts"), Peaks: q.Flag("peaks"), hide: q.List("hide"), only: q.List("only"),
		Query: q.Encode("c", "h", "m", "g", "hreg", "mreg", "hl", "expr", "vn", "item_id", "gtype", "ts", "title", "vl",
			"x", "n", "warn", "crit", "scale", "show_total", "gs", "glegend", "lgnd_xh", "sortit", "lw"),
		look: Look{
			Title: q.Text("title"), Units: strings.TrimSpace(q.Text("vl")),
			Min: q.Number("n"), Max: q.Number("x"), Warn: q.Number("warn"), Crit: q.Number("crit"),
			Log: q.Text("gs") == "log", HideLegend: q.Text("glegend") == "hide",
		},
	}
	if r.Report == "" && strings.HasSuffix(r.Metric, "_report") {
		r.Report = r.Metric
	}
	switch {
	case q.Text("item_id") != "":
		r.View, r.Item = q.Required("vn"), q.Text("item_id")
	case strings.TrimSpace(q.Text("expr")) != "":
		r.Expression = parseExpression(q)
	case len(q.List("hreg")) > 0 || len(q.List("mreg")) > 0 || q.Text("hl") != "":
		r.Aggregate = parseAggregate(q)
	case r.Host != "" && r.Cluster == "":
		q.Fail("c", "name the cluster that the host is in")
	case r.Metric == "" && r.Report == "":
		q.Fail("m", "name a metric, a report (g), an aggregate (hreg and mreg) or an expression (expr)")
	}
	return r
}

func parseAggregate(q *param.Reader) *Aggregate {
	a := &Aggregate{
		kind:  q.Choice("gtype", "line", "stack", "percent"),
		width: float64(q.Int("lw", 0, 0, 5)),
		total: q.Flag("show_total"), hideHosts: q.Flag("lgnd_xh"),
		patternOrder: q.Text("sortit") != "" && !q.Flag("sortit"),
	}
	if scale := q.Number("scale"); !math.IsNaN(scale) {
		a.scale = scale
	}
	if q.Text("hl") == "" {
		a.Hosts, a.Metrics = q.Hosts("hreg"), q.Patterns("mreg")
	} else {
		a.Listed, a.Names = parseHostList(q), q.List("mreg")
		for i, name := range a.Names {
			a.Names[i] = strings.Trim(name, "^$") // as stock does, whose links have them
		}
	}
	if len(q.List("mreg")) == 0 {
		if q.Text("m") == "" {
			q.Fail("mreg", "say which metrics to draw")
		}
		a.Names = []string{q.Text("m")}
	}
	return a
}

func parseHostList(q *param.Reader) (hosts []HostName) {
	for entry := range strings.SplitSeq(strings.Trim(q.Text("hl"), ","), ",") {
		host, cluster, _ := strings.Cut(entry, "|")
		if host == "" || cluster == "" {
			q.Fail("hl", "write %.40q as host|cluster", entry)
		}
		hosts = append(hosts, HostName{cluster, host})
	}
	return hosts
}

// shown leaves out the series that the request hides, unless that would be all.
func (r Request) shown(all []Series) []Series {
	kept := slices.DeleteFunc(slices.Clone(all), func(s Series) bool {
		return slices.Contains(r.hide, s.Label) || len(r.only) > 0 && !slices.Contains(r.only, s.Label)
	})
	if len(kept) == 0 {
		return all
	}
	return kept
}

// override returns the look with whatever the request sets.
func (r Request) override(look Look) Look {
	if r.look.Title != "" {
		look.Title = r.look.Title
	}
	if r.look.Units != "" {
		look.Units = r.look.Units
	}
	for level, chosen := range map[*float64]float64{&look.Min: r.look.Min, &look.Max: r.look.Max, &look.Warn: r.look.Warn, &look.Crit: r.look.Crit} {
		if !math.IsNaN(chosen) {
			*level = chosen
		}
	}
	look.Log, look.HideLegend = look.Log || r.look.Log, look.HideLegend || r.look.HideLegend
	return look
}
