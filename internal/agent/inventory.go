package agent

import (
	"context"
	"log/slog"
	"time"

	"github.com/ganglion/ganglion/conf"
	"github.com/ganglion/ganglion/internal/agent/schedule"
	"github.com/ganglion/ganglion/internal/collect"
	"github.com/ganglion/ganglion/internal/model"
)

// Offer is a metric that a module has.
type Offer struct {
	*collect.Metric
	Module string
	// Interval is set if the module needs no collection group, and sends this often.
	Interval time.Duration
}

// Inventory starts the modules, asks what they offer and closes them. Modules
// that need no collection group are polled once, as only that tells.
func Inventory(settings *conf.Gmond, log *slog.Logger, moreStats func() []model.Stat) ([]Offer, error) {
	a := &Agent{log: log, moreStats: moreStats}
	modules, err := a.load(settings)
	if err != nil {
		return nil, err
	}
	a.replaceModules(modules)
	defer a.replaceModules(nil)
	var offers []Offer
	for _, m := range modules {
		offered, err := offersOf(m.Module.Module)
		if err != nil {
			log.Warn("a module failed, so its list may be short", "module", m.Name, "error", err)
		}
		offers = append(offers, offered...)
	}
	return offers, nil
}

func offersOf(m collect.Module) (offers []Offer, err error) {
	ctx, cancel := context.WithTimeout(context.Background(), 10*time.Second)
	defer cancel()
	if inspector, ok := m.Poller.(collect.Inspector); ok {
		samples, err := inspector.Inspect(ctx)
		for _, sample := range samples {
			offers = append(offers, Offer{sample.Metric, m.Name, time.Duration(sample.Metric.TMax) * time.Second})
		}
		return offers, err
	}
	if m.Poller != nil {
		samples, err := m.Poller.Poll(ctx)
		for _, sample := range samples {
			offers = append(offers, Offer{sample.Metric, m.Name, m.Poller.Interval()})
		}
		return offers, err
	}
	metrics, err := m.Collector.Metrics(ctx)
	for _, metric := range metrics {
		offers = append(offers, Offer{Metric: metric, Module: m.Name})
	}
	return offers, err
}

// Bandwidth returns stock's estimate of the least bytes a second that the
// settings send: each metric's nominal size once in each time_threshold.
func Bandwidth(settings *conf.Gmond, offers []Offer) (perSecond float64) {
	var metrics []*collect.Metric
	for _, offer := range offers {
		if offer.Interval > 0 {
			perSecond += nominalSize(offer.Metric) / offer.Interval.Seconds()
		} else {
			metrics = append(metrics, offer.Metric)
		}
	}
	menu := schedule.NewMenu(metrics)
	for _, group := range settings.Groups {
		chosen, _ := menu.Choose(group)
		for _, choice := range chosen {
			perSecond += nominalSize(choice.Metric) / group.TimeThreshold.Seconds()
		}
	}
	return perSecond
}

// nominalSize dates from the packets of Ganglia 2.5, which carried no names.
func nominalSize(metric *collect.Metric) float64 {
	const headers = 28
	switch {
	case metric.Name == "location":
		return headers + 12
	case metric.Type == "string":
		return headers + 32
	case metric.Type == "double":
		return headers + 16
	}
	return headers + 8
}
