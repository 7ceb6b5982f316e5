package health

import (
	"fmt"
	"strings"

	"github.com/ganglion/ganglion/internal/hostlist"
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
		if ranges := hostlist.Fold(names); int64(len(names)) == count && len(ranges) <= maxHostList && strings.Contains(ranges, "[") {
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
