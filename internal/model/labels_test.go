package model

import (
	"slices"
	"strings"
	"testing"
)

func TestLabelsAreWrittenAsGraphiteWritesTags(t *testing.T) {
	name := JoinLabels("disk_read", []Pair{{"mount", "/my data;1"}, {"device", "sda"}, {"empty", ""}})
	if want := "disk_read;device=sda;mount=/my%20data%3B1"; name != want {
		t.Fatalf("got %q, want %q", name, want)
	}
	base, labels := SplitLabels(name)
	if base != "disk_read" || !slices.Equal(labels, []Pair{{"device", "sda"}, {"mount", "/my data;1"}}) {
		t.Errorf("read back %q and %v", base, labels)
	}
}

func TestANameInAnotherFormHasNoLabels(t *testing.T) {
	for _, name := range []string{"plain", "a;b", ";a=1", "a;z=1;b=2", "a;b=1;b=2", "a;b=", "a;1b=c", "a;b=%41", "a;b=c d", "a;b=%"} {
		if base, labels := SplitLabels(name); base != name || labels != nil {
			t.Errorf("%q gave %q and %v", name, base, labels)
		}
	}
}

func FuzzLabels(f *testing.F) {
	f.Add("a;b=c%20d;e=f", `x="y";é`)
	f.Fuzz(func(t *testing.T, name, value string) {
		if base, labels := SplitLabels(name); JoinLabels(base, labels) != name {
			t.Errorf("%q came back as %q", name, JoinLabels(base, labels))
		}
		joined := JoinLabels("m", []Pair{{"k", value}})
		if _, labels := SplitLabels(joined); value != "" && !slices.Equal(labels, []Pair{{"k", value}}) || strings.ContainsAny(joined, `"&<`) {
			t.Errorf("%q was written %q", value, joined)
		}
	})
}

func TestColonsAreHiddenFromGmond(t *testing.T) {
	name := JoinLabels("vllm:running", []Pair{{InstanceLabel, ":8000"}})
	if want := "vllm%3Arunning;instance=%3A8000"; name != want {
		t.Fatalf("got %q, want %q", name, want)
	}
	if base, labels := SplitLabels(name); base != "vllm:running" || Instance(labels[0].Value, "n01") != "n01:8000" {
		t.Errorf("read back %q and %v", base, labels)
	}
	if got := Instance("ups7:9199", "n01"); got != "ups7:9199" {
		t.Errorf("another machine's instance became %q", got)
	}
}
