package remote

import (
	"fmt"
	"net/url"
	"regexp"
	"strconv"
	"strings"
)

// MaxQueryBytes keeps a query under VictoriaMetrics's limit of 16 kB.
const MaxQueryBytes = 12_000

// Pack cuts a list into at least one run, each within the limit or of one item.
func Pack(items []string, limit int, size func(string) int) (runs [][]string) {
	start, used := 0, 0
	for i, item := range items {
		if used += size(item); used > limit && i > start {
			runs, start, used = append(runs, items[start:i]), i, size(item)
		}
	}
	return append(runs, items[start:])
}

// PatternSize is what a name adds to a Matcher.
func PatternSize(name string) int { return len(anyOf(name)) }

// anyOf returns a quoted pattern that matches just the given names.
func anyOf(names ...string) string {
	quoted := make([]string, len(names))
	for i, name := range names {
		quoted[i] = regexp.QuoteMeta(name)
	}
	return strconv.Quote(strings.Join(quoted, "|"))
}

// Matcher returns a label matcher, with a comma before it.
func Matcher(label string, values ...string) string {
	if len(values) == 1 {
		return "," + label + "=" + strconv.Quote(values[0])
	}
	return "," + label + "=~" + anyOf(values...)
}

// Selector selects the series with any of the names that pass the matchers.
func Selector(names []string, matchers string) string {
	return "{" + Matcher("__name__", names...)[1:] + matchers + "}"
}

// SamplesQuery asks for the samples themselves between two times.
func SamplesQuery(selector string, from, to int64) url.Values {
	return url.Values{"query": {fmt.Sprintf("%s[%ds]", selector, to-from)}, "time": {strconv.FormatInt(to, 10)}}
}
