package alert

import (
	"context"
	"fmt"

	prom "github.com/prometheus/common/model"
	"github.com/prometheus/prometheus/model/labels"
	"github.com/prometheus/prometheus/promql"
)

// maxRecorded is the most series that one recording rule may give.
const maxRecorded = 100_000

// record stores a recording rule's results. After a failure its series end, so that no old value passes for new.
func (v evaluation) record(ctx context.Context, vector promql.Vector, err error) error {
	var named promql.Vector
	if err == nil {
		named, err = v.name(ctx, vector)
	}
	if v.options.Record != nil && ctx.Err() == nil {
		v.options.Record("rule "+v.rule.Key, v.templates.At.Unix(), v.group.Interval, named)
	}
	return err
}

func (v evaluation) name(ctx context.Context, vector promql.Vector) (promql.Vector, error) {
	if len(vector) > maxRecorded {
		return nil, fmt.Errorf("it gives %d series, and a rule may record %d", len(vector), maxRecorded)
	}
	named := make(promql.Vector, len(vector))
	for i, sample := range vector {
		all := v.templates.Labels(ctx, sample)
		all[prom.MetricNameLabel] = v.rule.Name
		named[i] = promql.Sample{Metric: labels.FromMap(all), F: sample.F}
	}
	if named.ContainsSameLabelset() {
		return nil, errSameLabels
	}
	return named, nil
}
