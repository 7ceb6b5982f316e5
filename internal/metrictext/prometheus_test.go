package metrictext

import (
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/prometheus/common/expfmt"
	commonmodel "github.com/prometheus/common/model"
	"github.com/prometheus/prometheus/model/labels"
	"github.com/prometheus/prometheus/model/textparse"

	"github.com/ganglion/ganglion/internal/model"
)

const page = `# HELP rpc_seconds How long \\ it took,\nin all.
# TYPE rpc_seconds histogram
rpc_seconds_bucket{le="0.5",path="/a b"} 3
rpc_seconds_bucket{le="+Inf",path="/a b"} 4
rpc_seconds_sum{path="/a b"} 1.25e+00
rpc_seconds_count{path="/a b"} 4 1700000000000
# TYPE gc summary
gc{quantile="0.5"} NaN
gc_sum 0
gc_count 0

# TYPE level_total gauge
level_total -Inf
# a comment
  vllm:done_total { say = "\"}, \\\n#" , } 7
# TYPE jobs counter
jobs_total{} 5 # {trace="x"} 1
jobs_created 12
# EOF
`

func parsePage(text string) (samples []Sample, _ error) {
	var e Exposition
	for line := range strings.SplitSeq(text, "\n") {
		s, found, err := e.ParseLine(line)
		if err != nil {
			return nil, err
		} else if found {
			samples = append(samples, s)
		}
	}
	return samples, nil
}

func TestExposition(t *testing.T) {
	want := []string{
		`rpc_seconds_bucket [{"le" "0.5"} {"path" "/a b"}] 3 rpc_seconds true`,
		`rpc_seconds_bucket [{"le" "+Inf"} {"path" "/a b"}] 4 rpc_seconds true`,
		`rpc_seconds_sum [{"path" "/a b"}] 1.25 rpc_seconds true`,
		`rpc_seconds_count [{"path" "/a b"}] 4 rpc_seconds true`,
		`gc [{"quantile" "0.5"}] NaN gc false`,
		`gc_sum [] 0 gc true`,
		`gc_count [] 0 gc true`,
		`level_total [] -Inf level_total false`,
		`vllm:done_total [{"say" "\"}, \\\n#"}] 7 vllm:done_total true`,
		`jobs_total [] 5 jobs true`,
		`jobs_created [] 12 jobs_created false`,
	}
	for _, text := range []string{page, strings.ReplaceAll(page, "\n", " \r\n")} {
		samples, err := parsePage(text)
		var got []string
		for _, s := range samples {
			got = append(got, fmt.Sprintf("%s %q %v %s %v", s.Name, s.Labels, s.Value, s.Family, s.Counter))
		}
		if err != nil || !slices.Equal(got, want) {
			t.Fatalf("got %v and\n%s", err, strings.Join(got, "\n"))
		}
		if help := samples[2].Help; help != "How long \\ it took,\nin all." {
			t.Errorf("the help is %q", help)
		}
	}
}

func TestBoundsAreSpeltAsPrometheus3StoresThem(t *testing.T) {
	for _, bound := range []string{"1", "1.0", "0", "-0", "-1", "0.50", "100000", "1000000", "2.5e3", "1e-5", "+Inf", "inf", "-Inf", "NaN", "many"} {
		for _, kind := range []string{"histogram", "summary", "gauge"} {
			text := fmt.Sprintf("# TYPE a %s\na{le=%q,quantile=%[2]q} 1", kind, bound)
			ours, err := parsePage(text)
			if err != nil {
				t.Fatal(err)
			}
			parser := textparse.NewPromParser([]byte(text), labels.NewSymbolTable(), false)
			for range 2 {
				if _, err := parser.Next(); err != nil {
					t.Fatal(err)
				}
			}
			var theirs labels.Labels
			parser.Labels(&theirs)
			if want := []model.Pair{{Name: "le", Value: theirs.Get("le")}, {Name: "quantile", Value: theirs.Get("quantile")}}; !slices.Equal(ours[0].Labels, want) {
				t.Errorf("%s in a %s became %v; want %v", bound, kind, ours[0].Labels, want)
			}
		}
	}
}

func TestBadLinesSayWhy(t *testing.T) {
	for line, want := range map[string]string{
		"<html>":               "does not start with a metric's name",
		"a-1":                  "does not start with a metric's name",
		"a":                    `the value "" is not a number`,
		"a 1,5":                `the value "1,5" is not a number`,
		"a 1 soon":             "no timestamp",
		`a{b=c} 1`:             "want labels such as",
		`a{b="c" d="e"} 1`:     "want labels such as",
		`a{b="c"`:              "want labels such as",
		`a{b="c\"} 1`:          "end in a quote",
		"a{b=\"\xff\"} 1":      "must be UTF-8",
		`a{b="1",b="2"} 1`:     "the label b twice",
		`a{__name__="b"} 1`:    "twice",
		"a 1\rb 2\rc 3\r":      "not a number",
		"a{" + many(300) + "}": "more than 256 labels",
	} {
		if _, err := parsePage(line); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.40q gave %v, want %q", line, err, want)
		}
	}
}

func many(labels int) (text string) {
	for i := range labels {
		text += fmt.Sprintf(`l%d="v",`, i)
	}
	return text
}

// FuzzExposition checks that a line which both we and Prometheus's parser take is the same series to both.
func FuzzExposition(f *testing.F) {
	for line := range strings.Lines(page) {
		f.Add(line)
	}
	f.Fuzz(func(t *testing.T, text string) {
		ours, err := parsePage(text)
		IsPrometheusLine(text)
		if err != nil || len(ours) != 1 || strings.Contains(text, "TYPE") {
			return
		}
		parser := expfmt.NewTextParser(commonmodel.LegacyValidation)
		families, err := parser.TextToMetricFamilies(strings.NewReader(text + "\n"))
		if err != nil {
			return
		}
		theirs := families[ours[0].Name].GetMetric()
		if len(theirs) != 1 {
			t.Fatalf("we read %v, and they %v", ours, families)
		}
		var labels []model.Pair
		for _, label := range theirs[0].GetLabel() {
			labels = append(labels, model.Pair{Name: label.GetName(), Value: label.GetValue()})
		}
		if !slices.Equal(labels, ours[0].Labels) || math.Float64bits(theirs[0].GetUntyped().GetValue()) != math.Float64bits(ours[0].Value) {
			t.Errorf("we read %v, and they %v", ours, families)
		}
	})
}
