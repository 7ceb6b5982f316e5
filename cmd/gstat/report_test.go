package main

import (
	"encoding/json"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/ganglion/ganglion/internal/report"
)

func TestReport(t *testing.T) {
	frontend := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch query := r.URL.Query(); {
		case query.Get("month") == "never":
			http.Error(w, `{"error": "not a month"}`, http.StatusBadRequest)
		case query.Get("format") == "csv":
			_, _ = io.WriteString(w, "kind,"+query.Get("start")+","+query.Get("c"))
		default:
			_ = json.NewEncoder(w).Encode(report.Report{Clusters: []report.Cluster{{
				Cluster: "a\x1b[2J", Availability: new(99.99999), Unwatched: 7200, CPU: report.Use{Mean: new(40.0), P95: new(80.0)},
			}}})
		}
	}))
	defer frontend.Close()
	for line, wants := range map[string][]string{
		"--report=URL": {"mean 40.0%, 95th percentile 80.0%", "not measured", "99.999%", "2 h"},
		"--report=URL --csv --from -7d --cluster a": {"kind,-7d,a"},
		"--report=URL --month never":                {"not a month"},
		"--report=URL --to now":                     {"needs --from"},
		"--report URL":                              {"belongs to no option"},
		"--month last":                              {"go with --report"},
	} {
		var said strings.Builder
		run(strings.Fields(strings.ReplaceAll(line, "URL", frontend.URL)), &said, &said)
		for _, want := range wants {
			if !strings.Contains(said.String(), want) || strings.Contains(said.String(), "\x1b") {
				t.Errorf("%s: %q lacks %q", line, &said, want)
			}
		}
	}
}
