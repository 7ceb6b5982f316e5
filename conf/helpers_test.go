package conf

import (
	"fmt"
	"net/netip"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
)

func mustGmond(t *testing.T, text string) *Gmond {
	t.Helper()
	g, warnings, err := ParseGmond("f", []byte(text))
	if err != nil || warnings != nil {
		t.Fatalf("%q: %v %v", text, err, warnings)
	}
	return g
}

func mustGmetad(t *testing.T, text string) *Gmetad {
	t.Helper()
	g, warnings, err := ParseGmetad("f", []byte(text+"\ndata_source last localhost"))
	if err != nil || warnings != nil {
		t.Fatalf("%q: %v %v", text, err, warnings)
	}
	return g
}

func same(t *testing.T, got, want any) {
	t.Helper()
	diff := cmp.Diff(want, got,
		cmpopts.IgnoreTypes(Pos{}, []need{}),
		cmpopts.EquateComparable(netip.Prefix{}, rra{}),
		cmp.Transformer("pattern", func(r *Pattern) string { return fmt.Sprint(r) }))
	if diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}

// refuses checks the start of the error for each text.
func refuses[T any](t *testing.T, parse func(string, []byte) (T, []Warning, error), cases map[string]string) {
	t.Helper()
	for text, want := range cases {
		if _, _, err := parse("f", []byte(text)); err == nil || !strings.HasPrefix(err.Error(), want) {
			t.Errorf("%q:\n got %v\nwant %s", text, err, want)
		}
	}
}

// warns checks that each text is accepted, and the start of its only warning.
func warns[T any](t *testing.T, parse func(string, []byte) (T, []Warning, error), suffix string, cases map[string]string) {
	t.Helper()
	for text, want := range cases {
		_, warnings, err := parse("f", []byte(text+suffix))
		if err != nil || len(warnings) != 1 || !strings.HasPrefix(warnings[0].String(), strings.Replace(want, ": ", ": warning: ", 1)) {
			t.Errorf("%q:\n got %v %v\nwant %s", text, err, warnings, want)
		}
	}
}
