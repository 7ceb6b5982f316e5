package web

import (
	"net/url"
	"strconv"
	"strings"
	"time"

	"github.com/ganglion/ganglion/web/param"
)

// pinDates rewrites the dates in a page's address as Unix seconds. As in stock,
// one without a zone is in the server's, which a browser cannot know.
func pinDates(query string, now time.Time) string {
	q := param.Parse(query)
	now = now.In(q.Zone())
	pairs := strings.Split(query, "&")
	for i, pair := range pairs {
		name, escaped, _ := strings.Cut(pair, "=")
		text, _ := url.QueryUnescape(escaped)
		if (name == "cs" || name == "ce") && param.IsDate(text) {
			if moment, ok := param.ParseTime(text, now); ok {
				pairs[i] = name + "=" + strconv.FormatInt(moment, 10)
			}
		}
	}
	return strings.Join(pairs, "&")
}
