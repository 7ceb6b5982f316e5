package legacy

import (
	"math"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/ganglion/ganglion/internal/model"
	"github.com/ganglion/ganglion/web/endpoint"
	"github.com/ganglion/ganglion/web/graph"
	"github.com/ganglion/ganglion/web/param"
)

// lenient reads a graph's URL as stock does.
func lenient(f endpoint.Func) endpoint.Func {
	return func(c *endpoint.Call) (any, error) {
		q := param.Parse(escapeStrayPercents(c.URL.RawQuery))
		dropNonsense(q)
		// The download buttons of Compare Hosts give the metric as a parameter without a value.
		if metric, _, _ := strings.Cut(c.URL.RawQuery, "&hreg"); q.Has("hreg") && !strings.ContainsAny(metric, "=&") && q.Text("m")+q.Text("g")+q.Text("mreg") == "" {
			metric, _ = url.QueryUnescape(metric)
			q.Set("aggregate", "1")
			q.Set("mreg", "^"+regexp.QuoteMeta(metric)+"$")
		}
		c.Query = q
		return f(c)
	}
}

// withoutNonsense returns a bookmark's query as our pages can read it.
func withoutNonsense(query string) string {
	query = escapeStrayPercents(query)
	q := param.Parse(query)
	dropNonsense(q)
	return strings.Join(slices.DeleteFunc(strings.Split(query, "&"), func(pair string) bool {
		name, _, _ := strings.Cut(pair, "=")
		return !q.Has(name) && !strings.ContainsAny(name, "[%+")
	}), "&")
}

// dropNonsense ignores what stock ignores. Its pages and people's scripts send such
// things as x=undefined and width=auto, which only concern the look. What chooses
// the data or the time is still refused if it makes no sense.
func dropNonsense(q *param.Reader) {
	number := func(name string) (float64, bool) { return model.ParseNumber(strings.TrimSpace(q.Text(name))) }
	keepIf := func(name string, choices ...string) {
		if !slices.Contains(choices, strings.ToLower(q.Text(name))) {
			q.Set(name)
		}
	}
	for _, name := range []string{"x", "n", "warn", "crit", "scale", "js"} {
		// x=0 is the cluster page's way to ask for no fixed axis.
		if value, ok := number(name); !ok || name == "x" && value == 0 {
			q.Set(name)
		}
	}
	for name, limits := range map[string][2]float64{
		"width": {20, 4000}, "height": {20, 2000}, "lw": {0, 5}, "maxrows": {1, graph.MaxPoints}, "step": {1, 1 << 30},
		"trendhistory": {1, 120}, "trendrange": {0, 120},
	} {
		if value, ok := number(name); ok && (value > 0 || limits[0] == 0) {
			q.Set(name, strconv.Itoa(int(min(max(math.Round(value), limits[0]), limits[1]))))
		} else {
			q.Set(name)
		}
	}
	for _, name := range []string{"ts", "trend", "show_total", "lgnd_xh", "sortit"} {
		keepIf(name, "0", "1", "false", "true", "no", "yes", "off", "on")
	}
	keepIf("gtype", "line", "stack", "percent")
	keepIf("image_format", "png", "svg")
}

// escapeStrayPercents makes a % that begins no escape stand for itself, as in PHP.
func escapeStrayPercents(query string) string {
	parts := strings.Split(query, "%")
	for i, part := range parts[1:] {
		if len(part) < 2 || strings.Trim(part[:2], "0123456789abcdefABCDEF") != "" {
			parts[i+1] = "25" + part
		}
	}
	return strings.Join(parts, "%")
}
