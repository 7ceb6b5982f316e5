package query

import (
	"math"
	"slices"
	"sync"

	"github.com/prometheus/prometheus/promql"
	"github.com/prometheus/prometheus/promql/parser"
	"github.com/prometheus/prometheus/util/annotations"
)

// tally charges for the series that a count_values is about to make. That is one for each value that it
// meets at any step, which nothing tells beforehand. So its input goes through a function of ours.
type tally struct {
	*querier
	aggregate *parser.AggregateExpr
	steps     int64
	seen      map[[2]uint64]bool // by group and value
	buffer    []byte
}

// tallyFunction is unknown to the parser, so no expression can name it.
var tallyFunction = &parser.Function{Name: "tally", ArgTypes: []parser.ValueType{parser.ValueTypeVector, parser.ValueTypeString}, ReturnType: parser.ValueTypeVector}

// attached has each tally by its call's last argument, as the engine tells a function nothing else of the query.
var attached sync.Map

func init() {
	promql.FunctionCalls[tallyFunction.Name] = func(in []promql.Vector, _ promql.Matrix, args parser.Expressions, helper *promql.EvalNodeHelper) (promql.Vector, annotations.Annotations) {
		found, _ := attached.Load(args[1])
		if t, ok := found.(*tally); ok {
			if err := t.count(in[0]); err != nil {
				panic(err) // This is how the engine's functions fail.
			}
		}
		return append(helper.Out, in[0]...), nil
	}
}

func (t *tally) attach() (detach func()) {
	key := &parser.StringLiteral{}
	t.seen, t.aggregate.Expr = map[[2]uint64]bool{}, &parser.Call{Func: tallyFunction, Args: parser.Expressions{t.aggregate.Expr, key}}
	slices.Sort(t.aggregate.Grouping)
	attached.Store(key, t)
	return func() { attached.Delete(key) }
}

func (t *tally) count(samples promql.Vector) error {
	before := len(t.seen)
	for _, sample := range samples {
		var group uint64
		if t.aggregate.Without {
			group, t.buffer = sample.Metric.HashWithoutLabels(t.buffer, t.aggregate.Grouping...)
		} else {
			group, t.buffer = sample.Metric.HashForLabels(t.buffer, t.aggregate.Grouping...)
		}
		t.seen[[2]uint64{group, math.Float64bits(sample.F)}] = true
	}
	return t.charge(int64(len(t.seen)-before)*(seriesBytes+t.relabelBytes+t.steps*pointBytes), 0)
}
