package query

import (
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/ganglion/ganglion/internal/budget"
)

func TestWhatAnExpressionMultipliesIsCharged(t *testing.T) {
	store, now := OpenStore(t, 35), time.Now()
	noisyRows(1, 1, now.UnixMilli()-30*day, now.UnixMilli()-30*day+minute, store.Append)
	noisyRows(500, 1, now.UnixMilli()-10*minute, now.UnixMilli(), store.Append)
	nested := func(depth int, inner, format string) string {
		for range depth {
			inner = fmt.Sprintf(format, inner)
		}
		return inner
	}
	memory := budget.New(64 << 20)
	engine := New(Options{History: store, Memory: memory})
	for _, c := range []struct {
		expr  string
		steps int
		want  error
	}{
		{nested(7, `label_replace(vector(1), "a", "x", "", "")`, `label_join(%s, "a", ""`+strings.Repeat(`, "a"`, 10)+`)`), 1, budget.ErrExceeded},
		{nested(16, "ganglia_load0", `label_replace(%s, "host", "$1$1", "host", ("(.*)"))`), 1, budget.ErrExceeded},
		{nested(30, "ganglia_load0", `label_replace(%s, "host", "x$1", "host", "(.*)")`), 1, nil},
		{`label_replace(ganglia_load0, "a", "", "host", "(.*a?){1000}")`, 1, errPattern},
		{`ganglia_load0{host=~"(.*a?){1000}"}`, 1, errPattern},
		{"ganglia_load0{host!~ # why\n'" + strings.Repeat("a{1000}", 20) + "'}", 1, errPattern},
		{`ganglia_load0{host=~"` + strings.Repeat(`n0000\\d.*|`, 2000) + `"}`, 1, nil},
		{`count_values("v", ganglia_load0 * time())`, 500, budget.ErrExceeded},
		{`count_values by (host) ("v", ganglia_load0)`, 1000, budget.ErrExceeded},
		{`count_values("v", ganglia_load0)`, 1000, nil},
		{"ganglia_load0 @ end()", 10_000, budget.ErrExceeded},
		{"max_over_time(ganglia_load0[5m:1m])", 10_000, budget.ErrExceeded},
		{"max_over_time(vector(" + nested(100, "time()", "time() + (%s)") + ")[1m:1ms])", 1, budget.ErrExceeded},
		{"quantile_over_time(0.5, vector(time())[1h:10ms])", 10_000, ErrTooLong},
		{`quantile_over_time(0.5, ganglia_load0{host="n00000"}[30d])`, 10_000, ErrTooLong},
	} {
		request := Request{Expr: c.expr, End: now}
		if c.steps > 1 {
			request.Start, request.Step = now.Add(-10*time.Minute), 10*time.Minute/time.Duration(c.steps)
		}
		if err := engine.Run(t.Context(), request, func(Answer) error { return nil }); !errors.Is(err, c.want) {
			t.Errorf("%.80s: %v; want %v", c.expr, err, c.want)
		}
		if used := memory.Usage().Used; used != 0 {
			t.Errorf("%.80s leaves %d bytes claimed", c.expr, used)
		}
	}
	if _, err := Parser().ParseMetricSelector(`a{b=~"(.*a?){1000}"}`); !errors.Is(err, errPattern) {
		t.Errorf("a selector alone: %v", err)
	}
}
