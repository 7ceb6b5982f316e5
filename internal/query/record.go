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

	// The series are nearly always those of the last call, so their names are not worked out again.
	series  []labels.Labels
	layouts map[string]layout // by cluster
}

// layout is a row's shape, and for each column the index of its sample.
type layout struct {
	shape   *row.Shape
	samples []int
}

// Batches returns the rows for all of the group's series at one time. Those of the call before that it lacks end there.
func (r *Recorder) Batches(at time.Time, stepSeconds int64, samples promql.Vector) []*row.Batch {
	var builder row.Builder
	before := r.layouts
	if !slices.EqualFunc(r.series, samples, func(series labels.Labels, sample promql.Sample) bool { return labels.Equal(series, sample.Metric) }) {
		r.arrange(samples)
	}
	for cluster := range before {
		if _, kept := r.layouts[cluster]; !kept {
			builder.Begin(cluster, at.UnixMilli(), stepSeconds)
			builder.End(row.Own(r.Group))
		}
	}
	for cluster, layout := range r.layouts {
		builder.Begin(cluster, at.UnixMilli(), stepSeconds)
		builder.Row(row.Own(r.Group), layout.shape)
		for _, i := range layout.samples {
			builder.Add(row.Sample{Value: row.FromFloat(samples[i].F)})
		}
	}
	return builder.Batches()
}

func (r *Recorder) arrange(samples promql.Vector) {
	r.series, r.layouts = make([]labels.Labels, len(samples)), map[string]layout{}
	columns, clusters := make([]row.Column, len(samples)), map[string][]int{}
	for i, sample := range samples {
		cluster := sample.Metric.Get(export.ClusterLabel)
		r.series[i], columns[i], clusters[cluster] = sample.Metric, ownColumn(sample.Metric), append(clusters[cluster], i)
	}
	for cluster, indexes := range clusters {
		// The same series must give the same shape, in whatever order they come.
		slices.SortFunc(indexes, func(x, y int) int { return strings.Compare(columns[x].Name, columns[y].Name) })
		indexes = slices.CompactFunc(indexes, func(x, y int) bool { return columns[x].Name == columns[y].Name })
		sorted := make([]row.Column, len(indexes))
		for place, i := range indexes {
			sorted[place] = columns[i]
		}
		r.layouts[cluster] = layout{row.ShapeOf(sorted), indexes}
	}
}

// ownColumn leaves out the cluster, under which the row is stored.
func ownColumn(series labels.Labels) row.Column {
	family, pairs := series.Get(export.NameLabel), make([]model.Pair, 0, series.Len())
	series.Range(func(label labels.Label) {
		if label.Name != export.NameLabel && label.Name != export.ClusterLabel {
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
