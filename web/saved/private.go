package saved

import (
	"context"
	"maps"
	"slices"
	"strings"

	"github.com/prometheus/prometheus/model/labels"
	"github.com/prometheus/prometheus/promql/parser"

	"github.com/ganglion/ganglion/internal/export"
	"github.com/ganglion/ganglion/internal/model"
	"github.com/ganglion/ganglion/internal/query"
	"github.com/ganglion/ganglion/web/jsonfile"
	"github.com/ganglion/ganglion/web/privacy"
)

// hidesEvent reports whether an event is about what is kept from the viewer.
func hidesEvent(viewer *privacy.Viewer, event Event) bool {
	return viewer.Hides(event.Cluster) || viewer.HidesPattern(event.HostRegex)
}

// hidesItem reports whether an item of a view, or a series in one, names what is kept from the viewer.
func hidesItem(viewer *privacy.Viewer, value any, byPattern bool) bool {
	item := jsonfile.AsObject(value)
	for _, key := range []string{"cluster", "host_cluster", "clustername"} {
		if cluster := item.Text(key); cluster != "*" && viewer.Hides(cluster) {
			return true
		}
	}
	for entry := range strings.SplitSeq(item.Text("host_list"), ",") {
		if _, cluster, _ := strings.Cut(entry, "|"); viewer.Hides(cluster) {
			return true
		}
	}
	return hidesExpression(viewer, item.Text("expression")) || viewer.HidesHost(item.Text("hostname")) || byPattern && viewer.HidesPattern(item.Text("hostname")) ||
		slices.ContainsFunc(item.List("host_regex"), func(pattern any) bool { return viewer.HidesPattern(jsonfile.AsObject(pattern).Text("regex")) }) ||
		slices.ContainsFunc(item.List("series"), func(series any) bool { return hidesItem(viewer, series, false) })
}

// hidesExpression reports whether an expression asks for a hidden cluster or host by name.
func hidesExpression(viewer *privacy.Viewer, text string) bool {
	expr, err := query.Parser().ParseExpr(text)
	if err != nil {
		return text != ""
	}
	return slices.ContainsFunc(slices.Concat(parser.ExtractSelectors(expr)...), func(matcher *labels.Matcher) bool {
		value, _, _ := strings.Cut(matcher.Value, ":") // an instance has a port
		switch {
		case !slices.Contains([]string{export.ClusterLabel, export.HostNameLabel, model.InstanceLabel}, matcher.Name):
			return false
		case matcher.Type == labels.MatchRegexp || matcher.Type == labels.MatchNotRegexp:
			return viewer.HidesPattern(matcher.Value) || viewer.HidesPattern(value)
		case matcher.Name == export.ClusterLabel:
			return viewer.Hides(matcher.Value)
		}
		return viewer.HidesHost(matcher.Value) || viewer.HidesHost(value)
	})
}

// seenBy takes the hidden items out of a view, and notes where they were. A view
// that has no others is itself hidden.
func (v View) seenBy(ctx context.Context) (view View, visible bool) {
	viewer := privacy.From(ctx)
	if !viewer.Restricted() {
		return v, true
	}
	items := []any{}
	for place, item := range v.Items() {
		if hidesItem(viewer, item, v.byPattern()) {
			v.hidden = append(v.hidden, hiddenItem{place, item})
		} else {
			items = append(items, item)
		}
	}
	v.Content = maps.Clone(v.Content)
	v.Content["items"] = items
	return v, len(items) > 0 || len(v.hidden) == 0
}

type hiddenItem struct {
	place int
	item  any
}

// whole returns the view's content with its hidden items back in their places.
func (v View) whole() jsonfile.Object {
	content, items := maps.Clone(v.Content), slices.Clone(v.Items())
	for _, hidden := range v.hidden {
		items = slices.Insert(items, min(hidden.place, len(items)), hidden.item)
	}
	content["items"] = items
	return content
}
