package legacy

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/ganglion/ganglion/internal/health/state"
	"github.com/ganglion/ganglion/internal/model"
	"github.com/ganglion/ganglion/internal/summary"
	"github.com/ganglion/ganglion/web/endpoint"
	"github.com/ganglion/ganglion/web/param"
)

// onHosts runs a check of the live hosts that hreg matches. The others start it
// off as failures, where stock passes over them.
func onHosts(run func(q *param.Reader, live []member, results tally) verdict) check {
	return func(c *endpoint.Call) verdict {
		pattern := c.Query.Required("hreg")
		hosts := matchingHosts(c, c.Query.Hosts("hreg").Among(c.Grid))
		if len(hosts) == 0 || c.Query.Err() != nil {
			return say(statusUnknown, "No host matches %s", pattern)
		}
		var live []member
		var results tally
		for _, host := range hosts {
			if reason, absent := host.absence(c.Now.Unix()); absent {
				results.add(reason)
			} else {
				live = append(live, host)
			}
		}
		return run(c.Query, live, results)
	}
}

func (t *tally) failure() verdict {
	return say(statusCritical, "# Services OK = %d, CRIT/UNK = %d ; %s", len(t.good), len(t.bad), strings.Join(t.bad, ", "))
}

func checkHosts(q *param.Reader, live []member, results tally) verdict {
	rules, ignoreUnknowns := readRules(q, 1, "totalmore", "totalless"), q.Flag("ignore_unknowns")
	totals := make([]model.Summary, len(rules))
	for _, host := range live {
		for i, r := range rules {
			switch metric, found := host.metric(r.metric); {
			case !found && ignoreUnknowns:
			case !found:
				results.add(say(statusUnknown, "%s %s not found", host.Name, r.metric))
			case r.limits[0].total && !metric.Stale:
				if sum := (model.Sum{Descriptor: metric.Descriptor}); sum.Add(metric.Value) {
					totals[i].Metrics = append(totals[i].Metrics, sum)
				} else {
					results.add(say(statusUnknown, "%s %s is not a number", host.Name, r.metric))
				}
			default:
				results.add(r.limits[0].judge(metric, host.Name+" "))
			}
		}
	}
	for i, parts := range totals {
		if merged := summary.Merge(parts); merged.Unlike != nil {
			results.add(say(statusUnknown, "%s has no total, as its senders disagree on its units or slope", rules[i].metric))
		} else if merged.Metrics != nil {
			total := merged.Metrics[0]
			sum := model.Metric{Descriptor: total.Descriptor, Value: strconv.FormatFloat(total.Sum, 'g', 14, 64)}
			pattern, bound := q.Text("hreg"), rules[i].limits[0]
			if !bound.broken(sum.Value, true) {
				pattern = `"` + pattern + `"` // as stock words it
			}
			results.add(bound.judge(sum, pattern+" Total of "))
		}
	}
	if len(results.bad) > 0 {
		return results.failure()
	}
	return say(statusOK, "# Services OK = %d ; %s", len(results.good), strings.Join(results.good, ","))
}

func checkMetricPatterns(q *param.Reader, live []member, results tally) verdict {
	for _, r := range readRules(q, 1) {
		pattern, err := param.Compile(r.metric)
		if err != nil {
			q.Fail("checks", "%v", err)
			break
		}
		matches := map[*model.Descriptor]bool{}
		for _, host := range live {
			for _, metric := range host.Current() {
				if _, judged := matches[metric.Descriptor]; !judged {
					matches[metric.Descriptor] = pattern.Match(metric.Name)
				}
				if matches[metric.Descriptor] {
					results.add(r.limits[0].judge(metric, host.Name+" "))
				}
			}
			if len(results.good)+len(results.bad) > maxReadings {
				q.Fail("checks", "more than %d values match; narrow the patterns", maxReadings)
				return verdict{}
			}
		}
	}
	switch {
	case len(results.bad) > 0:
		return results.failure()
	case len(results.good) == 0:
		return say(statusUnknown, "No metric matches")
	}
	return say(statusOK, "# Services OK = %d", len(results.good))
}

const maxReadings = 200_000

func checkSame(q *param.Reader, live []member, results tally) verdict {
	names := strings.Split(q.Required("checks"), ",")
	if len(names) > maxRules {
		q.Fail("checks", "name at most %d metrics", maxRules)
		return verdict{}
	}
	status := statusOK
	var text strings.Builder
	for _, name := range names {
		values, holders := valuesOf(live, name, &results)
		switch len(values) {
		case 0:
			results.add(say(statusUnknown, "%s not found", name))
		case 1:
			fmt.Fprintf(&text, ", %s same => %d nodes", name, len(holders[values[0]]))
		default:
			status = statusCritical
			fmt.Fprintf(&text, " CRIT %s differs values => ", name)
			for _, value := range values {
				fmt.Fprintf(&text, "%s ( %s ) ", value, strings.Join(holders[value], ","))
			}
		}
	}
	if len(results.bad) > 0 {
		return say(statusCritical, "%s ; %s", text.String(), strings.Join(results.bad, ", "))
	}
	return verdict{status, text.String()}
}

// valuesOf returns a metric's distinct values, and the hosts that hold each. Those
// that have stopped go to the results.
func valuesOf(hosts []member, name string, results *tally) (values []string, holders map[string][]string) {
	holders = map[string][]string{}
	for _, host := range hosts {
		if metric, found := host.metric(name); metric.Stale {
			results.add(stopped(metric, host.Name+" "))
		} else if found {
			if holders[metric.Value] == nil {
				values = append(values, metric.Value)
			}
			holders[metric.Value] = append(holders[metric.Value], host.Name)
		}
	}
	return values, holders
}

// checkStuck finds gmonds whose heartbeat is fresh while their load is not.
func checkStuck(c *endpoint.Call) verdict {
	const freshBeat, staleLoad = 60, 180
	ignored := c.Query.Hosts("ignore_host_reg").Among(c.Grid)
	var stuck, unseen []string
	for _, host := range matchingHosts(c, param.Hosts{}) {
		if !ignored.All() && ignored.Match(host.Name) {
			continue
		}
		load, found := host.Metric("load_one")
		if condition, _ := state.Of(host.cluster, host.Host); !condition.Live() {
			unseen = append(unseen, host.Name)
		} else if found && host.silence() < freshBeat && host.cluster.Polled-load.Updated > staleLoad {
			stuck = append(stuck, host.Name)
		}
	}
	switch {
	case stuck != nil:
		return say(statusCritical, "Restart req'd on stuck gmonds => %s", strings.Join(stuck, ","))
	case unseen != nil:
		return say(statusWarning, "No stuck gmond hosts, but these are not reporting => %s", strings.Join(unseen, ","))
	}
	return say(statusOK, "All gmonds reporting normally. No stuck gmond hosts")
}
