//go:build linux

package main

import (
	"fmt"
	"testing"
)

func TestVerdicts(t *testing.T) {
	for name, test := range map[string]struct {
		values map[string]float64
		want   string
	}{
		"twice the best":       {map[string]float64{ours: 1, "a": 2, "b": 9}, "met"},
		"twice only the worst": {map[string]float64{ours: 1, "a": 1.9, "b": 9}, "MISSED"},
		"a peer is unmeasured": {map[string]float64{ours: 1, "b": 9}, "MISSED"},
		"ours is not measured": {map[string]float64{"a": 2, "b": 9}, "MISSED"},
	} {
		var s section
		for program, value := range test.values {
			s.note("time", program, count, value)
		}
		if got := fmt.Sprint(s.row("time").want(2, "a", "b").verdicts()); got != "[2× a and b: "+test.want+"]" {
			t.Errorf("%s: %s", name, got)
		}
	}
}

func TestAVariantBorrowsOnlyThePeers(t *testing.T) {
	var s section
	s.note("time", ours, count, 1)
	s.note("time", "a", count, 9)
	if got := fmt.Sprint(s.variant("time", "; off").want(1, "a").verdicts()); got != "[1× a: MISSED]" {
		t.Errorf("before it is measured: %s", got)
	}
	s.note("time; off", ours, count, 3)
	if got := fmt.Sprint(s.row("time; off").verdicts()); got != "[1× a: met]" {
		t.Error(got)
	}
}
