package remote

import (
	"fmt"
	"maps"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/ganglion/ganglion/internal/export"
	"github.com/ganglion/ganglion/internal/model"
)

const (
	// These keep a query under VictoriaMetrics's limit of 16 kB.
	maxListBytes  = 2500
	maxQueryBytes = 12_000
	// manyHosts is from where it is cheaper to read a whole cluster than most of it.
	manyHosts = 50
)

// selection is series that one selector matches: some metrics of some hosts of a
// cluster, of a cluster's summary, or with no cluster, of every summary.
type selection struct {
	cluster string
	hosts   []string // labels
	metrics []string
	// allHosts leaves hosts out of the selector.
	allHosts bool
	// ofNamesake reads every summary of the grid that has the cluster's name.
	ofNamesake bool
}

// selections groups series so that few queries cover them.
func selections(grid *model.Grid, wanted []model.Series) (all []selection) {
	type column struct {
		cluster, metric string
		summary         bool
	}
	columns := map[column][]string{}
	for _, s := range wanted {
		key := column{s.Cluster, s.Metric, s.IsSummary()}
		columns[key] = append(columns[key], s.Host)
	}
	merged := map[[2]string]*selection{}
	for key, hosts := range columns {
		slices.Sort(hosts)
		same := [2]string{key.cluster, strings.Join(hosts, "\x00")}
		if merged[same] == nil {
			merged[same] = &selection{cluster: key.cluster, hosts: slices.DeleteFunc(hosts, func(host string) bool { return host == "" })}
		}
		merged[same].metrics = append(merged[same].metrics, key.metric)
	}
	for s := range maps.Values(merged) {
		all = append(all, s.split(grid.Cluster(s.cluster))...)
	}
	return all
}

func (s selection) split(cluster *model.Cluster) (parts []selection) {
	slices.Sort(s.metrics) // The same question is then the same query, for the store's cache.
	allHosts := cluster != nil && len(s.hosts) >= max(manyHosts, len(cluster.Hosts)/2)
	hostLists := [][]string{s.hosts}
	if !allHosts {
		hostLists = pack(s.hosts, maxListBytes, patternSize)
	}
	metricLists := pack(s.metrics, maxListBytes, func(metric string) int {
		if allHosts {
			return maxListBytes / 4 // Each is a large answer already.
		}
		return patternSize(metric) + len(export.Prefix)
	})
	for _, hosts := range hostLists {
		for _, metrics := range metricLists {
			parts = append(parts, selection{cluster: s.cluster, hosts: hosts, metrics: metrics, allHosts: allHosts})
		}
	}
	return parts
}

// pack cuts a list into at least one run, each within the limit or of one item.
func pack(items []string, limit int, size func(string) int) (runs [][]string) {
	start, used := 0, 0
	for i, item := range items {
		if used += size(item); used > limit && i > start {
			runs, start, used = append(runs, items[start:i]), i, size(item)
		}
	}
	return append(runs, items[start:])
}

func patternSize(name string) int { return len(anyOf(name)) }

// anyOf returns a quoted pattern that matches just the given names.
func anyOf(names ...string) string {
	quoted := make([]string, len(names))
	for i, name := range names {
		quoted[i] = regexp.QuoteMeta(name)
	}
	return strconv.Quote(strings.Join(quoted, "|"))
}

// matcher returns a label matcher, with a comma before it.
func matcher(label string, values ...string) string {
	if len(values) == 1 {
		return "," + label + "=" + strconv.Quote(values[0])
	}
	return "," + label + "=~" + anyOf(values...)
}

func selector(names []string, matchers string) string {
	return "{" + matcher("__name__", names...)[1:] + matchers + "}"
}

// names returns the Prometheus names of the selection's series.
func (s selection) names() []string {
	if len(s.hosts) == 0 {
		return []string{sumName, numName}
	}
	names := []string{rateName}
	for _, metric := range s.metrics {
		name, _ := export.AppendName(nil, metric)
		names = append(names, string(name))
	}
	slices.Sort(names)
	return slices.Compact(names)
}

func (s selection) place() (matchers string) {
	if s.ofNamesake {
		return matcher("grid", s.cluster)
	}
	if s.cluster != "" {
		matchers = matcher("cluster", s.cluster)
	}
	if len(s.hosts) > 0 && !s.allHosts {
		matchers += matcher("host", s.hosts...)
	}
	return matchers
}

// samplesQuery asks for the samples themselves between two times.
func samplesQuery(selector string, from, to int64) url.Values {
	return url.Values{"query": {fmt.Sprintf("%s[%ds]", selector, to-from)}, "time": {strconv.FormatInt(to, 10)}}
}

// samples asks for all of the selection's samples.
func (s selection) samples(from, to int64) url.Values {
	labels := s.metrics
	if len(s.hosts) > 0 {
		labels = append([]string{""}, labels...) // An exact name has no such label.
	}
	return samplesQuery(selector(s.names(), s.place()+matcher(export.MetricLabel, labels...)), from, to)
}

// averages asks for the mean of each row. The range is a millisecond short, since
// Prometheus 2 includes its start and the other stores do not. It is half a poll
// late, since a sample stands for the time before it and belongs with most of that.
func (s selection) averages(from, to, step, poll int64) (queries []url.Values) {
	var terms []string
	for _, name := range s.names() {
		matchers := s.place()
		if !strings.HasPrefix(name, export.Prefix) {
			matchers += matcher(export.MetricLabel, s.metrics...)
		}
		terms = append(terms, fmt.Sprintf(`label_replace(avg_over_time(%s[%dms] offset -%dms),"series",%q,"series","")`, selector([]string{name}, matchers), step*1000-1, poll*500, name))
	}
	for _, run := range pack(terms, maxQueryBytes, func(term string) int { return max(len(term), maxQueryBytes/32) }) {
		queries = append(queries, url.Values{
			"query": {strings.Join(run, " or ")},
			"start": {strconv.FormatInt(from, 10)}, "end": {strconv.FormatInt(to, 10)}, "step": {strconv.FormatInt(step, 10)},
		})
	}
	return queries
}
