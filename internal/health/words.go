package health

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

const (
	// maxNamed is how many names a sentence spells out.
	maxNamed = 3
	// maxHostList is the longest host list that a sentence holds.
	maxHostList = 60
)

// List writes "a", "a and b", "a, b and c", "n[1-9]" or "a, b, c and 2 more".
// The names may be only the first of count.
func List(names []string, count int64) string {
	last := len(names) - 1
	if count > maxNamed {
		if ranges := HostList(names); int64(len(names)) == count && len(ranges) <= maxHostList && strings.Contains(ranges, "[") {
			return ranges
		}
		named := names[:min(len(names), maxNamed)]
		return fmt.Sprintf("%s and %d more", strings.Join(named, ", "), count-int64(len(named)))
	}
	if last < 1 {
		return strings.Join(names, "")
	}
	return strings.Join(names[:last], ", ") + " and " + names[last]
}

// numbered finds the last number in a name's first label, so that a domain's digits stay in the suffix.
var numbered = regexp.MustCompile(`^((?:[0-9]+\.){3}|[^.]*?)([0-9]{1,18})([^.0-9]*(?:\..*)?)$`)

type numberedName struct {
	prefix, digits, suffix string
	number                 int64
}

// HostList writes names as Slurm does: "gpu3,n[01-16,20]".
func HostList(names []string) string {
	parsed := make([]numberedName, len(names))
	for i, name := range names {
		parsed[i].prefix = name
		if match := numbered.FindStringSubmatch(name); match != nil {
			number, _ := strconv.ParseInt(match[2], 10, 64)
			parsed[i] = numberedName{match[1], match[2], match[3], number}
		}
	}
	slices.SortFunc(parsed, func(a, b numberedName) int {
		return cmp.Or(cmp.Compare(a.prefix, b.prefix), cmp.Compare(a.suffix, b.suffix), cmp.Compare(len(a.digits), len(b.digits)), cmp.Compare(a.number, b.number))
	})
	var lists []string
	for len(parsed) > 0 {
		first, count := parsed[0], 1
		for first.digits != "" && count < len(parsed) && parsed[count].prefix == first.prefix && parsed[count].suffix == first.suffix {
			count++
		}
		numbers := first.digits
		if count > 1 {
			numbers = "[" + ranges(parsed[:count]) + "]"
		}
		lists, parsed = append(lists, first.prefix+numbers+first.suffix), parsed[count:]
	}
	return strings.Join(lists, ",")
}

// ranges joins runs of numbers. A run's first number gives the width of all.
func ranges(names []numberedName) string {
	var runs []string
	for len(names) > 0 {
		first, count := names[0], 1
		for count < len(names) && names[count].digits == fmt.Sprintf("%0*d", len(first.digits), first.number+int64(count)) {
			count++
		}
		run := first.digits
		if count > 1 {
			run += "-" + names[count-1].digits
		}
		runs, names = append(runs, run), names[count:]
	}
	return strings.Join(runs, ",")
}

// Duration writes seconds as people say them: "40 s", "2 min 5 s", "47 min".
func Duration(seconds int64) string {
	const minute, hour, day = 60, 60 * 60, 24 * 60 * 60
	pair := func(large int64, largeUnit string, small int64, smallUnit string) string {
		if rest := seconds % large / small; rest > 0 && seconds < 10*large {
			return fmt.Sprintf("%d %s %d %s", seconds/large, largeUnit, rest, smallUnit)
		}
		return fmt.Sprintf("%d %s", seconds/large, largeUnit)
	}
	switch {
	case seconds < minute:
		return fmt.Sprintf("%d s", max(0, seconds))
	case seconds < hour:
		return pair(minute, "min", 1, "s")
	case seconds < day:
		return pair(hour, "h", minute, "min")
	default:
		return pair(day, "d", hour, "h")
	}
}
