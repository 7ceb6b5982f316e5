package query

import (
	"fmt"
	"os"
	"strings"
	"testing"
	"time"
)

func TestComplete(t *testing.T) {
	site := NewSite(5, hour)
	engine := New(Options{History: site.Store(t, 35)})
	for text, want := range map[string]string{
		"sum(LOA":                                "LOA: ganglia_load",
		"1 + rate":                               "rate: rate irate ganglion_rate",
		`a{b="}"} / jobs_t`:                      "jobs_t: jobs_total",
		"jobs_total{":                            ": cluster host instance job",
		`ganglia_disk_used{host="n1", de`:        "de: device",
		`ganglia_disk_used{host="n1", device="`:  ": sda sdb",
		`jobs_total{instance=~"n1:9100|n2`:       "n2: n2:9100",
		`{cluster="`:                             ": a b",
		"sum by (cluster, ho":                    "ho: host",
		"rate(ganglia_bytes[5m":                  ":",
		`label_replace(ganglia_load, "ganglia_l`: ":",
		"":                                       ":",
	} {
		completion, err := engine.Complete(t.Context(), text, time.UnixMilli(site.End))
		got := completion.Typed + ":"
		for _, choice := range completion.Choices {
			got += " " + choice.Text
		}
		if got != want || err != nil {
			t.Errorf("%s gives %q, %v; want %q", text, got, err, want)
		}
	}
}

func TestFaultIn(t *testing.T) {
	for expr, want := range map[string]string{
		"sum(a) by (b)": "", " ": "", `a{b="é"} + summ(a)`: `a{b="é"} + «summ»(a)`, "sum(a": "sum(a«»", "a[5m]": "«a[5m]»", `"a"`: `«"a"»`,
	} {
		got := ""
		if fault := FaultIn(expr); fault != nil {
			got = fmt.Sprintf("%s«%s»%s", fault.Before, fault.Text, fault.After)
		}
		if got != want {
			t.Errorf("%s gives %s; want %s", expr, got, want)
		}
	}
}

func TestAnExpressionIsBoundedInTokensAndNotInText(t *testing.T) {
	for expr, refused := range map[string]bool{
		strings.Repeat("a+", 2000) + "a": false, `a{host=~"` + strings.Repeat("n1|", 50_000) + `"}`: false, strings.Repeat("a+", 300_000) + "a": true, strings.Repeat("(", 500_000): true,
	} {
		if _, err := Parser().ParseExpr(expr); refused != (err != nil) || refused && !strings.Contains(err.Error(), "over 5000") {
			t.Errorf("%.20s: %.100v", expr, err)
		}
	}
}

// The module's v0.316.0 is Prometheus 3.16.0.
func TestVersionIsThatOfTheModule(t *testing.T) {
	modules, err := os.ReadFile("../../go.mod")
	if line := "prometheus/prometheus v0." + strings.Replace(PrometheusVersion, ".", "", 1) + "\n"; !strings.Contains(string(modules), line) {
		t.Errorf("go.mod lacks %q; %v", line, err)
	}
}
