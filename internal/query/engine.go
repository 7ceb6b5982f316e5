// Package query evaluates PromQL over history, with Prometheus's own engine.
//
// The series are those of remote write and /metrics; package export names them.
// Long ranges are read from rollups where that gives the same answer as the samples
// would. Where the samples are gone and the answer may differ, it has a warning.
package query

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/prometheus/prometheus/model/labels"
	"github.com/prometheus/prometheus/promql"
	"github.com/prometheus/prometheus/promql/parser"

	"github.com/ganglion/ganglion/internal/budget"
	"github.com/ganglion/ganglion/internal/history"
	"github.com/ganglion/ganglion/internal/model"
)

// These are Prometheus's defaults, so that a query means the same in both.
const (
	defaultLookback     = 5 * time.Minute
	defaultSubqueryStep = time.Minute
	maxSamples          = 50_000_000
	maxTime             = 2 * time.Minute
)

// Options are an engine's sources. Only History is required.
type Options struct {
	History *history.Store
	// Older has the averages from before History began, of the series that Grid knows.
	Older        Older
	Grid         func() *model.Grid
	FoldHostCase bool
	Memory       *budget.Budget
}

// Client is whom an engine answers. The zero Client sees everything, and draws on Options.Memory.
type Client struct {
	SeesCluster func(cluster string) bool
	// SeesOwn is also asked about each series that gmetad made itself.
	SeesOwn func(labels.Labels) bool
	// Reserve charges the client for memory, or refuses. The client releases it.
	Reserve func(bytes int64) error
}

// Engine answers queries. It is safe for concurrent use.
type Engine struct {
	options    Options
	client     Client
	prometheus *promql.Engine
}

// New returns an engine. It keeps nothing between queries.
func New(options Options) *Engine {
	if options.Grid == nil {
		options.Grid = func() *model.Grid { return &model.Grid{} }
	}
	return &Engine{options: options, prometheus: promql.NewEngine(promql.EngineOpts{
		Parser: Parser(), MaxSamples: maxSamples, Timeout: maxTime, LookbackDelta: defaultLookback, EnableAtModifier: true, EnableNegativeOffset: true,
		NoStepSubqueryIntervalFn: func(int64) int64 { return defaultSubqueryStep.Milliseconds() },
	})}
}

// For returns the engine as it answers a client.
func (e *Engine) For(client Client) *Engine { return &Engine{e.options, client, e.prometheus} }

// Request is an expression to evaluate at each step from Start to End, or with no Step, at End.
type Request struct {
	Expr       string
	Start, End time.Time
	Step       time.Duration
	Lookback   time.Duration // five minutes if unset
}

// ExprError is a fault in an expression that shows before it is evaluated.
type ExprError struct{ error }

func (e ExprError) Unwrap() error { return e.error }

// Answer is the value of an expression, and what its reader should know about it.
type Answer struct {
	Value           parser.Value
	Warnings, Infos []string
}

// maxAnnotations is how many warnings and infos Prometheus gives.
const maxAnnotations = 10

// Run evaluates a request. The answer is valid only until use returns.
func (e *Engine) Run(ctx context.Context, request Request, use func(Answer) error) (err error) {
	q := e.newQuerier(ctx)
	defer q.release()
	if err := q.charge(int64(len(request.Expr))*exprBytes, 0); err != nil {
		return err
	}
	var query promql.Query
	if options := promql.NewPrometheusQueryOpts(false, request.Lookback, nil); request.Step == 0 {
		query, err = e.prometheus.NewInstantQuery(ctx, q, options, request.Expr, request.End)
	} else {
		query, err = e.prometheus.NewRangeQuery(ctx, q, options, request.Expr, request.Start, request.End, request.Step)
	}
	if err != nil {
		return ExprError{err}
	}
	defer query.Close()
	result := q.exec(query)
	if result.Err != nil {
		return result.Err
	}
	warnings, infos := result.Warnings.AsStrings(request.Expr, maxAnnotations, maxAnnotations)
	slices.Sort(warnings)
	slices.Sort(infos)
	return use(Answer{result.Value, append(q.caveats.sentences(), warnings...), infos})
}

// Instant evaluates a rule's expression. A scalar becomes one sample without labels.
// Rules run too often to open RRD files, so they see only History.
func (e *Engine) Instant(ctx context.Context, expr string, at time.Time) (vector promql.Vector, err error) {
	recent := *e
	recent.options.Older = nil
	err = recent.Run(ctx, Request{Expr: expr, End: at}, func(answer Answer) error {
		switch value := answer.Value.(type) {
		case promql.Vector:
			vector = value
		case promql.Scalar:
			vector = promql.Vector{{T: value.T, F: value.V}}
		default:
			return ExprError{fmt.Errorf("the expression gives a %s, and not an instant vector or a scalar", parser.DocumentedType(value.Type()))}
		}
		return nil
	})
	return vector, err
}

// Range evaluates an expression at each step.
func (e *Engine) Range(ctx context.Context, expr string, start, end time.Time, step time.Duration) (matrix promql.Matrix, err error) {
	if step < time.Millisecond {
		return nil, errors.New("the step must be a millisecond or more")
	}
	err = e.Run(ctx, Request{Expr: expr, Start: start, End: end, Step: step}, func(answer Answer) error {
		series, _ := answer.Value.(promql.Matrix)
		for _, s := range series {
			matrix = append(matrix, promql.Series{Metric: s.Metric, Floats: slices.Clone(s.Floats)})
		}
		return nil
	})
	return matrix, err
}
