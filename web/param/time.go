package param

import (
	"regexp"
	"strconv"
	"strings"
	"time"
	_ "time/tzdata" // tz works in a container without zone files
)

const (
	hour = 3600
	day  = 24 * hour
	// maxSpan is the longest window, and latest the last second of the year 9999.
	maxSpan = 20 * 366 * day
	latest  = 253402300799
)

// Window is a span of time that a request asks about.
type Window struct {
	From, To int64
	Zone     *time.Location
}

// Seconds is the window's length.
func (w Window) Seconds() int64 { return w.To - w.From }

// Window reads r, tz and the two named ends. A start overrides r.
func (r *Reader) Window(startName, endName string, now time.Time) Window {
	now = now.In(r.Zone())
	w := Window{To: r.Time(endName, now, now.Unix()), Zone: now.Location()}
	length := int64(hour)
	if text := r.Text("r"); text != "" && r.Text(startName) == "" {
		var ok bool
		if length, ok = ParseRange(text); !ok {
			r.Fail("r", "%.40q is not hour, 2hr, 4hr, day, week, month, year or a length such as 90m", text)
		}
	}
	w.From = r.Time(startName, now, max(w.To-length, 0))
	if w.From >= w.To {
		r.Fail(startName, "the start must be before the end")
	} else if w.Seconds() > maxSpan {
		r.Fail(startName, "the window may be at most 20 years long")
	}
	return w
}

// Zone returns the zone that tz names, or the server's.
func (r *Reader) Zone() *time.Location {
	name := r.Text("tz")
	if name == "" {
		return time.Local
	}
	zone, err := time.LoadLocation(name)
	if err != nil {
		r.Fail("tz", "%.40q is not a zone such as Europe/Paris or UTC", name)
		return time.Local
	}
	return zone
}

// Time returns a moment in Unix seconds, or fallback if it is unset.
func (r *Reader) Time(name string, now time.Time, fallback int64) int64 {
	text := r.Text(name)
	if text == "" {
		return fallback
	}
	moment, ok := ParseTime(text, now)
	if !ok {
		r.Fail(name, "%.40q is not a time; write Unix seconds, 2027-01-31T14:00:00Z, 01/31/2027 14:00 or -2 days", text)
		return fallback
	}
	return moment
}

// ParseRange reads a length such as "day", "2hr" or "90m". Ganglia's month is
// 28 days and its year 364.
func ParseRange(text string) (int64, bool) {
	text = strings.ToLower(strings.TrimSpace(text))
	unit := strings.TrimLeft(text, "0123456789")
	count := int64(1)
	if digits := text[:len(text)-len(unit)]; digits != "" {
		count, _ = strconv.ParseInt(digits, 10, 32)
	}
	seconds := count * unitSeconds(strings.TrimSpace(unit))
	return seconds, seconds > 0 && seconds <= maxSpan
}

func unitSeconds(unit string) int64 {
	switch unit {
	case "s", "sec", "secs", "second", "seconds":
		return 1
	case "m", "min", "mins", "minute", "minutes":
		return 60
	case "h", "hr", "hrs", "hour", "hours":
		return hour
	case "d", "day", "days":
		return day
	case "w", "wk", "week", "weeks":
		return 7 * day
	case "mon", "month", "months":
		return 28 * day
	case "y", "yr", "year", "years":
		return 364 * day
	}
	return 0
}

var dateLayouts = []string{
	time.RFC3339, time.RFC1123Z, time.DateTime, time.DateOnly,
	"2006-01-02T15:04:05", "2006-01-02T15:04", "2006-01-02 15:04", "2006-01-02 15:04:05 -0700",
	"1/2/2006 15:04:05", "1/2/2006 15:04", "1/2/2006", "1/2/06 15:04", "15:04 20060102",
}

// ParseTime reads Unix seconds, a date in now's zone, or a time relative to now.
func ParseTime(text string, now time.Time) (int64, bool) {
	text = strings.TrimSpace(text)
	moment, ok := parseTime(text, now)
	return moment, ok && ValidTime(moment)
}

// ValidTime reports whether Unix seconds lie between 1970 and the year 9999.
func ValidTime(moment int64) bool { return moment >= 0 && moment <= latest }

func parseTime(text string, now time.Time) (int64, bool) {
	if seconds, err := strconv.ParseInt(text, 10, 64); err == nil {
		if seconds < 0 {
			seconds += now.Unix()
		}
		return seconds, true
	}
	for _, layout := range dateLayouts {
		if date, err := time.ParseInLocation(layout, text, now.Location()); err == nil {
			return date.Unix(), true
		}
	}
	return parseRelative(strings.ToLower(text), now)
}

var offsetPattern = regexp.MustCompile(`^\s*([+-]?)\s*(\d{1,9})\s*([a-z]+)`)

// parseRelative reads "now", "-2 days", "now -1 week", "3 hours ago" and "-1d2h".
func parseRelative(text string, now time.Time) (int64, bool) {
	rest, past := strings.CutSuffix(strings.TrimPrefix(text, "now"), " ago")
	sign := 1
	if past {
		sign = -1
	}
	for rest != "" {
		match := offsetPattern.FindStringSubmatch(rest)
		if match == nil {
			return 0, false
		}
		if match[1] != "" {
			sign, _ = strconv.Atoi(match[1] + "1")
		}
		count, _ := strconv.Atoi(match[2])
		unit := unitSeconds(match[3])
		switch {
		case unit == 0 || int64(count)*unit > maxSpan:
			return 0, false
		case unit == 364*day:
			now = now.AddDate(sign*count, 0, 0)
		case unit == 28*day:
			now = now.AddDate(0, sign*count, 0)
		default:
			now = now.Add(time.Duration(int64(sign*count)*unit) * time.Second)
		}
		rest = rest[len(match[0]):]
	}
	return now.Unix(), text != ""
}
