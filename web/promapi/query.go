package promapi

import (
	"context"
	"time"

	"github.com/prometheus/prometheus/promql"

	"github.com/ganglion/ganglion/internal/query"
	"github.com/ganglion/ganglion/web/endpoint"
	"github.com/ganglion/ganglion/web/memory"
	"github.com/ganglion/ganglion/web/param"
)

// maxSteps is Prometheus's limit, which Grafana keeps to.
const maxSteps = 11_000

func (a API) instant(c *endpoint.Call) (any, error) {
	return a.evaluate(c, query.Request{End: readTime(c.Query, "time", c.Now)})
}

func (a API) overRange(c *endpoint.Call) (any, error) {
	q := c.Query
	for _, name := range []string{"start", "end", "step"} {
		q.Required(name)
	}
	request := query.Request{Start: readTime(q, "start", c.Now), End: readTime(q, "end", c.Now), Step: readDuration(q, "step")}
	switch span := request.End.UnixMilli() - request.Start.UnixMilli(); {
	case span < 0:
		q.Fail("end", "it is before start")
	case request.Step < time.Millisecond:
		q.Fail("step", "it must be a millisecond or more")
	case span/request.Step.Milliseconds() > maxSteps:
		q.Fail("step", "this makes more than %d points for each series; choose a longer step", maxSteps)
	}
	return a.evaluate(c, request)
}

func (a API) evaluate(c *endpoint.Call, request query.Request) (raw endpoint.Raw, err error) {
	request.Expr, request.Lookback = c.Query.Required("query"), readDuration(c.Query, "lookback_delta")
	ctx, timeout, limit := c.Context(), readDuration(c.Query, "timeout"), readLimit(c.Query)
	if err := c.Query.Err(); err != nil {
		return raw, err
	}
	if timeout > 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, timeout)
		defer cancel()
	}
	err = a.Engine(ctx).Run(ctx, request, func(answer query.Answer) error {
		var cut []string
		switch value := answer.Value.(type) {
		case promql.Vector:
			answer.Value, cut = limited(value, limit)
		case promql.Matrix:
			answer.Value, cut = limited(value, limit)
		}
		answer.Warnings = append(answer.Warnings, cut...)
		size := sizeOf(answer.Value)
		if err := memory.Reserve(ctx, size); err != nil {
			return err
		}
		raw = endpoint.JSON(appendAnswer(make([]byte, 0, size), answer))
		return nil
	})
	return raw, err
}

func format(c *endpoint.Call) (any, error) {
	expr, err := query.Parser().ParseExpr(c.Query.Required("query"))
	if err != nil {
		return nil, param.Bad("query", "%v", err)
	}
	return success(expr.Pretty(0)), nil
}
