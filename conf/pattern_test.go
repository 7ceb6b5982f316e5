package conf

import (
	"errors"
	"strings"
	"testing"
)

func mustPattern(t *testing.T, text string) *Pattern {
	t.Helper()
	return mustGmond(t, "collection_group { metric { name_match = '"+text+"' } }").Groups[0].Metrics[0].NameMatch
}

func TestPatternsMatchAsInPCRE(t *testing.T) {
	for _, c := range []struct{ pattern, name, want string }{
		{`^rx_(?!lo$)(\w+)`, "rx_eth0", "rx_eth0 eth0"},
		{`^rx_(?!lo$)(\w+)`, "rx_lo", ""},
		{`(?<=gpu)([[:digit:]]+)(?=_temp)`, "gpu12_temp", "12 12"},
		{`(?P<disk>sd.)(?<!sda)_(\w+)`, "sdb_reads", "sdb_reads sdb reads"},
		{`^(\w)_\1$`, "a_a", "a_a a"},
		{`^(\w)_\1$`, "a_b", ""},
		{`^(?>a+)a`, "aaa", ""},
		{`(?>[a-z]+)(\d)\Z`, "cpu7", "cpu7 7"},
	} {
		if got, err := mustPattern(t, c.pattern).Match(c.name); err != nil || strings.Join(got, " ") != c.want {
			t.Errorf("%s on %s: got %q, %v, want %q", c.pattern, c.name, got, err, c.want)
		}
	}
}

func TestAPatternCannotRunForEver(t *testing.T) {
	if _, err := mustPattern(t, `^(?!b)(a|aa|\1a)+$`).Match(strings.Repeat("a", 200) + "!"); !errors.Is(err, ErrSlowPattern) {
		t.Errorf("got %v", err)
	}
}
