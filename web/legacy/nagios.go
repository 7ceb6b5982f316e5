package legacy

import (
	"cmp"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/ganglion/ganglion/internal/health/state"
	"github.com/ganglion/ganglion/internal/model"
	"github.com/ganglion/ganglion/web/endpoint"
	"github.com/ganglion/ganglion/web/param"
)

// The words that stock's shell wrappers turn into exit codes.
const (
	statusOK       = "OK"
	statusWarning  = "WARNING"
	statusCritical = "CRITICAL"
	statusUnknown  = "UNKNOWN"
)

const (
	noSuchHost   = "Hostname info not available. Likely invalid hostname"
	noSuchMetric = "Invalid metric request for this host. Please check metric exists."
	maxRules     = 100
)

// verdict is a check's one line.
type verdict struct{ status, text string }

func say(status, format string, args ...any) verdict {
	return verdict{status, fmt.Sprintf(format, args...)}
}

func (v verdict) String() string { return v.status + " " + v.text }

type check func(*endpoint.Call) verdict

func nagiosChecks() map[string]check {
	return map[string]check{
		"check_metric":                onHost(false, checkMetric),
		"check_heartbeat":             onHost(true, checkHeartbeat),
		"check_multiple_metrics":      onHost(true, checkMetrics),
		"check_multiple_metrics_warn": onHost(true, checkMetricsWithWarnings),
		"check_host_regex":            onHosts(checkHosts),
		"check_metric_regex":          onHosts(checkMetricPatterns),
		"check_value_same_everywhere": onHosts(checkSame),
		"check_for_stuck_gmonds":      checkStuck,
		// Cron jobs call these to fill stock's cache.
		"warmup_metric_cache":  func(*endpoint.Call) verdict { return say(statusOK, "There is no cache to warm") },
		"warmup_ganglia_cache": func(*endpoint.Call) verdict { return say(statusOK, "There is no cache to warm") },
	}
}

// nagios answers with one line, which is UNKNOWN if the request is refused.
func (f *Frontend) nagios(script string, run check) endpoint.Func {
	separator := "|"
	if script == "check_host_regex" {
		separator = "!"
	}
	return func(c *endpoint.Call) (any, error) {
		result, status := verdict{}, http.StatusOK
		err := f.Guard.CheckRead(c.Request)
		if err == nil {
			result = run(c)
		}
		if err = cmp.Or(err, c.TakeFault()); err != nil {
			refusal := f.Run.Explain(c.Reply, c.Request, err)
			result, status = verdict{statusUnknown, refusal.Message}, refusal.Status
		}
		line := result.status + separator + strings.NewReplacer("\n", " ", "\r", " ").Replace(result.text)
		return endpoint.Raw{Type: "text/plain; charset=utf-8", Body: []byte(line), Status: status}, nil
	}
}

// absence says why a host's values cannot be judged, if they cannot.
func (m member) absence(now int64) (verdict, bool) {
	switch condition, since := state.Of(m.cluster, m.Host); condition {
	case state.Down:
		return say(statusCritical, "%s is down: last beacon received %s", m.Name, uptime(model.Age(since, now))), true
	case state.Unreachable:
		return say(statusUnknown, "%s cannot be seen: its source %s is unreachable", m.Name, m.cluster.Source), true
	}
	return verdict{}, false
}

func uptime(seconds int64) string {
	days := fmt.Sprint(seconds/86400, " days")
	if seconds/86400 == 1 {
		days = "1 day"
	}
	return fmt.Sprintf("%s, %d:%02d:%02d", days, seconds/3600%24, seconds/60%60, seconds%60)
}

// onHost runs a check of one host, unless that host is unknown or not known to be alive.
func onHost(partial bool, run func(*param.Reader, member) verdict) check {
	return func(c *endpoint.Call) verdict {
		name := c.Query.Required("host")
		host, found := findHost(c.Grid, name, partial)
		if !found {
			return say(statusUnknown, "%s - %s", name, noSuchHost)
		}
		if reason, absent := host.absence(c.Now.Unix()); absent {
			return reason
		}
		return run(c.Query, host)
	}
}

// rule is a metric with the conditions under which it is bad, the mildest first.
type rule struct {
	metric string
	limits []limit
}

type limit struct {
	operator, value string
	total           bool // it is for the sum over the hosts
}

// readRules reads "metric,operator,value" with the given number of limits, joined by colons.
func readRules(q *param.Reader, limits int, moreOperators ...string) (rules []rule) {
	for text := range strings.SplitSeq(strings.Trim(q.Required("checks"), ":"), ":") {
		fields := strings.Split(text, ",")
		if len(fields) != 1+2*limits || len(rules) == maxRules {
			q.Fail("checks", "write up to %d checks as metric%s, joined by colons", maxRules, strings.Repeat(",operator,value", limits))
			return nil
		}
		r := rule{metric: fields[0]}
		for pair := range slices.Chunk(fields[1:], 2) {
			r.limits = append(r.limits, readLimit(q, "checks", pair[0], pair[1], moreOperators...))
		}
		rules = append(rules, r)
	}
	return rules
}

func readLimit(q *param.Reader, name, operator, value string, moreOperators ...string) limit {
	if operators := append([]string{"more", "less", "equal", "notequal"}, moreOperators...); !slices.Contains(operators, operator) {
		q.Fail(name, "the operator %.40q is not one of %s", operator, strings.Join(operators, ", "))
	}
	return limit{strings.TrimPrefix(operator, "total"), value, strings.HasPrefix(operator, "total")}
}

// broken reports whether a value is bad. With inclusive, one at the limit is.
// What is not a number is never within a numeric limit.
func (l limit) broken(text string, inclusive bool) bool {
	value, isNumber := model.ParseNumber(text)
	bound, isBound := model.ParseNumber(l.value)
	equal := strings.TrimSpace(text) == strings.TrimSpace(l.value) || isNumber && isBound && value == bound
	switch {
	case l.operator == "equal":
		return equal
	case l.operator == "notequal":
		return !equal
	case !isNumber || !isBound:
		return true
	case equal:
		return inclusive
	}
	return value > bound == (l.operator == "more")
}

func reading(metric model.Metric) string {
	return fmt.Sprintf("%s = %s %s", metric.Name, metric.Value, metric.Units)
}

// stopped is the verdict on a value that is no longer being sent.
func stopped(metric model.Metric, prefix string) verdict {
	return say(statusUnknown, "%s%s has not been sent since %s", prefix, metric.Name, time.Unix(metric.Updated, 0).UTC().Format(time.RFC3339))
}

func (l limit) judge(metric model.Metric, prefix string) verdict {
	if metric.Stale {
		return stopped(metric, prefix)
	}
	if l.broken(metric.Value, true) {
		return verdict{statusCritical, prefix + reading(metric)}
	}
	return verdict{statusOK, prefix + reading(metric)}
}

func checkMetric(q *param.Reader, host member) verdict {
	name, bound := q.Required("metric_name"), readLimit(q, "operator", q.Required("operator"), q.Required("critical_value"))
	metric, found := host.metric(name)
	if !found {
		return say(statusUnknown, "%s - %s", name, noSuchMetric)
	}
	return bound.judge(metric, "")
}

func checkHeartbeat(q *param.Reader, host member) verdict {
	status := statusOK
	if host.silence() >= int64(q.Int("threshold", 25, 0, 1<<30)) {
		status = statusCritical
	}
	return say(status, "Last beacon received %s", uptime(host.silence()))
}

// tally sorts verdicts into the good and the rest.
type tally struct{ good, bad []string }

func (t *tally) add(v verdict) {
	if v.status == statusOK {
		t.good = append(t.good, v.String())
	} else {
		t.bad = append(t.bad, v.String())
	}
}

func checkMetrics(q *param.Reader, host member) verdict {
	var results tally
	for _, r := range readRules(q, 1) {
		if metric, found := host.metric(r.metric); found {
			results.add(r.limits[0].judge(metric, ""))
		} else {
			results.add(say(statusUnknown, "%s not found", r.metric))
		}
	}
	if len(results.bad) == 0 {
		return say(statusOK, " Num OK: %d", len(results.good))
	}
	return say(statusCritical, " Num CRIT/UNK: %d Num OK: %d -- %s", len(results.bad), len(results.good), strings.Join(results.bad, ", "))
}

func checkMetricsWithWarnings(q *param.Reader, host member) verdict {
	readings := map[string][]string{}
	for _, r := range readRules(q, 2) {
		metric, found := host.metric(r.metric)
		if !found {
			continue
		}
		if metric.Stale {
			readings[statusUnknown] = append(readings[statusUnknown], stopped(metric, "").String())
			continue
		}
		status := statusOK
		if r.limits[1].broken(metric.Value, false) {
			status = statusCritical
		} else if r.limits[0].broken(metric.Value, false) {
			status = statusWarning
		}
		readings[status] = append(readings[status], verdict{status, reading(metric)}.String())
	}
	critical, warning, good := readings[statusCritical], readings[statusWarning], readings[statusOK]
	join := func(texts []string) string { return strings.Join(texts, ",") }
	switch {
	case critical != nil:
		return say(statusCritical, "System check - CRIT: (%d) WARN: (%d) OK: (%d) --%s --%s--%s",
			len(critical), len(warning), len(good), join(critical), join(warning), join(good))
	case warning != nil:
		return say(statusWarning, "System check - WARN: (%d) OK: (%d) --%s--%s", len(warning), len(good), join(warning), join(good))
	case readings[statusUnknown] != nil:
		return say(statusUnknown, "System check - UNKNOWN: (%d) OK: (%d) --%s--%s", len(readings[statusUnknown]), len(good), join(readings[statusUnknown]), join(good))
	case good != nil:
		return say(statusOK, "System check - OK: (%d) --%s", len(good), join(good))
	}
	return say(statusUnknown, "System check - No metrics returned values")
}
