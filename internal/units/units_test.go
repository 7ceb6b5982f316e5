package units

import (
	"encoding/json"
	"os"
	"testing"

	"github.com/ganglion/ganglion/internal/model"
)

// web/ui/test/units.test.js runs the same cases.
func TestValuesReadAsOnThePages(t *testing.T) {
	var cases []struct {
		Value       float64
		Units, Text string
	}
	content, _ := os.ReadFile("testdata/units.json")
	if err := json.Unmarshal(content, &cases); err != nil {
		t.Fatal(err)
	}
	for _, c := range cases {
		natural, factor := Parse(c.Units).Natural()
		if sent, drawn := Parse(c.Units).Format(c.Value), Parse(natural).Format(c.Value*factor); sent != c.Text || drawn != c.Text {
			t.Errorf("%v %q is %q, and %q on a graph; want %q", c.Value, c.Units, sent, drawn, c.Text)
		}
	}
}

func TestNaturalUnitsOfHistory(t *testing.T) {
	for _, c := range []struct {
		units  string
		slope  model.Slope
		want   string
		factor float64
	}{
		{"KB", model.SlopeBoth, "B", 1024}, {"bytes/sec", model.SlopeBoth, "B/s", 1}, {"Bytes", model.SlopePositive, "B/s", 1},
		{"req/s", model.SlopePositive, "req/s", 1}, {"GB", model.SlopeBoth, "B", 1e9}, {"Mb/s", model.SlopeBoth, "Mb/s", 1},
		{" ", model.SlopeBoth, "", 1}, {"ms", model.SlopeBoth, "ms", 1}, {"secs", model.SlopeBoth, "s", 1},
	} {
		if got, factor := Parse(OfHistory(&model.Descriptor{Units: c.units, Slope: c.slope})).Natural(); got != c.want || factor != c.factor {
			t.Errorf("%q is %v %q", c.units, factor, got)
		}
	}
}

func TestOnlyLikeUnitsConvert(t *testing.T) {
	for pair, want := range map[[2]string]float64{
		{"GB", "bytes"}: 1e9, {"s", "ms"}: 1000, {"Packets/sec", "packets/s"}: 1, {" ", ""}: 1,
		{"B", "B/s"}: 0, {"bits", "B"}: 0, {"mW", "MW"}: 0, {"", "%"}: 0,
	} {
		if factor, like := Convert(pair[0], pair[1]); like != (want != 0) || like && factor != want {
			t.Errorf("%q: %v, %v", pair, factor, like)
		}
	}
}
