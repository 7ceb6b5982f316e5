package query

import (
	"context"
	"errors"
	"maps"
	"slices"

	"github.com/prometheus/prometheus/model/labels"
	"github.com/prometheus/prometheus/storage"
	"github.com/prometheus/prometheus/util/annotations"

	"github.com/ganglion/ganglion/internal/export"
	"github.com/ganglion/ganglion/internal/model"
)

// Match is the series that have samples about a time, and fit any of some selectors. Without selectors, all fit.
type Match struct {
	Selectors  [][]*labels.Matcher
	Start, End int64 // milliseconds, from MinTime to MaxTime
}

func (q *querier) eachMatch(match Match, visit func(found) error) error {
	if match.Selectors == nil {
		return q.each(nil, match.Start, match.End, visit)
	}
	for _, selector := range match.Selectors {
		if err := q.each(selector, match.Start, match.End, visit); err != nil {
			return err
		}
	}
	return nil
}

var errEnough = errors.New("enough series have been found")

// Series lists matching series in order. If there are more than a limit that is not 0, it lists just one more than that.
func (e *Engine) Series(ctx context.Context, match Match, limit int) ([]labels.Labels, error) {
	q := e.newQuerier(ctx)
	defer q.release()
	var builder labels.ScratchBuilder
	var all []labels.Labels
	listed := map[fieldOf]bool{}
	err := q.eachMatch(match, func(f found) error {
		if listed[fieldOf{f.Series, f.field}] {
			return nil
		}
		listed[fieldOf{f.Series, f.field}] = true
		if all = append(all, f.labelSet(&builder)); limit > 0 && len(all) > limit {
			return errEnough
		}
		return q.charge(seriesBytes, 0)
	})
	if err != nil && !errors.Is(err, errEnough) {
		return nil, err
	}
	slices.SortFunc(all, labels.Compare)
	return all, nil
}

// LabelNames lists the labels of matching series, in order.
func (e *Engine) LabelNames(ctx context.Context, match Match) ([]string, error) {
	q := e.newQuerier(ctx)
	defer q.release()
	return q.labelNames(match)
}

// LabelValues lists the values that a label has in matching series, in order.
func (e *Engine) LabelValues(ctx context.Context, name string, match Match) ([]string, error) {
	q := e.newQuerier(ctx)
	defer q.release()
	return q.labelValues(name, match)
}

func (q *querier) labelNames(match Match) ([]string, error) {
	names, seen := map[string]bool{}, map[*facet]bool{}
	err := q.eachMatch(match, func(f found) error {
		if !seen[f.facet] {
			seen[f.facet] = true
			for _, label := range f.labels {
				names[label.Name] = true
			}
			names[export.HostNameLabel] = names[export.HostNameLabel] || f.hostLabel() != ""
		}
		if f.Cluster != "" && !names[export.ClusterLabel] {
			names[export.ClusterLabel] = true
		}
		return nil
	})
	maps.DeleteFunc(names, func(_ string, present bool) bool { return !present })
	return slices.Sorted(maps.Keys(names)), err
}

func (q *querier) labelValues(name string, match Match) ([]string, error) {
	values := map[string]bool{}
	var last string
	err := q.eachMatch(match, func(f found) error {
		value := f.get(name)
		switch {
		case name == export.ClusterLabel:
			value = f.Cluster
		case name == export.HostNameLabel && value == "":
			value = f.hostLabel()
		case name == model.InstanceLabel:
			value = f.instance()
		}
		if value == last || value == "" || values[value] {
			return nil
		}
		last, values[value] = value, true
		return q.charge(int64(len(value))+seriesBytes/4, 0)
	})
	return slices.Sorted(maps.Keys(values)), err
}

func (q *querier) LabelNames(_ context.Context, _ *storage.LabelHints, all ...*labels.Matcher) ([]string, annotations.Annotations, error) {
	names, err := q.labelNames(Match{[][]*labels.Matcher{all}, MinTime, MaxTime})
	return names, nil, err
}

func (q *querier) LabelValues(_ context.Context, name string, _ *storage.LabelHints, all ...*labels.Matcher) ([]string, annotations.Annotations, error) {
	values, err := q.labelValues(name, Match{[][]*labels.Matcher{all}, MinTime, MaxTime})
	return values, nil, err
}
