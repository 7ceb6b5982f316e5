package alert

import (
	"context"
	"slices"
	"strings"

	prom "github.com/prometheus/common/model"
	"github.com/prometheus/prometheus/model/labels"

	"github.com/ganglion/ganglion/internal/alert/rule"
	"github.com/ganglion/ganglion/internal/export"
	"github.com/ganglion/ganglion/internal/model"
)

// evidence is which of a rule's selectors have a series for one alert. A rule gives
// nothing both when all is well and when its series have stopped, and this tells the two apart.
type evidence struct {
	labels    map[string]string // those of the alert's that came from the series
	selectors []string
	metric    string // behind the first
	sender    sender
	// An alert that names no host, and is no longer found, has these.
	lastFound int64
	lost      *lostParts
}

func (v evaluation) evidenceFor(alert map[string]string) *evidence {
	own := make(map[string]string, len(alert))
	for name, value := range alert {
		if _, given := v.rule.Labels[name]; !given && name != NameLabel {
			own[name] = value
		}
	}
	return &evidence{labels: own}
}

// gather fills in evidence, with one query for each selector.
func (v evaluation) gather(ctx context.Context, wanted []*evidence) error {
	if len(wanted) == 0 {
		return nil
	}
	hosts := make([]string, len(wanted))
	for i, w := range wanted {
		hosts[i] = w.labels[HostLabel]
	}
	for _, selector := range v.rule.Selectors {
		query := selector
		if !slices.Contains(hosts, "") {
			query = rule.OnHosts(selector, append(hosts, "")) // a cluster's series may bear on a host's alert
		}
		vector, err := v.options.Querier.Instant(ctx, query, v.templates.At)
		if err != nil {
			return err
		}
		index := seriesIndex{}
		for _, sample := range vector {
			index.add(sample.Metric)
		}
		for _, w := range wanted {
			if found, ok := index.find(w.labels); ok {
				w.add(selector, found)
			}
		}
	}
	return nil
}

func (e *evidence) add(selector string, found witness) {
	e.selectors = append(e.selectors, selector)
	if e.metric == "" && e.labels[HostLabel] != "" {
		e.metric = metricOf(found.series)
	}
	placed := e.labels[ClusterLabel] != "" && e.labels[HostLabel] != ""
	if !placed && e.sender.Host == "" && found.series.Has(HostLabel) {
		e.sender = sender{found.series.Get(ClusterLabel), found.series.Get(HostLabel), !found.several}
	}
}

// witness is one of the series that fit an alert.
type witness struct {
	series  labels.Labels
	several bool // hosts have such series
}

func (w witness) and(other witness) witness {
	w.several = w.several || other.several ||
		w.series.Get(HostLabel) != other.series.Get(HostLabel) || w.series.Get(ClusterLabel) != other.series.Get(ClusterLabel)
	return w
}

// seriesIndex holds series by the names of their labels.
type seriesIndex map[string]*sameNames

type sameNames struct {
	names  []string
	series []labels.Labels
	// byShared finds one by the values of the labels that it shares with an alert, and by those labels' names.
	byShared map[string]map[string]witness
}

func (x seriesIndex) add(series labels.Labels) {
	var names []string
	series.Range(func(l labels.Label) { names = append(names, l.Name) })
	key := strings.Join(names, separator)
	if x[key] == nil {
		x[key] = &sameNames{names: names, byShared: map[string]map[string]witness{}}
	}
	x[key].series = append(x[key].series, series)
}

// find returns a series that has no label which the alert has with another value.
func (x seriesIndex) find(alert map[string]string) (found witness, ok bool) {
	for _, alike := range x {
		shared := slices.DeleteFunc(slices.Clone(alike.names), func(name string) bool { return alert[name] == "" })
		switch next, fits := alike.by(shared)[valuesOf(shared, func(name string) string { return alert[name] })]; {
		case fits && ok:
			found = found.and(next)
		case fits:
			found, ok = next, true
		}
	}
	return found, ok
}

func (s *sameNames) by(shared []string) map[string]witness {
	names := strings.Join(shared, separator)
	if s.byShared[names] == nil {
		s.byShared[names] = map[string]witness{}
		for _, series := range s.series {
			key, next := valuesOf(shared, series.Get), witness{series: series}
			if first, known := s.byShared[names][key]; known {
				next = first.and(next)
			}
			s.byShared[names][key] = next
		}
	}
	return s.byShared[names]
}

func valuesOf(names []string, get func(string) string) string {
	var values strings.Builder
	for _, name := range names {
		values.WriteString(get(name) + separator)
	}
	return values.String()
}

// metricOf returns the host's metric behind a series, or "" for one that gmetad makes.
func metricOf(series labels.Labels) string {
	name := export.Name{Family: series.Get(prom.MetricNameLabel)}
	switch {
	case name.Family == export.RateName:
		return series.Get(export.MetricLabel)
	case !strings.HasPrefix(name.Family, export.Prefix) && !series.Has(model.JobLabel):
		return ""
	}
	series.Range(func(l labels.Label) { name.Labels = append(name.Labels, model.Pair{Name: l.Name, Value: l.Value}) })
	return export.MetricOf(name)
}
