package table

import (
	"context"
	"errors"
	"strings"
	"time"

	"github.com/ganglion/ganglion/internal/collect"
)

// Join makes one table of several. Each is read only when one of its own
// metrics is wanted, and one that fails does not cost the others anything.
func Join(tables ...Table) Table { return joined(tables) }

type joined []Table

func (j joined) Templates() (templates []*collect.Metric) {
	for _, table := range j {
		templates = append(templates, table.Templates()...)
	}
	return templates
}

func (j joined) Metrics(ctx context.Context) (all []*collect.Metric, failures error) {
	for _, table := range j {
		metrics, err := table.Metrics(ctx)
		all, failures = append(all, metrics...), errors.Join(failures, err)
	}
	return all, failures
}

func (j joined) Collect(ctx context.Context, wanted []*collect.Metric, samples []collect.Sample) (_ []collect.Sample, failures error) {
	for _, table := range j {
		var err error
		samples, err = table.Collect(ctx, wanted, samples)
		failures = errors.Join(failures, err)
	}
	return samples, failures
}

// Poll makes a poller of an unused table. Its metrics expire after ten missed
// polls, so that a device that is gone does not stay on show. The exception is a
// host-wide metric with its own TMAX: a collection group may be sending it too,
// and the two should describe it alike.
func Poll(table Table, interval time.Duration) collect.Poller {
	seconds := uint32(interval.Seconds())
	for _, metric := range table.Templates() {
		if metric.TMax > 0 && !strings.Contains(metric.Name, Device) {
			metric.TMax = max(metric.TMax, 2*seconds)
		} else {
			metric.TMax, metric.DMax = 2*seconds, max(10*seconds, 300)
		}
	}
	return poller{table, interval}
}

type poller struct {
	table    Table
	interval time.Duration
}

func (p poller) Interval() time.Duration { return p.interval }

func (p poller) Poll(ctx context.Context) ([]collect.Sample, error) {
	metrics, listErr := p.table.Metrics(ctx)
	samples, err := p.table.Collect(ctx, metrics, make([]collect.Sample, 0, len(metrics)))
	if err == nil {
		err = listErr
	}
	return samples, err
}
