package remotequery

import (
	"fmt"
	"maps"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/ganglion/ganglion/internal/export"
	"github.com/ganglion/ganglion/internal/export/remote"
	"github.com/ganglion/ganglion/internal/model"
)

const (
	// maxListBytes bounds each list of names in a query.
	maxListBytes = 2500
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
		hostLists = remote.Pack(s.hosts, maxListBytes, remote.PatternSize)
	}
	metricLists := remote.Pack(s.metrics, maxListBytes, func(metric string) int {
		if allHosts {
			return maxListBytes / 4 // Each is a large answer already.
		}
		return remote.PatternSize(metric) + len(export.Prefix)
	})
	for _, hosts := range hostLists {
		for _, metrics := range metricLists {
			parts = append(parts, selection{cluster: s.cluster, hosts: hosts, metrics: metrics, allHosts: allHosts})
		}
	}
	return parts
}

// names returns the Prometheus names of the selection's series.
func (s selection) names() []string {
	if len(s.hosts) == 0 {
		return []string{export.SumName, export.NumName}
	}
	names := []string{export.RateName}
	for _, metric := range s.metrics {
		names = append(names, export.NameOf(metric).Family)
	}
	slices.Sort(names)
	return slices.Compact(names)
}

func (s selection) place() (matchers string) {
	if s.ofNamesake {
		return remote.Matcher("grid", s.cluster)
	}
	if s.cluster != "" {
		matchers = remote.Matcher("cluster", s.cluster)
	}
	if len(s.hosts) > 0 && !s.allHosts {
		matchers += remote.Matcher("host", s.hosts...)
	}
	return matchers
}

// samples asks for all of the selection's samples.
func (s selection) samples(from, to int64) url.Values {
	matchers := s.place()
	if len(s.hosts) == 0 {
		matchers += remote.Matcher(export.MetricLabel, s.metrics...)
	} else if !slices.ContainsFunc(s.metrics, func(metric string) bool { return model.BaseName(metric) != metric }) {
		matchers += remote.Matcher(export.MetricLabel, append([]string{""}, s.metrics...)...) // An exact name has no such label.
	}
	return remote.SamplesQuery(remote.Selector(s.names(), matchers+s.senderLabels()), from, to)
}

// senderLabels narrows a lone metric down among those that differ only in labels. Its rate has none of them.
func (s selection) senderLabels() (matchers string) {
	if len(s.hosts) > 0 && len(s.metrics) == 1 {
		for _, label := range export.NameOf(s.metrics[0]).Labels {
			if label.Name != export.MetricLabel && label.Name != model.InstanceLabel {
				matchers += remote.Matcher(label.Name, "", label.Value)
			}
		}
	}
	return matchers
}

// averages asks for the mean of each row. The range is a millisecond short, since
// Prometheus 2 includes its start and the other stores do not. It is half a poll
// late, since a sample stands for the time before it and belongs with most of that.
func (s selection) averages(from, to, step, poll int64) (queries []url.Values) {
	var terms []string
	for _, name := range s.names() {
		matchers := s.place() + s.senderLabels()
		if isDerived(name) {
			matchers += remote.Matcher(export.MetricLabel, s.metrics...)
		}
		terms = append(terms, fmt.Sprintf(`label_replace(avg_over_time(%s[%dms] offset -%dms),%[4]q,%[5]q,%[4]q,"")`,
			remote.Selector([]string{name}, matchers), step*1000-1, poll*500, remote.FamilyLabel, name))
	}
	for _, run := range remote.Pack(terms, remote.MaxQueryBytes, func(term string) int { return max(len(term), remote.MaxQueryBytes/32) }) {
		queries = append(queries, url.Values{
			"query": {strings.Join(run, " or ")},
			"start": {strconv.FormatInt(from, 10)}, "end": {strconv.FormatInt(to, 10)}, "step": {strconv.FormatInt(step, 10)},
		})
	}
	return queries
}
