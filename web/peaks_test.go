package web

import (
	"strings"
	"testing"

	"github.com/ganglion/ganglion/internal/model"
)

// The fixture's samples run from 1 below each row's mean to 2 above it, and host b's history has no extremes.
func TestPeaksAreThoseOfTheSamples(t *testing.T) {
	s := newTestSite(t)
	s.send("a", "burst", "KB", 0)
	s.history.values[model.Series{Cluster: "web", Host: "a", Metric: "burst"}] = func(t int64) float64 { return map[bool]float64{true: 9, false: 1}[t == now-15] }
	const span = "/api/v1/graph?c=web&h=a&m=burst&r=45s"
	s.get(span).has("series.0.high", `null`)
	s.get(span+"&peaks=1").has("series.0.low", `[0, 8192, 0]`).has("series.0.high", `[3072, 11264, 3072]`)
	if text := s.get(span + "&peaks=1&format=csv").Body.String(); !strings.Contains(text, "burst min") || !strings.Contains(text, ",9216,8192,11264\n") {
		t.Errorf("the table is %s", text)
	}
}

func TestWhatIsAddedUpOrOnlyAveragedHasNoPeaks(t *testing.T) {
	s := newTestSite(t)
	const query = "/api/v1/graph?hreg=^a$&mreg=cpu_num&r=45s&peaks=1"
	s.get(query+"&scale=-1").has("series.0.low", `[-6, -6, -6]`).has("series.0.high", `[-3, -3, -3]`)
	s.get(query+"&gtype=stack").has("series.0.high", `null`).has("warning", `null`)
	s.get(query+"&gtype=percent").has("series.0.high", `null`)
	s.get(query+"&show_total=1&ts=1").has("series.*.high", `[[6, 6, 6], null, null, null]`)
	if text := s.get("/api/v1/graph?c=web&h=b&m=cpu_num&peaks=1").Body.String(); !strings.Contains(text, "No peaks are shown") {
		t.Errorf("no warning in %.300s", text)
	}
}
