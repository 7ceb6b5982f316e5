package metrictext

import (
	"strings"
	"testing"
)

func nameOf(line string, defaults Reading) string {
	r, _, err := ParseBatchLine(line, defaults)
	if err != nil {
		return err.Error()
	}
	base, labels, err := r.Split()
	if err != nil {
		return err.Error()
	}
	name, err := Join(base, labels)
	if err != nil {
		return err.Error()
	}
	return name
}

func TestEveryWayOfTypingLabelsGivesOneName(t *testing.T) {
	const want = "used;bus=pci%3A1;mount=/my%20disk"
	for _, line := range []string{
		want + " 1",
		`'used;mount=/my disk;bus=pci:1' 1`,
		`used 1 label=mount="/my disk" LABEL='bus=pci:1'`,
		`used;bus=usb 1 label=bus=pci:1 label=mount='/my disk' label=empty=`,
	} {
		if got := nameOf(line, Reading{}); got != want {
			t.Errorf("%s gave %s", line, got)
		}
	}
}

func TestLabelsOfALine(t *testing.T) {
	defaults := Reading{Labels: append(make([]string, 0, 4), "site=a")}
	for _, c := range [][2]string{
		{"m 1 label=disk=95%", "m;disk=95%25;site=a"},
		{"m;disk=95% 1", "m;disk=95%25;site=a"},
		{"m 1 label=site=b", "m;site=b"},
		{"m 1", "m;site=a"},
		{"m;x 1 label=site=", "m;x"},
		{"m 1 label=sda", `the label "sda" is not NAME=VALUE`},
		{"m 1 label=my-disk=sda", "letters, digits and _"},
		{"m 1 label=x=" + strings.Repeat("y", 800), "800 is the most"},
	} {
		if got := nameOf(c[0], defaults); got != c[1] && (!strings.Contains(c[1], " ") || !strings.Contains(got, c[1])) {
			t.Errorf("%.40s gave %q, want %q", c[0], got, c[1])
		}
	}
}
