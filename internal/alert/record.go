package alert

import (
	"context"
	"fmt"
	"strings"

	"github.com/prometheus/prometheus/promql"

	"github.com/ganglion/ganglion/internal/model"
)

// maxRecorded is the most series that one recording rule may give.
const maxRecorded = 100_000

// Recorded is one value of a series that the engine makes.
type Recorded struct {
	Cluster string // "" if the series has no such label
	Name    string // with the other labels, as model.JoinLabels writes them
	Value   float64
}

// record stores a recording rule's results. After a failure its series end, so that no old value passes for new.
func (v evaluation) record(ctx context.Context, vector promql.Vector, err error) error {
	var series []Recorded
	if err == nil {
		series, err = v.name(ctx, vector)
	}
	if v.options.Record != nil && ctx.Err() == nil {
		v.options.Record("rule "+v.rule.Key, v.templates.At.Unix(), series)
	}
	return err
}

func (v evaluation) name(ctx context.Context, vector promql.Vector) ([]Recorded, error) {
	if len(vector) > maxRecorded {
		return nil, fmt.Errorf("it gives %d series, and a rule may record %d", len(vector), maxRecorded)
	}
	if strings.Contains(v.rule.Name, ";") {
		return nil, fmt.Errorf("the name %q has a semicolon, which history cannot keep", v.rule.Name)
	}
	series, taken := make([]Recorded, 0, len(vector)), map[Recorded]bool{}
	for _, sample := range vector {
		labels := v.templates.Labels(ctx, sample)
		var pairs []model.Pair
		for name, value := range labels {
			if !model.IsLabelName(name) {
				return nil, fmt.Errorf("history cannot keep the label %q; use only letters, digits and _", name)
			}
			if name != ClusterLabel {
				pairs = append(pairs, model.Pair{Name: name, Value: value})
			}
		}
		s := Recorded{Cluster: labels[ClusterLabel], Name: model.JoinLabels(v.rule.Name, pairs)}
		if taken[s] {
			return nil, fmt.Errorf("two of its results have the same labels, %s", sample.Metric)
		}
		taken[s], s.Value = true, sample.F
		series = append(series, s)
	}
	return series, nil
}
