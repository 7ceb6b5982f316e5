package web

import (
	"strings"
	"testing"
)

func TestTheReportTakesAMonthOrARange(t *testing.T) {
	s := newTestSite(t)
	// The fixture's now is 2027-01-15 08:00 UTC.
	s.get("/api/v1/report?tz=UTC").has("from", "1798761600").has("to", "1800000000")
	s.get("/api/v1/report?tz=Europe/Paris&month=last").has("from", "1796079600").has("to", "1798758000")
	s.get("/api/v1/report?r=day&c=web").has("from", "1799913600").has("clusters.0.cluster", `"web"`).has("clusters.0.availability", "null")
	if csv := s.do("GET /api/v1/report?month=2026-12&format=csv").Body.String(); !strings.Contains(csv, "\ncluster,web,") {
		t.Error(csv)
	}
	for _, bad := range []string{"month=2027-02", "month=December", "month=2026-12&r=day"} {
		s.do("GET /api/v1/report?" + bad).status(400)
	}
	s.do("GET /api/v1/report?c=nowhere").status(404)
}
