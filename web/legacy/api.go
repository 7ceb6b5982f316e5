package legacy

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/ganglion/ganglion/internal/health/state"
	"github.com/ganglion/ganglion/internal/model"
	"github.com/ganglion/ganglion/web/endpoint"
	"github.com/ganglion/ganglion/web/graph"
	"github.com/ganglion/ganglion/web/param"
)

func ok(message any) map[string]any { return map[string]any{"status": "ok", "message": message} }

// enveloped reads posted forms too, and words errors as api/ does. What is
// missing or exists already is a 200 there, and scripts rely on that.
func (f *Frontend) enveloped(answer endpoint.Func) endpoint.Func {
	return func(c *endpoint.Call) (any, error) {
		c.ReadForm()
		result, err := answer(c)
		if err = cmp.Or(c.TakeFault(), err); err == nil {
			return result, nil
		}
		refusal := f.Run.Explain(c.Reply, c.Request, err)
		body, err := json.Marshal(map[string]any{"status": "error", "message": refusal.Message})
		raw := endpoint.JSON(body)
		if refusal.Status != http.StatusNotFound && refusal.Status != http.StatusConflict {
			raw.Status = refusal.Status
		}
		return raw, err
	}
}

// member is a host with its cluster.
type member struct {
	cluster *model.Cluster
	*model.Host
}

// findHost returns the host of the given name in any letter case, or with partial
// set, failing that, the first whose name holds it. Of a host that has moved
// between clusters, it is the copy that was heard last.
func findHost(grid *model.Grid, name string, partial bool) (found member, ok bool) {
	var fallback member
	for _, cluster := range grid.Clusters {
		for _, host := range cluster.Hosts {
			if strings.EqualFold(host.Name, name) && (found.Host == nil || host.Heard > found.Heard) {
				found = member{cluster, host}
			}
			if partial && fallback.Host == nil && strings.Contains(host.Name, name) {
				fallback = member{cluster, host}
			}
		}
	}
	found = cmp.Or(found, fallback)
	return found, found.Host != nil
}

// metric also offers what stock's frontend makes up from the host's attributes.
func (m member) metric(name string) (model.Metric, bool) {
	if metric, ok := m.Metric(name); ok {
		return metric, true
	}
	value, ok := map[string]string{
		"ip_address": m.IP, "location": m.Location,
		"gmond_started": fmt.Sprint(m.Started), "last_reported_timestamp": fmt.Sprint(m.Reported),
		"last_reported_uptime_in_sec": fmt.Sprint(m.silence()),
	}[name]
	return model.Metric{Descriptor: &model.Descriptor{Name: name}, Value: value}, ok
}

// silence is how long the host had not been heard at the last poll.
func (m member) silence() int64 { return model.Age(m.Heard, m.cluster.Polled) }

func metricValue(c *endpoint.Call) (any, error) {
	name := c.Query.Required("metric_name")
	host, found := findHost(c.Grid, c.Query.Required("host"), false)
	if !found {
		return nil, param.NotFound("host", "%s - %s", name, noSuchHost)
	}
	metric, found := host.metric(name)
	if !found {
		return nil, param.NotFound("metric_name", "%s - %s", name, noSuchMetric)
	}
	condition, _ := state.Of(host.cluster, host.Host)
	if metric.Stale {
		return nil, param.NotFound("metric_name", "%s - its sender stopped at %s", name, time.Unix(metric.Updated, 0).UTC().Format(time.RFC3339))
	}
	return ok(map[string]any{"metric_value": metric.Value, "units": metric.Units, "host_state": condition}), nil
}

func clustersOfHost(c *endpoint.Call) (any, error) {
	name := c.Query.Required("hostname")
	var clusters []string
	for _, cluster := range c.Grid.Clusters {
		if cluster.Host(name) != nil {
			clusters = append(clusters, cluster.Name)
		}
	}
	if clusters == nil {
		return nil, param.NotFound("hostname", "Cluster not found")
	}
	return ok(clusters), nil
}

func (f *Frontend) autocomplete(c *endpoint.Call) (any, error) {
	const most = 31
	names := map[string]bool{}
	err := (&graph.Aggregate{}).Walk(c.Context(), c.Grid, "", func(_ graph.HostName, metrics []*model.Descriptor) bool {
		for _, metric := range metrics {
			names[metric.Name] = true
		}
		return true
	})
	reports, _ := f.Graphs.Reports.List()
	for _, report := range reports {
		names[report.Name] = true
	}
	term, choices := strings.ToLower(c.Query.Text("term")), []any{}
	for _, name := range slices.Sorted(maps.Keys(names)) {
		if len(choices) < most && strings.Contains(strings.ToLower(name), term) {
			choices = append(choices, map[string]string{"value": url.PathEscape(name), "label": name, "id": name})
		}
	}
	return ok(choices), err
}

func (f *Frontend) hosts(c *endpoint.Call) (any, error) {
	if c.Query.Required("action"); c.Query.Choice("action", "list", "get") == "get" {
		return f.hostGraphs(c)
	}
	stored, err := f.Graphs.History.Stored(c.Context(), "", "")
	clusters, hosts := map[string][]string{}, map[string]map[string][]string{}
	for _, cluster := range stored {
		names, err := f.Graphs.History.Stored(c.Context(), cluster, "")
		if err != nil {
			return nil, err
		}
		for _, host := range names {
			clusters[cluster] = append(clusters[cluster], host)
			hosts[host] = map[string][]string{"clusters": append(hosts[host]["clusters"], cluster)}
		}
	}
	return ok(map[string]any{"clusters": clusters, "hosts": hosts}), err
}

func (f *Frontend) hostGraphs(c *endpoint.Call) (any, error) {
	cluster, host := c.Query.Required("c"), c.Query.Required("h")
	if err := c.Query.Err(); err != nil {
		return nil, err
	}
	describe := func(kind, name, size string) any {
		link := func(script, size string) (map[string]any, string) {
			params := map[string]string{"c": cluster, "h": host, "r": cmp.Or(c.Query.Text("r"), "hour"), "z": size, kind: name}
			query := url.Values{}
			for key, value := range params {
				query.Set(key, value)
			}
			return map[string]any{"script": script, "params": params}, script + "?" + query.Encode()
		}
		image, address := link("graph.php", size)
		page, _ := link("graph_all_periods.php", "large")
		return map[string]any{"title": name, "graph_image": image, "graph_page": page, "graph_url": address}
	}
	graphs := []any{}
	for _, report := range f.Pages.Reports(cluster, host) {
		graphs = append(graphs, describe("g", report, "medium"))
	}
	metrics, err := f.Graphs.History.Stored(c.Context(), cluster, host)
	for _, metric := range metrics {
		graphs = append(graphs, describe("m", metric, "default"))
	}
	return ok(map[string]any{"graph": graphs}), err
}

// rundeck lists the hosts as YAML. Values are quoted, since they come from the network.
func rundeck(c *endpoint.Call) (any, error) {
	var list []byte
	for _, host := range matchingHosts(c, param.Hosts{}) {
		text := func(name string) string {
			metric, _ := host.Metric(name)
			return metric.Value
		}
		if text("os_name") != "" {
			list = fmt.Appendf(list, "%[1]q:\n  description: Rundeck node\n  hostname: %[1]q\n  nodename: %[1]q\n  osArch: %q\n"+
				"  osFamily: unix\n  osName: %q\n  osVersion: %q\n  tags: ''\n  username: root\n",
				host.Name, text("machine_type"), text("os_name"), text("os_release"))
		}
	}
	return endpoint.Raw{Type: "text/plain; charset=utf-8", Body: list}, nil
}

// matchingHosts returns each host that matches once, as findHost would.
func matchingHosts(c *endpoint.Call, patterns param.Hosts) (hosts []member) {
	places := map[string]int{}
	for _, cluster := range c.Grid.Clusters {
		for _, host := range cluster.Hosts {
			if c.Context().Err() != nil {
				c.Query.Fail("hreg", "matching takes too long; simplify the pattern")
				return nil
			}
			if at, seen := places[host.Name]; seen && host.Heard > hosts[at].Heard {
				hosts[at] = member{cluster, host}
			} else if !seen && patterns.Match(host.Name) {
				places[host.Name], hosts = len(hosts), append(hosts, member{cluster, host})
			}
		}
	}
	return hosts
}
