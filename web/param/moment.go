package param

import (
	"cmp"
	_ "embed"
	"encoding/json"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"
)

//go:embed times.json
var timesJSON []byte

// timeGrammar is times.json, compiled.
type timeGrammar struct {
	Units              []timeUnit
	Longest, Latest    int64 // window, and moment
	Unix, Length, Term *regexp.Regexp
	Clock              string
	Dates, Months      []string

	dates []*regexp.Regexp
}

// timeUnit is a number of Seconds. As a distance from now, one with Months follows the calendar.
type timeUnit struct {
	Names   []string
	Seconds float64
	Months  int
}

var grammar = sync.OnceValue(func() *timeGrammar {
	var g timeGrammar
	if err := json.Unmarshal(timesJSON, &g); err != nil {
		panic(err)
	}
	for _, date := range g.Dates {
		g.dates = append(g.dates, regexp.MustCompile(strings.Replace(date, "CLOCK", g.Clock, 1)))
	}
	return &g
})

func unitNamed(name string) timeUnit {
	for _, unit := range grammar().Units {
		if slices.Contains(unit.Names, name) {
			return unit
		}
	}
	return timeUnit{}
}

func normal(text string) string { return strings.ToLower(strings.TrimSpace(text)) }

// ParseRange reads a length such as "day", "2hr" or "90m". Ganglia's month is
// 28 days and its year 364.
func ParseRange(text string) (int64, bool) {
	match := grammar().Length.FindStringSubmatch(normal(text))
	if match == nil {
		return 0, false
	}
	count, _ := strconv.ParseFloat(cmp.Or(match[1], "1"), 64)
	seconds := int64(math.Round(count * unitNamed(match[2]).Seconds))
	return seconds, seconds > 0 && seconds <= grammar().Longest
}

// ParseTime reads Unix seconds, a date in now's zone, or a time relative to now.
func ParseTime(text string, now time.Time) (int64, bool) {
	text = normal(text)
	moment, ok := parseRelative(text, now)
	if grammar().Unix.MatchString(text) {
		moment, _ = strconv.ParseInt(text, 10, 64)
		ok = true
	} else if !ok {
		moment, ok = parseDate(text, now)
	}
	return moment, ok && ValidTime(moment)
}

// ValidTime reports whether Unix seconds lie between 1970 and the year 9999.
func ValidTime(moment int64) bool { return moment >= 0 && moment <= grammar().Latest }

// IsDate reports whether text is a date or a clock reading, which another zone or day may read otherwise.
func IsDate(text string) bool { return dateFields(normal(text)) != nil }

func dateFields(text string) map[string]string {
	for _, pattern := range grammar().dates {
		if match := pattern.FindStringSubmatch(text); match != nil {
			fields := map[string]string{}
			for i, name := range pattern.SubexpNames() {
				fields[name] = match[i]
			}
			return fields
		}
	}
	return nil
}

func parseDate(text string, now time.Time) (int64, bool) {
	fields := dateFields(text)
	number := func(name string) int {
		value, _ := strconv.Atoi(fields[name])
		return value
	}
	year, month, day := now.Date()
	if fields["year"] != "" {
		year, month, day = number("year"), time.Month(number("month")), number("day")
	}
	if len(fields["year"]) == 2 {
		year = 1969 + (year+31)%100
	}
	if name := fields["monthName"]; name != "" {
		month = time.Month(slices.Index(grammar().Months, name) + 1)
	}
	zone := now.Location()
	if fields["zone"] != "" {
		sign, _ := strconv.Atoi(fields["sign"] + "1")
		zone = time.FixedZone("", sign*(number("zoneHour")*3600+number("zoneMinute")*60))
	}
	date := time.Date(year, month, day, 0, 0, 0, 0, time.UTC)
	exists := fields != nil && date.Month() == month && date.Day() == day &&
		max(number("hour"), number("zoneHour")) < 24 && max(number("minute"), number("second"), number("zoneMinute")) < 60
	return time.Date(year, month, day, number("hour"), number("minute"), number("second"), 0, zone).Unix(), exists
}

// parseRelative reads "now", "-2 days", "now -1 week", "3 hours ago" and "-1d2h".
// Months are those of UTC, so that a link means the same in every zone.
func parseRelative(text string, now time.Time) (int64, bool) {
	rest, ago := strings.CutSuffix(strings.TrimPrefix(text, "now"), " ago")
	var sign, months, seconds float64
	if ago {
		sign = -1
	}
	for fallback := "s"; rest != ""; fallback = "" {
		term := grammar().Term.FindStringSubmatch(rest)
		if term == nil || ago && term[1] != "" {
			return 0, false
		}
		if term[1] != "" {
			sign, _ = strconv.ParseFloat(term[1]+"1", 64)
		}
		count, _ := strconv.ParseFloat(term[2], 64)
		unit := unitNamed(cmp.Or(term[3], fallback))
		switch {
		case sign == 0, unit.Seconds == 0, count*unit.Seconds > float64(grammar().Longest), unit.Months > 0 && count != math.Trunc(count):
			return 0, false
		case unit.Months > 0:
			months += sign * count * float64(unit.Months)
		default:
			seconds += sign * math.Round(count*unit.Seconds)
		}
		rest = rest[len(term[0]):]
	}
	return now.UTC().AddDate(0, int(months), 0).Unix() + int64(seconds), text != ""
}
