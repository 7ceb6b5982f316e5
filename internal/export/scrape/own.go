package scrape

import (
	"strings"

	"github.com/ganglion/ganglion/internal/health"
	"github.com/ganglion/ganglion/internal/model"
)

// Own is what gmetad's own series are made from. The page shows them, and history records the same.
type Own struct {
	Status       *model.Status // may be nil
	Sources      []model.Source
	Health       health.Report
	FoldHostCase bool
}

// Family describes the series of one name.
type Family struct{ Name, Type, Help string }

// Each visits every series. Its labels are names and values in turn.
func (o Own) Each(visit func(family Family, value float64, labels []string)) {
	o.write(&visitor{visit: visit})
}

// writer takes the samples of one family after another.
type writer interface {
	family(name, kind, help string)
	sample(value float64, labels ...string)
}

type visitor struct {
	current Family
	visit   func(Family, float64, []string)
}

func (v *visitor) family(name, kind, help string)         { v.current = Family{name, kind, help} }
func (v *visitor) sample(value float64, labels ...string) { v.visit(v.current, value, labels) }

func (o Own) write(p writer) {
	if o.Status != nil {
		writeStatus(p, *o.Status)
		writeDiskUse(p, o.Status.Disk)
	}
	writeSources(p, o.Sources)
	writeHealth(p, o.Health, o.FoldHostCase)
}

func writeStatus(p writer, status model.Status) {
	for _, stat := range status.Stats {
		name, kind := "gmetad_"+stat.Name, gauge
		if stat.Units != "" && !strings.Contains(name, stat.Units) {
			name += "_" + stat.Units
		}
		if stat.Counter {
			name, kind = name+"_total", counter
		}
		p.family(name, kind, stat.Help)
		p.sample(stat.Value)
	}
	p.family("gmetad_start_time_seconds", gauge, "When gmetad started.")
	p.sample(float64(status.Started))
	p.family("gmetad_troubles", gauge, "Troubles listed on the status page.")
	p.sample(float64(len(status.Troubles)))
}

func writeSources(p writer, sources []model.Source) {
	p.family("ganglion_source_up", gauge, "1 if the data source answered its last poll, else 0.")
	for _, source := range sources {
		if source.Since != 0 {
			p.sample(oneIf(source.Reachable), "source", source.Label)
		}
	}
}

func oneIf(condition bool) float64 {
	if condition {
		return 1
	}
	return 0
}
