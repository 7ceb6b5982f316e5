package agent

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"time"

	"github.com/ganglion/ganglion/conf"
	"github.com/ganglion/ganglion/internal/collect"
	"github.com/ganglion/ganglion/internal/model"
	"github.com/ganglion/ganglion/internal/version"
)

// The modules that report on gmond itself.
const (
	coreName   = "core_metrics"
	statusName = "gstatus_module"
)

// constants is a module whose values never change.
type constants struct {
	metrics []*collect.Metric
	samples []collect.Sample
}

func (c *constants) add(group string, metric collect.Metric, sample collect.Sample) {
	metric.Extra, sample.Metric = []model.Pair{{Name: "GROUP", Value: group}}, &metric
	c.metrics, c.samples = append(c.metrics, &metric), append(c.samples, sample)
}

func (c *constants) Metrics(context.Context) ([]*collect.Metric, error) { return c.metrics, nil }

func (c *constants) Collect(_ context.Context, wanted []*collect.Metric, samples []collect.Sample) ([]collect.Sample, error) {
	for _, sample := range c.samples {
		if slices.Contains(wanted, sample.Metric) {
			samples = append(samples, sample)
		}
	}
	return samples, nil
}

func newCore(settings *conf.Gmond, started time.Time) *constants {
	gexec := "OFF"
	if settings.Gexec {
		gexec = "ON"
	}
	c := &constants{}
	c.add("core", collect.Metric{Name: "heartbeat", Type: "uint32", Format: "%u", Slope: model.SlopeUnspecified, TMax: 20, Description: "Last heartbeat"},
		collect.Sample{Number: float64(started.Unix())})
	c.add("core", collect.Metric{Name: "location", Type: "string", Units: "(x,y,z)", Slope: model.SlopeUnspecified, TMax: 1200, Description: "Location of the machine"},
		collect.Sample{Text: settings.Location})
	c.add("core", collect.Metric{Name: "gexec", Type: "string", Slope: model.SlopeZero, TMax: 300, Description: "gexec available"},
		collect.Sample{Text: gexec})
	return c
}

// status is gstatus_module: the version, and then a metric for each of stats.
type status struct {
	constants
	stats   func() []model.Stat
	figures []*collect.Metric
	read    []float64 // each figure when it was last collected
}

// isStocks reports whether a figure is one of stock's, which count from one
// collection to the next. Ours count from the start, so no event goes unseen.
func isStocks(stat model.Stat) bool { return strings.HasPrefix(stat.Name, "pkts_") }

func newStatus(stats func() []model.Stat) *status {
	s := &status{stats: stats}
	s.add("gstatus", collect.Metric{Name: "gmond_version", Type: "string", TMax: 1200, Description: "gmond version"},
		collect.Sample{Text: version.Number})
	s.add("gstatus", collect.Metric{Name: "gmond_version_full", Type: "string", TMax: 1200, Description: "gmond version and release"},
		collect.Sample{Text: version.Number + " (Ganglion)"})
	for _, stat := range stats() {
		metric := &collect.Metric{
			Name: "gmond_" + stat.Name, Type: "double", Units: cmp.Or(stat.Units, "count"), Format: "%.0f", Slope: model.SlopeBoth,
			TMax: 1200, Description: stat.Help, Extra: s.metrics[0].Extra,
		}
		if isStocks(stat) {
			metric.Type, metric.Format, metric.TMax = "uint32", "%u", 90
		}
		s.figures, s.metrics, s.read = append(s.figures, metric), append(s.metrics, metric), append(s.read, stat.Value)
	}
	return s
}

func (s *status) Collect(ctx context.Context, wanted []*collect.Metric, samples []collect.Sample) ([]collect.Sample, error) {
	for i, stat := range s.stats() {
		if !slices.Contains(wanted, s.figures[i]) {
			continue
		}
		sample := collect.Sample{Metric: s.figures[i], Number: stat.Value}
		if isStocks(stat) {
			sample.Number, s.read[i] = stat.Value-s.read[i], stat.Value
		}
		samples = append(samples, sample)
	}
	return s.constants.Collect(ctx, wanted, samples)
}
