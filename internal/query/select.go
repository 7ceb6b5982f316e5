package query

import (
	"slices"
	"strings"

	"github.com/prometheus/prometheus/model/labels"

	"github.com/ganglion/ganglion/internal/export"
	"github.com/ganglion/ganglion/internal/history"
	"github.com/ganglion/ganglion/internal/history/row"
	"github.com/ganglion/ganglion/internal/model"
)

// facet is one of the Prometheus series that a stored column gives, short of its cluster and host.
type facet struct {
	labels []labels.Label // with the name
	field  history.Field
	// local means that it is a local exporter's, whose instance lacks the host.
	local bool
}

func newFacet(field history.Field, family string, pairs ...model.Pair) *facet {
	f := &facet{field: field, labels: append(make([]labels.Label, 0, len(pairs)+1), labels.Label{Name: export.NameLabel, Value: family})}
	for _, pair := range pairs {
		f.labels = append(f.labels, labels.Label{Name: pair.Name, Value: pair.Value})
	}
	return f
}

func (f *facet) get(name string) string {
	for _, label := range f.labels {
		if label.Name == name {
			return label.Value
		}
	}
	return ""
}

// found is a series that matches.
type found struct {
	model.Series
	*facet
	kind row.Kind
}

// hostLabel is empty for sums and for gmetad's own series, which have any host in their facet.
func (f found) hostLabel() string {
	if row.IsOwn(f.Host) {
		return ""
	}
	return f.Host
}

func (f found) valueOf(label labels.Label) string {
	if f.local && label.Name == model.InstanceLabel {
		return model.Instance(label.Value, f.Host)
	}
	return label.Value
}

func (f found) instance() string {
	return f.valueOf(labels.Label{Name: model.InstanceLabel, Value: f.get(model.InstanceLabel)})
}

func (f found) labelSet(builder *labels.ScratchBuilder) labels.Labels {
	builder.Reset()
	add := func(name, value string) {
		if value != "" {
			builder.Add(name, value)
		}
	}
	add(export.NameLabel, f.labels[0].Value)
	add(export.ClusterLabel, f.Cluster)
	add(export.HostNameLabel, f.hostLabel())
	for _, label := range f.labels[1:] {
		add(label.Name, f.valueOf(label))
	}
	if len(f.labels) > 1 {
		builder.Sort()
	}
	return builder.Labels()
}

type matchers []*labels.Matcher

// split returns the matchers of one label, and the others.
func (all matchers) split(label string) (of, others matchers) {
	for _, matcher := range all {
		if matcher.Name == label {
			of = append(of, matcher)
		} else {
			others = append(others, matcher)
		}
	}
	return of, others
}

// only returns the one value that matchers of a label can accept, or "" if there may be others.
func (all matchers) only() string {
	for _, matcher := range all {
		if matcher.Type == labels.MatchEqual {
			return matcher.Value
		} else if values := matcher.SetMatches(); matcher.Type == labels.MatchRegexp && len(values) == 1 {
			return values[0]
		}
	}
	return ""
}

func (all matchers) accept(value string) bool {
	for _, matcher := range all {
		if !matcher.Matches(value) {
			return false
		}
	}
	return true
}

// keep returns the facets that match. A local instance can be judged only with its host.
func (all matchers) keep(facets ...*facet) []*facet {
	return slices.DeleteFunc(facets, func(f *facet) bool {
		return slices.ContainsFunc(all, func(matcher *labels.Matcher) bool {
			return (!f.local || matcher.Name != model.InstanceLabel) && !matcher.Matches(f.get(matcher.Name))
		})
	})
}

// search finds the matching series in one sort of row: hosts', sums, or gmetad's own.
type search struct {
	cluster, host func(string) bool
	between       *[2]string
	name          func(row.Column) []*facet // those that match
	worthNaming   func(row.Column) bool     // a quick first test, as there is a column for each host's state
	facets        map[row.Column][]*facet
}

func (s *search) facetsOf(column row.Column) []*facet {
	if !s.worthNaming(column) {
		return nil
	}
	facets, named := s.facets[column]
	if !named {
		facets = s.name(column)
		s.facets[column] = facets
	}
	return facets
}

func (q *querier) searches(all matchers) []*search {
	ofCluster, inCluster := all.split(export.ClusterLabel)
	ofHost, onHost := inCluster.split(export.HostNameLabel)
	ofName, _ := all.split(export.NameLabel)
	family := ofName.only()
	storedStart, _, _ := strings.Cut(escapeName(family), ":") // a colon is escaped
	var oneHost *[2]string
	var storedHost string
	if host := ofHost.only(); host != "" {
		oneHost, storedHost = &[2]string{host, host}, model.JoinLabels("", []model.Pair{{Name: export.HostNameLabel, Value: host}})
	}
	cluster := func(name string) bool {
		return ofCluster.accept(name) && (name == "" || q.client.SeesCluster == nil || q.client.SeesCluster(name))
	}
	searches := []*search{{
		cluster: cluster, between: oneHost,
		host: func(host string) bool { return host != "" && !row.IsOwn(host) && ofHost.accept(host) },
		name: func(column row.Column) []*facet { return onHost.keep(hostFacets(column)...) },
		worthNaming: func(column row.Column) bool {
			return family == "" || family == export.RateName && hasRate(column.Kind) || export.CouldBeIn(column.Name, family)
		},
	}, {
		cluster: cluster, between: &[2]string{row.Own(""), row.Own("\xff")},
		host: row.IsOwn,
		name: func(column row.Column) []*facet { return inCluster.keep(ownFacet(column)) },
		worthNaming: func(column row.Column) bool {
			if family != "" {
				return strings.HasPrefix(column.Name, storedStart) && strings.Contains(column.Name, storedHost)
			}
			stored, _, _ := strings.Cut(column.Name, ";")
			return strings.Contains(stored, "%") || ofName.accept(unescapeName(stored))
		},
	}}
	if ofName.accept(export.SumName) || ofName.accept(export.NumName) {
		grid := model.Pair{Name: export.GridLabel, Value: q.grid().Name}
		searches = append(searches, &search{
			// The whole grid's sums would count every cluster twice, and give private ones away.
			cluster:     func(name string) bool { return name != "" && cluster(name) },
			host:        func(host string) bool { return host == "" },
			between:     &[2]string{},
			worthNaming: func(column row.Column) bool { return column.Kind == row.Sum || column.Kind == row.Average },
			name: func(column row.Column) []*facet {
				metric := model.Pair{Name: export.MetricLabel, Value: column.Name}
				return inCluster.keep(newFacet(history.Value, export.SumName, grid, metric), newFacet(history.Hosts, export.NumName, grid, metric))
			},
		})
	}
	for _, s := range searches {
		s.facets = map[row.Column][]*facet{}
	}
	return searches
}

func hasRate(kind row.Kind) bool {
	return kind == row.Counter || kind == row.Derive || kind == row.AverageRate
}

func hostFacets(column row.Column) []*facet {
	name := export.NameOf(column.Name)
	facets := []*facet{newFacet(history.Value, name.Family, name.Labels...)}
	if facets[0].local = name.NeedsHost(); hasRate(column.Kind) {
		facets = append(facets, newFacet(history.Rate, export.RateName, model.Pair{Name: export.MetricLabel, Value: column.Name}))
	}
	return facets
}

func ownFacet(column row.Column) *facet {
	name := export.OwnName(column.Name)
	for i := range name.Labels {
		name.Labels[i].Name = unescapeName(name.Labels[i].Name)
	}
	return newFacet(history.Value, unescapeName(name.Family), name.Labels...)
}

// each visits the series that match and that the client may see. One whose kind has changed comes once for each kind.
func (q *querier) each(all matchers, start, end int64, visit func(found) error) (err error) {
	var builder labels.ScratchBuilder
	ofInstance, _ := all.split(model.InstanceLabel)
	for _, s := range q.searches(all) {
		var column row.Column
		var facets []*facet
		take := func(series history.Series) bool {
			if series.Column != column {
				column, facets = series.Column, s.facetsOf(series.Column)
			}
			for _, facet := range facets {
				f := found{model.Series{Cluster: series.Cluster, Host: series.Host, Metric: series.Name}, facet, series.Kind}
				if f.local && ofInstance != nil && !ofInstance.accept(f.instance()) ||
					q.client.SeesOwn != nil && row.IsOwn(f.Host) && !q.client.SeesOwn(f.labelSet(&builder)) {
					continue
				}
				if err = visit(f); err != nil {
					return false
				}
			}
			return true
		}
		// A long pattern may take its time over each name.
		selector := history.Selector{
			Cluster: s.cluster, Between: s.between,
			Host:   func(host string) bool { return q.ctx.Err() == nil && s.host(host) },
			Column: func(column row.Column) bool { return q.ctx.Err() == nil && len(s.facetsOf(column)) > 0 },
		}
		if failed := q.view.Select(selector, start, end, take); failed != nil {
			return failed
		}
		if err == nil && q.reachesOlder(start) {
			q.selectOlder(selector, take)
		}
		if err != nil {
			return err
		}
		if err := q.ctx.Err(); err != nil {
			return err
		}
	}
	return nil
}
