package remotequery

import (
	"context"
	"slices"
	"sync"
	"time"

	"github.com/ganglion/ganglion/internal/export"
	"github.com/ganglion/ganglion/internal/export/remote"
	"github.com/ganglion/ganglion/internal/model"
)

const addedLabelsKeptFor = time.Minute

// addedLabels are those that the store or a proxy puts on every series, such as a
// replica's name. They would pass for a sender's, so they are learned from a series that has no sender.
type addedLabels struct {
	mu      sync.Mutex
	labels  []model.Pair
	learned time.Time
}

func (a *addedLabels) get(ctx context.Context, querier *remote.Querier) ([]model.Pair, error) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if time.Since(a.learned) < addedLabelsKeptFor {
		return a.labels, nil
	}
	var labels []model.Pair
	err := querier.Series(ctx, export.StepName, func(l remote.Labels) {
		for _, label := range l.All {
			ours := label.Name == export.GridLabel || label.Name == export.ClusterLabel || label.Name == export.AuthorityLabel
			if !ours && !slices.Contains(labels, label) {
				labels = append(labels, label)
			}
		}
	})
	if err == nil {
		a.labels, a.learned = labels, time.Now()
	}
	return labels, err
}

func isDerived(family string) bool {
	return family == export.RateName || family == export.SumName || family == export.NumName
}

// metricOf returns the Ganglia name of the metric that a series belongs to.
func (h *History) metricOf(ctx context.Context, l remote.Labels) (string, error) {
	if isDerived(l.Family) {
		return l.Metric, nil
	}
	metric := export.MetricOf(export.Name{Family: l.Family, Labels: l.All})
	if model.BaseName(metric) == metric {
		return metric, nil
	}
	added, err := h.added.get(ctx, h.Querier)
	senders := slices.DeleteFunc(l.All, func(label model.Pair) bool { return slices.Contains(added, label) })
	return export.MetricOf(export.Name{Family: l.Family, Labels: senders}), err
}
