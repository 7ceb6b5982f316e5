package promapi

import (
	"math"
	"strconv"
	"time"

	common "github.com/prometheus/common/model"

	"github.com/ganglion/ganglion/internal/query"
	"github.com/ganglion/ganglion/web/param"
)

// The engine counts nanoseconds in 64 bits, so it knows about 292 years either side of 1970.
const maxSeconds = 9e9

// clientEnds are how Prometheus's client library writes the beginning and the end of time.
var clientEnds = map[string]float64{"-292273086-05-16T16:47:06Z": -maxSeconds, "292277025-08-18T07:12:54.999999999Z": maxSeconds}

// readTime reads seconds since 1970 or RFC 3339.
func readTime(q *param.Reader, name string, fallback time.Time) time.Time {
	text := q.Text(name)
	if text == "" {
		return fallback
	}
	seconds, err := strconv.ParseFloat(text, 64)
	if moment, notDate := time.Parse(time.RFC3339Nano, text); notDate == nil {
		seconds, err = float64(moment.UnixMilli())/1000, nil
	} else if end, ok := clientEnds[text]; ok {
		seconds, err = end, nil
	}
	if err != nil || math.IsNaN(seconds) {
		q.Fail(name, "%.40q is neither seconds since 1970 nor a time such as 2027-01-04T12:00:00Z", text)
		return fallback
	}
	return time.UnixMilli(int64(math.Round(min(max(seconds, -maxSeconds), maxSeconds) * 1000)))
}

// readDuration reads seconds or the like of 1h30m. It returns 0 if the parameter is unset.
func readDuration(q *param.Reader, name string) time.Duration {
	text := q.Text(name)
	if text == "" {
		return 0
	}
	duration, err := common.ParseDuration(text)
	if seconds, notNumber := strconv.ParseFloat(text, 64); notNumber == nil && seconds >= 0 && seconds < maxSeconds {
		duration, err = common.Duration(math.Round(seconds*1e9)), nil
	}
	if err != nil {
		q.Fail(name, "%.40q is neither a number of seconds nor a duration such as 1h30m", text)
	}
	return time.Duration(duration)
}

func readLimit(q *param.Reader) int { return q.Int("limit", 0, 0, math.MaxInt32) }

// limited cuts a list to a limit, unless that is 0.
func limited[List ~[]T, T any](list List, limit int) (_ List, warnings []string) {
	switch {
	case list == nil:
		return List{}, nil
	case limit > 0 && len(list) > limit:
		return list[:limit], []string{"results truncated due to limit"}
	}
	return list, nil
}

func readMatch(q *param.Reader) query.Match {
	match := query.Match{
		Start: readTime(q, "start", time.UnixMilli(query.MinTime)).UnixMilli(),
		End:   readTime(q, "end", time.UnixMilli(query.MaxTime)).UnixMilli(),
	}
	for _, text := range q.List("match") {
		selector, err := query.Parser().ParseMetricSelector(text)
		if err != nil {
			q.Fail("match[]", "%v", err)
		}
		match.Selectors = append(match.Selectors, selector)
	}
	return match
}
