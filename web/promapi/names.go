package promapi

import (
	"maps"
	"net/url"
	"slices"
	"strings"

	"github.com/go-chi/chi/v5"
	common "github.com/prometheus/common/model"

	"github.com/ganglion/ganglion/internal/export"
	"github.com/ganglion/ganglion/internal/export/scrape"
	"github.com/ganglion/ganglion/internal/model"
	"github.com/ganglion/ganglion/web/endpoint"
	"github.com/ganglion/ganglion/web/graph"
)

func (a API) series(c *endpoint.Call) (any, error) {
	match, limit := readMatch(c.Query), readLimit(c.Query)
	if match.Selectors == nil {
		c.Query.Fail("match[]", "it is required")
	}
	if err := c.Query.Err(); err != nil {
		return nil, err
	}
	series, err := a.Engine(c.Context()).Series(c.Context(), match, limit)
	series, warnings := limited(series, limit)
	return endpoint.JSON(append(graph.AppendList(graph.AppendOpen(nil, success(nil, warnings...), "data"), series, appendLabels), '}')), err
}

func (a API) labelNames(c *endpoint.Call) (any, error) {
	match, limit := readMatch(c.Query), readLimit(c.Query)
	if err := c.Query.Err(); err != nil {
		return nil, err
	}
	names, err := a.Engine(c.Context()).LabelNames(c.Context(), match)
	names, warnings := limited(names, limit)
	return success(names, warnings...), err
}

func (a API) labelValues(c *endpoint.Call) (any, error) {
	match, limit := readMatch(c.Query), readLimit(c.Query)
	name, err := url.PathUnescape(chi.URLParam(c.Request, "name"))
	if err != nil {
		c.Query.Fail("name", "%v", err)
	}
	if err := c.Query.Err(); err != nil {
		return nil, err
	}
	values, err := a.Engine(c.Context()).LabelValues(c.Context(), common.UnescapeName(name, common.ValueEncodingEscaping), match)
	values, warnings := limited(values, limit)
	return success(values, warnings...), err
}

type metadata struct {
	Type string `json:"type"`
	Help string `json:"help"`
	Unit string `json:"unit"`
}

// derived are the series that history gives besides those of /metrics.
var derived = []scrape.Family{
	{Name: export.RateName, Type: "gauge", Help: "The rate of a host's counter, per second between its last two readings."},
	{Name: export.SumName, Type: "gauge", Help: "The total of a metric in a cluster; for a counter, of the rates."},
	{Name: export.NumName, Type: "gauge", Help: "The hosts in that total."},
}

// metadata describes what is reported now. Each name gets the first description that it has.
func (a API) metadata(c *endpoint.Call) (any, error) {
	only, described := c.Query.Text("metric"), map[string][]metadata{}
	add := func(family scrape.Family) {
		if described[family.Name] == nil && (only == "" || only == family.Name) {
			described[family.Name] = []metadata{{Type: strings.Replace(family.Type, "untyped", "unknown", 1), Help: family.Help}}
		}
	}
	for _, family := range derived {
		add(family)
	}
	a.Own(c).Each(func(family scrape.Family, _ float64, _ []string) { add(family) })
	seen := map[*model.Descriptor]bool{}
	for _, cluster := range c.Grid.Clusters {
		for _, host := range cluster.Hosts {
			for _, metric := range host.Metrics {
				if !seen[metric.Descriptor] && metric.Numeric() {
					seen[metric.Descriptor] = true
					add(scrape.FamilyOf(metric.Descriptor))
				}
			}
		}
	}
	if limit := c.Query.Int("limit", -1, -1, 1<<30); limit >= 0 && limit < len(described) {
		for _, name := range slices.Sorted(maps.Keys(described))[limit:] {
			delete(described, name)
		}
	}
	return success(described), nil
}
