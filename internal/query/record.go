package query

import (
	"slices"
	"strings"
	"time"

	common "github.com/prometheus/common/model"
	"github.com/prometheus/prometheus/model/labels"
	"github.com/prometheus/prometheus/promql"

	"github.com/ganglion/ganglion/internal/export"
	"github.com/ganglion/ganglion/internal/history/row"
	"github.com/ganglion/ganglion/internal/model"
)

// Recorder makes rows of series that gmetad itself produces, so that queries find them under the same labels.
type Recorder struct {
	// Group tells this recorder's series from those of others.
	Group string

	clusters map[string][]recorded // of the last call
}

type recorded struct {
	row.Column
	value float64
}

// Batches returns the rows for all of the group's series at one time. Those of the call before that it lacks end there.
func (r *Recorder) Batches(at time.Time, stepSeconds int64, samples promql.Vector) (batches []*row.Batch) {
	clusters := map[string][]recorded{}
	for cluster := range r.clusters {
		clusters[cluster] = nil
	}
	for _, sample := range samples {
		cluster := sample.Metric.Get(export.ClusterLabel)
		clusters[cluster] = append(clusters[cluster], recorded{ownColumn(sample.Metric), sample.F})
	}
	r.clusters = map[string][]recorded{}
	for cluster, series := range clusters {
		var builder row.Builder
		builder.Begin(cluster, at.UnixMilli(), stepSeconds)
		if series == nil {
			builder.End(row.Own(r.Group))
		} else {
			r.clusters[cluster] = nil
			r.addRow(&builder, series)
		}
		batches = append(batches, builder.Batches()...)
	}
	return batches
}

func (r *Recorder) addRow(builder *row.Builder, series []recorded) {
	// The same series must give the same shape, in whatever order they come.
	slices.SortFunc(series, func(x, y recorded) int { return strings.Compare(x.Name, y.Name) })
	series = slices.CompactFunc(series, func(x, y recorded) bool { return x.Name == y.Name })
	columns := make([]row.Column, len(series))
	for i, s := range series {
		columns[i] = s.Column
	}
	builder.Row(row.Own(r.Group), row.ShapeOf(columns))
	for _, s := range series {
		builder.Add(row.Sample{Value: row.FromFloat(s.value)})
	}
}

// ownColumn leaves out the cluster, under which the row is stored.
func ownColumn(series labels.Labels) row.Column {
	family, pairs := series.Get(labels.MetricName), make([]model.Pair, 0, series.Len())
	series.Range(func(label labels.Label) {
		if label.Name != labels.MetricName && label.Name != export.ClusterLabel {
			pairs = append(pairs, model.Pair{Name: escapeName(label.Name), Value: label.Value})
		}
	})
	column := row.Column{Name: model.JoinLabels(escapeName(family), pairs), Kind: row.Gauge}
	if strings.HasSuffix(family, "_total") {
		column.Kind = row.Counter
	}
	return column
}

// escapeName fits any name that a rule can make into a stored one, in Prometheus's own way.
func escapeName(name string) string {
	if name == "" {
		return "U__"
	}
	return common.EscapeName(name, common.ValueEncodingEscaping)
}

func unescapeName(name string) string { return common.UnescapeName(name, common.ValueEncodingEscaping) }
