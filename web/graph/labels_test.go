package graph

import (
	"slices"
	"strings"
	"testing"

	"github.com/ganglion/ganglion/internal/model"
)

func TestALegendSaysWhatTellsSeriesApart(t *testing.T) {
	for names, want := range map[string][]string{
		"a;job=j;mount=/ a;job=j;mount=/x%20y":   {"a", "/", "/x y"},
		"a;le=+Inf a;le=10 a;le=2.5":             {"a", "le=2.5", "le=10", "le=+Inf"},
		"a;cpu=0;mode=idle a;cpu=1;mode=user a":  {"a", "(no label)", "cpu=0 mode=idle", "cpu=1 mode=user"},
		"a;instance=%3A1;job=j;mode=x b":         {`a{mode="x", instance=":1", job="j"}, b`, `a{mode="x", instance=":1", job="j"}`, "b"},
		"stock_name;odd stock_name;odder_still;": {"stock_name;odd, stock_name;odder_still;", "stock_name;odd", "stock_name;odder_still;"},
	} {
		var members []member
		for name := range strings.FieldsSeq(names) {
			members = append(members, member{HostName: HostName{"c", "h"}, Descriptor: &model.Descriptor{Name: name}})
		}
		d := (&Aggregate{hideHosts: true}).define(members, false)
		got := []string{d.Title}
		for _, trace := range d.traces {
			got = append(got, trace.label)
		}
		if !slices.Equal(got, want) {
			t.Errorf("%s gave %q, want %q", names, got, want)
		}
	}
}
