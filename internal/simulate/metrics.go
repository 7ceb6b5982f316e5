package simulate

import (
	"strconv"

	"github.com/ganglion/ganglion/conf"
	"github.com/ganglion/ganglion/internal/collect/modules"
	"github.com/ganglion/ganglion/internal/gxml"
	"github.com/ganglion/ganglion/internal/model"
	"github.com/ganglion/ganglion/internal/model/facts"
)

// metrics holds the descriptors. It is complete before anything is written.
type metrics struct {
	catalog *gxml.Catalog
	byName  map[string]*model.Descriptor
}

// newMetrics starts with what a gmond sends under its default configuration.
func newMetrics() *metrics {
	titles := map[string]string{}
	if defaults, _, err := conf.ParseGmond("built-in", []byte(conf.DefaultGmond)); err == nil {
		for _, group := range defaults.Groups {
			for _, metric := range group.Metrics {
				titles[metric.Name] = metric.Title
			}
		}
	}
	m := &metrics{catalog: gxml.NewCatalog(gxml.Gmond), byName: map[string]*model.Descriptor{}}
	for _, stock := range modules.StockMetrics() {
		extra := append([]model.Pair{{Name: "TITLE", Value: titles[stock.Name]}, {Name: "DESC", Value: stock.Description}}, stock.Extra...)
		m.add(model.Descriptor{Name: stock.Name, Type: stock.Type, Units: stock.Units, Slope: stock.Slope, TMax: stock.TMax, Extra: extra})
	}
	m.define("mem_stalled_pct", "float", "%", "memory", "Stalled for Memory", model.SlopeBoth)
	return m
}

func (m *metrics) add(d model.Descriptor) { m.byName[d.Name] = m.catalog.Describe(d) }

func (m *metrics) define(name, kind, units, group, title string, slope model.Slope) {
	extra := []model.Pair{{Name: "TITLE", Value: title}, {Name: "GROUP", Value: group}}
	m.add(model.Descriptor{Name: name, Type: kind, Units: units, Slope: slope, TMax: 5, Extra: extra})
}

// defineFacts describes every fact of a grid system and its groups.
func (m *metrics) defineFacts(instance string, groups ...string) {
	for fact := range facts.Count {
		kind := "double"
		if fact.Info().Text {
			kind = "string"
		}
		for _, group := range groups {
			m.define(facts.Name{Instance: instance, Group: group, Fact: fact}.String(), kind, "", instance, fact.Info().Title, model.SlopeBoth)
		}
	}
}

// report writes one host's metrics, all of one age.
type report struct {
	writer  *gxml.Writer
	metrics *metrics
	age     int64
	digits  []byte
}

func (r *report) text(name, value string) { r.writer.Metric(r.metrics.byName[name], value, r.age) }

func (r *report) whole(name string, value float64) {
	r.digits = strconv.AppendInt(r.digits[:0], int64(value), 10)
	r.writer.MetricBytes(r.metrics.byName[name], r.digits, r.age)
}

// decimal writes a value that is not negative, to hundredths.
func (r *report) decimal(name string, value float64) {
	hundredths := int64(max(value, 0) * 100)
	r.digits = append(strconv.AppendInt(r.digits[:0], hundredths/100, 10), '.', byte('0'+hundredths/10%10), byte('0'+hundredths%10))
	r.writer.MetricBytes(r.metrics.byName[name], r.digits, r.age)
}
