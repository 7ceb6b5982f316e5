package saved

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/url"
	"slices"

	"github.com/ganglion/ganglion/internal/model"
	"github.com/ganglion/ganglion/web/graph"
	"github.com/ganglion/ganglion/web/jsonfile"
	"github.com/ganglion/ganglion/web/param"
)

// maxPanels bounds the graphs that one pattern item expands to.
const maxPanels = 500

// Panel is one graph of a view.
type Panel struct {
	Item  int    `json:"item"`
	Title string `json:"title"`
	Query string `json:"query"`
	Size  string `json:"size,omitempty"`
	Error string `json:"error,omitempty"`
}

// itemKeys pairs the parameters of a graph with the keys of an item that hold them.
var itemKeys = [][2]string{
	{"m", "metric"}, {"g", "graph"}, {"title", "title"}, {"vl", "vertical_label"},
	{"x", "upper_limit"}, {"n", "lower_limit"}, {"warn", "warning"}, {"crit", "critical"},
	{"gtype", "graph_type"}, {"glegend", "glegend"}, {"sortit", "sortit"}, {"lgnd_xh", "exclude_host_from_legend_label"},
	// Stock has no keys for these, and ignores ours.
	{"ts", "timeshift"}, {"hl", "host_list"}, {"scale", "scale"}, {"show_total", "show_total"}, {"gs", "graph_scale"},
	{"expr", "expression"},
}

var patternKeys = [][2]string{{"hreg", "host_regex"}, {"mreg", "metric_regex"}}

// NewItem returns the item that stores the graph of the given parameters.
func (v *Views) NewItem(ctx context.Context, q *param.Reader) (jsonfile.Object, error) {
	request := graph.ParseRequest(q)
	if err := q.Err(); err != nil {
		return nil, err
	}
	if request.Item != "" {
		return v.Item(ctx, request.View, request.Item)
	}
	if request.Aggregate == nil && request.Report != "" {
		q.Set("g", request.Report)
		q.Set("m")
	}
	item := jsonfile.Object{}
	set := func(key, value string) {
		if value != "" {
			item[key] = value
		}
	}
	for _, pair := range itemKeys {
		set(pair[1], q.Text(pair[0]))
	}
	if request.Aggregate == nil {
		set("cluster", request.Cluster)
		set("hostname", request.Host)
		return item, nil
	}
	set("aggregate_graph", "true")
	set("host_cluster", request.Cluster) // stock's "cluster" does not limit an aggregate
	for _, pair := range patternKeys {
		patterns := []any{}
		for _, pattern := range q.List(pair[0]) {
			patterns = append(patterns, jsonfile.Object{"regex": pattern})
		}
		item[pair[1]] = patterns
	}
	return item, nil
}

func (v View) byPattern() bool { return v.Content.Text("view_type") == "regex" }

// Panels returns the view's graphs. An item that cannot be drawn says why.
func (v View) Panels(grid *model.Grid) []Panel {
	panels := []Panel{}
	for number, value := range v.Items() {
		item := jsonfile.AsObject(value)
		queries, err := v.queries(grid, item)
		for _, query := range queries {
			panel := Panel{Item: number, Title: panelTitle(item, query), Query: query.Encode(), Size: item.Text("size")}
			q := param.Parse(panel.Query)
			if graph.ParseRequest(q); q.Err() != nil {
				panel.Query, panel.Error = "", q.Err().Error()
			}
			panels = append(panels, panel)
		}
		if err != nil {
			panels = append(panels, Panel{Item: number, Title: panelTitle(item, nil), Error: err.Error()})
		}
	}
	return panels
}

func panelTitle(item jsonfile.Object, query url.Values) string {
	subject := cmp.Or(item.Text("expression"), item.Text("metric"), item.Text("graph"), query.Get("mreg"), item.Text("item_id"))
	if place := cmp.Or(query.Get("h"), query.Get("hreg"), query.Get("c")); place != "" {
		subject += " on " + place
	}
	return cmp.Or(item.Text("title"), item.Text("alias"), subject)
}

func itemQuery(item jsonfile.Object, cluster, host string) url.Values {
	query := url.Values{}
	set := func(name, value string) {
		if value != "" {
			query.Add(name, value)
		}
	}
	for _, pair := range itemKeys {
		set(pair[0], item.Text(pair[1]))
	}
	for _, pair := range patternKeys {
		for _, pattern := range item.List(pair[1]) {
			set(pair[0], jsonfile.AsObject(pattern).Text("regex"))
		}
	}
	if !slices.Contains([]string{"stack", "percent"}, query.Get("gtype")) {
		query.Del("gtype") // stock draws any other as lines
	}
	set("c", cluster)
	set("h", host)
	return query
}

func (v View) queries(grid *model.Grid, item jsonfile.Object) ([]url.Values, error) {
	host, cluster := item.Text("hostname"), item.Text("cluster")
	switch {
	case item == nil:
		return nil, errors.New("the item must be an object")
	case item.Flag("aggregate_graph"):
		return []url.Values{itemQuery(item, item.Text("host_cluster"), "")}, nil
	case item.Text("item_id") != "":
		return []url.Values{{"vn": {v.Name}, "item_id": {item.Text("item_id")}}}, nil
	case host != "" && v.byPattern():
		return patternQueries(grid, item)
	case host != "":
		if found, _ := FindHost(grid, cluster, host); found != nil {
			cluster = found.Name
		} else if cluster == "" {
			return nil, fmt.Errorf(`no cluster lists the host %q; give the item a "cluster" to see its history`, host)
		}
	}
	return []url.Values{itemQuery(item, cluster, host)}, nil
}

func patternQueries(grid *model.Grid, item jsonfile.Object) (queries []url.Values, err error) {
	pattern, err := param.CompileHosts(item.Text("hostname"))
	if err != nil {
		return nil, err
	}
	pattern = pattern.Among(grid)
	for _, cluster := range grid.Clusters {
		for _, host := range cluster.Hosts {
			if !pattern.Match(host.Name) {
				continue
			}
			if len(queries) == maxPanels {
				return queries, fmt.Errorf("only the first %d hosts are shown; narrow the pattern", maxPanels)
			}
			queries = append(queries, itemQuery(item, cluster.Name, host.Name))
		}
	}
	if len(queries) == 0 {
		return nil, fmt.Errorf("no host matches %q", item.Text("hostname"))
	}
	return queries, nil
}

// FindHost looks for a host in the preferred cluster and then in all. Of a host
// that has moved between clusters, it returns the copy that was heard last.
func FindHost(grid *model.Grid, preferred, name string) (cluster *model.Cluster, host *model.Host) {
	for _, candidate := range grid.Clusters {
		found := candidate.Host(name)
		if found != nil && candidate.Name == preferred {
			return candidate, found
		}
		if found != nil && (host == nil || found.Heard > host.Heard) {
			cluster, host = candidate, found
		}
	}
	return cluster, host
}
