package web

import (
	"cmp"
	"net/url"
	"slices"
	"strings"

	"github.com/ganglion/ganglion/internal/health/state"
	"github.com/ganglion/ganglion/internal/model"
	"github.com/ganglion/ganglion/web/endpoint"
	"github.com/ganglion/ganglion/web/param"
)

const (
	maxSearchWords = 8
	// maxSearchedMetrics bounds the search for a metric on particular hosts.
	maxSearchedMetrics = 50_000
)

type searchResult struct {
	Kind    string      `json:"kind"`
	Name    string      `json:"name"`
	Cluster string      `json:"cluster,omitempty"`
	Host    string      `json:"host,omitempty"`
	Detail  string      `json:"detail,omitempty"`
	State   state.State `json:"state,omitempty"`
	// Metric is set for a metric of one host, or one that only history has.
	Metric *hostMetric `json:"metric,omitempty"`
	// Series is set if Name stands for that many metrics, which differ in their labels.
	Series int `json:"series,omitempty"`

	distance int
}

// searcher keeps the best few results of each kind.
type searcher struct {
	words []string
	limit int
	best  map[string][]searchResult
	more  bool
}

func (s *Server) search(c *endpoint.Call) (any, error) {
	found := searcher{
		words: strings.Fields(strings.ToLower(c.Query.Required("q"))),
		limit: c.Query.Int("limit", 10, 1, 200), best: map[string][]searchResult{},
	}
	if len(found.words) > maxSearchWords {
		return nil, param.Bad("q", "search for at most %d words", maxSearchWords)
	}
	for _, child := range c.Grid.Grids {
		found.offer(searchResult{Kind: "grid", Name: child.Name})
	}
	budget := maxSearchedMetrics
	for _, cluster := range c.Grid.KnownClusters() {
		found.offer(searchResult{Kind: "cluster", Name: cluster})
		found.offerMetrics(s.catalogs.known(c.Grid, cluster), cluster)
		budget = found.offerHosts(c.Grid, cluster, budget)
	}
	for i := range found.best["metric"] {
		found.best["metric"][i].describeMetric(c.Grid)
	}
	views, _ := s.views.List(c.Context())
	for _, view := range views {
		found.offer(searchResult{Kind: "view", Name: view.Name})
	}
	results := slices.Concat(found.best["cluster"], found.best["grid"], found.best["host"], found.best["metric"], found.best["view"])
	return map[string]any{"results": orEmpty(results), "more": found.more}, nil
}

// offerMetrics offers a cluster's metrics, which are in order of name. A name with many
// label sets is one result, unless the words are about its labels.
func (s *searcher) offerMetrics(entries []catalogEntry, cluster string) {
	for len(entries) > 0 {
		head, _, _ := strings.Cut(entries[0].Name, ";")
		size := 1
		for size < len(entries) && entries[0].Name != head && strings.HasPrefix(entries[size].Name, entries[0].Name[:len(head)+1]) {
			size++
		}
		family := entries[:size]
		entries = entries[size:]
		title := family[0].Lookup("TITLE")
		if base := model.BaseName(family[0].Name); size > 1 && family[0].Numeric() && base != family[0].Name && s.matches(base, title, cluster) {
			s.offer(searchResult{Kind: "metric", Name: head, Cluster: cluster, Detail: title, Series: size}, base, title, cluster)
			continue
		}
		for _, entry := range family {
			result := searchResult{Kind: "metric", Name: entry.Name, Cluster: cluster, Detail: entry.Lookup("TITLE")}
			if entry.hosts == 1 || !entry.Numeric() {
				result.Host = entry.firstHost
			}
			if entry.stored {
				result.Metric = &hostMetric{Name: entry.Name, Stored: true}
			}
			s.offer(result, result.Detail, cluster)
		}
	}
}

// unescaped lets words match a label's value as it reads.
func unescaped(name string) string {
	plain, _ := url.PathUnescape(name)
	return cmp.Or(plain, name)
}

// describeMetric adds what one host's metric stands at.
func (r *searchResult) describeMetric(grid *model.Grid) {
	cluster := grid.Cluster(r.Cluster)
	if (r.Host != "" || r.Metric != nil) && cluster != nil && !cluster.Reachable {
		r.State = state.Unreachable // After a restart only history has the metric, but it may well be sent.
	}
	if r.Host == "" {
		return
	}
	r.Metric = &hostMetric{Name: r.Name, Stored: true}
	if cluster != nil && cluster.Host(r.Host) != nil {
		host := cluster.Host(r.Host)
		if metric, reported := host.Metric(r.Name); reported {
			r.State, _ = stateOfKnown(grid, r.Cluster, model.KnownHost{Live: host})
			*r.Metric = hostMetricOf(metric)
			r.Metric.Stale = stopped(metric, r.State)
		}
	}
}

// offerHosts offers each host, or if it has only some of the words, its metrics.
func (s *searcher) offerHosts(grid *model.Grid, cluster string, budget int) int {
	for host := range grid.KnownHosts(cluster) {
		result := searchResult{Kind: "host", Name: host.Name, Cluster: cluster}
		if host.Live != nil {
			result.Detail = host.Live.IP
		}
		if s.matches(host.Name, result.Detail, cluster) {
			result.State, _ = stateOfKnown(grid, cluster, host)
			s.offer(result, result.Detail, cluster)
			continue
		}
		name := strings.ToLower(host.Name)
		if len(s.words) == 1 || budget < 0 || !slices.ContainsFunc(s.words, func(word string) bool { return strings.Contains(name, word) && !strings.EqualFold(word, cluster) }) {
			continue
		}
		for metric := range host.Metrics() {
			budget--
			if title := metric.Lookup("TITLE"); s.matches(unescaped(metric.Name), title, host.Name, cluster) && !s.matches(unescaped(metric.Name), title, cluster) {
				s.offer(searchResult{Kind: "metric", Name: metric.Name, Cluster: cluster, Host: host.Name, Detail: title}, title, host.Name, cluster)
			}
		}
		s.more = s.more || budget < 0
	}
	return budget
}

// matches reports whether every word is in one of the texts.
func (s *searcher) matches(texts ...string) bool {
	for _, word := range s.words {
		if !slices.ContainsFunc(texts, func(text string) bool { return strings.Contains(strings.ToLower(text), word) }) {
			return false
		}
	}
	return len(s.words) > 0
}

// offer keeps a result if its name, its detail and their context hold every word.
// The cluster's name alone does not find all that is in it.
func (s *searcher) offer(result searchResult, context ...string) {
	if !s.matches(append(context, result.Name, unescaped(result.Name))...) {
		return
	}
	if result.distance = s.distance(result); result.distance < 0 {
		return
	}
	best := s.best[result.Kind]
	at, _ := slices.BinarySearchFunc(best, result, func(a, b searchResult) int { return cmp.Or(a.distance-b.distance, -1) })
	if at < s.limit {
		best = slices.Insert(best, at, result)
	}
	s.more = s.more || at >= s.limit || len(best) > s.limit
	s.best[result.Kind] = best[:min(len(best), s.limit)]
}

// distance ranks a name that starts with a word before one that holds it, and
// that before a match in the detail; then shorter names first. No match is -1.
func (s *searcher) distance(result searchResult) int {
	name, detail := strings.ToLower(unescaped(result.Name)), strings.ToLower(result.Detail+" "+result.Name)
	tests := []func(word string) bool{
		func(word string) bool { return strings.HasPrefix(name, word) },
		func(word string) bool { return strings.Contains(name, word) },
		func(word string) bool { return strings.Contains(detail, word) },
	}
	for tier, test := range tests {
		if slices.ContainsFunc(s.words, test) {
			return tier<<20 + len(name) + len(result.Host)
		}
	}
	return -1
}
