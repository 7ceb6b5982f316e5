package graph

import (
	"strings"

	"github.com/ganglion/ganglion/internal/model"
)

// Units returns the units of a metric's history, which for a counter is a rate.
func Units(d *model.Descriptor) string {
	units := strings.TrimSpace(d.Units)
	if _, isRate := cutRate(units); d.Slope.IsRate() && !isRate {
		return units + "/s"
	}
	return units
}

func cutRate(units string) (string, bool) {
	amount, per, _ := strings.Cut(units, "/")
	switch strings.ToLower(per) {
	case "s", "sec", "second":
		return amount, true
	}
	return units, false
}

// Natural returns the units that values read best in, and the factor that converts them.
func Natural(units string) (string, float64) {
	amount, isRate := cutRate(strings.TrimSpace(units))
	amount, factor := naturalAmount(amount)
	if isRate {
		amount += "/s"
	}
	return amount, factor
}

func naturalAmount(units string) (string, float64) {
	switch units {
	case "B":
		return "B", 1
	case "KB", "kB", "KiB":
		return "B", 1 << 10
	case "MB", "MiB":
		return "B", 1 << 20
	case "GiB":
		return "B", 1 << 30
	case "GB": // gmond's disk metrics count in powers of ten
		return "B", 1e9
	}
	switch strings.ToLower(units) {
	case "byte", "bytes":
		return "B", 1
	case "percent", "pct":
		return "%", 1
	case "sec", "secs", "seconds":
		return "s", 1
	}
	return units, 1
}

// Naturalize converts the graph's values and levels to natural units.
func (g *Graph) Naturalize() {
	var factor float64
	g.Units, factor = Natural(g.Units)
	for _, level := range []*float64{&g.Min, &g.Max, &g.Warn, &g.Crit} {
		*level *= factor
	}
	for _, series := range g.Series {
		Scale(series.Values, factor)
	}
}

// Describe finds the descriptor of a series, even if its host is gone or down.
// For a metric that nobody reports any more, only the name is known.
func Describe(grid *model.Grid, series model.Series) *model.Descriptor {
	summary := grid.Summary
	var hosts []*model.Host
	if cluster := grid.Cluster(series.Cluster); cluster != nil {
		if host := cluster.Host(series.Host); host != nil {
			if metric, ok := host.Metric(series.Metric); ok {
				return metric.Descriptor
			}
		}
		summary, hosts = cluster.Summary, cluster.Hosts
	} else if child := grid.Child(series.Cluster); child != nil {
		summary = child.Summary
	}
	if sum, ok := summary.Metric(series.Metric); ok {
		return sum.Descriptor
	}
	for _, host := range hosts {
		if metric, ok := host.Metric(series.Metric); ok {
			return metric.Descriptor
		}
	}
	return &model.Descriptor{Name: series.Metric}
}
