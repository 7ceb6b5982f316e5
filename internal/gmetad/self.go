package gmetad

import (
	"context"
	"log/slog"
	"runtime/metrics"
	"time"

	"github.com/ganglion/ganglion/internal/collect"
	"github.com/ganglion/ganglion/internal/collect/modules"
	"github.com/ganglion/ganglion/internal/model"
)

func runtimeStats() []model.Stat {
	samples := []metrics.Sample{{Name: "/sched/goroutines:goroutines"}, {Name: "/gc/heap/live:bytes"}}
	metrics.Read(samples)
	return []model.Stat{
		{Name: "goroutines", Help: "Goroutines running.", Value: float64(samples[0].Value.Uint64())},
		{Name: "heap_bytes", Help: "Memory in use after the last collection.", Units: "bytes", Value: float64(samples[1].Value.Uint64())},
	}
}

// machineMetrics returns a function that reads gmetad's own machine for /status,
// by group. Rates cover the time since the request before.
func machineMetrics(log *slog.Logger) func(context.Context) map[string]map[string]any {
	var wanted []collect.Settings
	for _, name := range []string{"cpu", "load", "mem", "net", "disk", "proc", "sys"} {
		wanted = append(wanted, collect.Settings{Name: name + "_module"})
	}
	loaded, _ := modules.Load(wanted, collect.Env{Root: "/", Log: log})
	turn := make(chan struct{}, 1) // Modules must not be called concurrently.

	return func(ctx context.Context) map[string]map[string]any {
		ctx, cancel := context.WithTimeout(ctx, 5*time.Second)
		defer cancel()
		select {
		case turn <- struct{}{}:
			defer func() { <-turn }()
		case <-ctx.Done():
			return nil
		}
		groups := map[string]map[string]any{}
		for _, module := range loaded {
			offered, _ := module.Collector.Metrics(ctx)
			samples, _ := module.Collector.Collect(ctx, offered, nil)
			for _, sample := range samples {
				group := (&model.Descriptor{Extra: sample.Metric.Extra}).Lookup("GROUP")
				if groups[group] == nil {
					groups[group] = map[string]any{}
				}
				groups[group][sample.Metric.Name] = sampleValue(sample)
			}
		}
		return groups
	}
}

func sampleValue(sample collect.Sample) any {
	if sample.Metric.Type == "string" {
		return sample.Text
	}
	if exact, ok := model.ParseNumber(sample.Text); ok {
		return exact
	}
	return sample.Number
}
