package web

import (
	"context"
	"fmt"
	"log/slog"
	"net/http"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/prometheus/prometheus/promql"

	"github.com/ganglion/ganglion/internal/alert"
	"github.com/ganglion/ganglion/internal/alert/rule"
	"github.com/ganglion/ganglion/internal/health"
	"github.com/ganglion/ganglion/internal/model"
)

type noSeries struct{ rule.Querier }

func (noSeries) Instant(context.Context, string, time.Time) (promql.Vector, error) { return nil, nil }

// withAlerts has a dead host in web and one in prod. Prod also has a silence, a threshold and a rule in a file.
func withAlerts(t testing.TB) func(*Options) {
	check := func(err error) {
		if err != nil {
			t.Fatal(err)
		}
	}
	return func(o *Options) {
		dir := t.TempDir()
		path := filepath.Join(dir, "rules.yml")
		check(os.WriteFile(path, []byte("groups: [{name: g, rules: [{alert: Rows, expr: ganglia_ledger_rows > 777}]}]"), 0o644))
		rules, err := rule.Load([]string{path}, []string{"GanglionOOMKill"})
		check(err)
		o.Alerts, err = alert.Open(alert.Options{StateDir: dir, Querier: noSeries{}, Log: slog.New(slog.DiscardHandler)}, rules, "")
		check(err)
		report := health.Report{Time: now - 10}
		for _, hosts := range [][]string{{"prod", "ledger1", "ledger2"}, {"web", "a", "b"}} {
			report.Nodes = append(report.Nodes, health.Nodes{
				Cluster: hosts[0], Up: new(int64(1)),
				Verdict: health.NewVerdict(health.Degraded, now-400, health.Cause{Kind: health.HostsSilent, Members: hosts[2:], Count: 1}),
				Hosts:   []health.Host{{Name: hosts[1], State: health.Up}, {Name: hosts[2], State: health.Down, Since: now - 500}},
			})
		}
		o.Alerts.Observe(&model.Grid{}, report, nil)
		for _, hosts := range []string{"ledger1", "ledger1,a"} {
			_, err = o.Alerts.Silence(alert.Silence{Hosts: hosts, End: now + 60, Why: "ledger audit"}, func(string) bool { return true }, now-10)
			check(err)
		}
		_, err = o.Alerts.SaveThreshold(rule.Threshold{Name: "Audit", Cluster: "prod", Metric: "ledger_rows", Op: ">", Severity: alert.Warning}, nil, now-10)
		check(err)
	}
}

func TestListingAlerts(t *testing.T) {
	s := newPrivateSite(t)
	s.do("GET /api/v1/alerts", annLogin).has("counts", `{"firing": 2, "pending": 0, "silenced": 0, "muted": 2}`)
	s.get("/api/v1/alerts").has("alerts.*.labels.alertname", `["GanglionHostDown", "GanglionNodes"]`).has("counts.firing", `1`)
	s.get("/api/v1/alerts?limit=1").has("total", `2`).has("alerts.*.labels.host", `["b"]`)
	s.get("/api/v1/alerts?c=web&h=a").has("alerts", `[]`)
	s.get("/api/v1/alerts/history?c=web&h=B&r=day").has("alerts.*.since", fmt.Sprintf("[%d]", now-500))
	s.get("/api/v1/alerts/history?start=-2h&end=-1h").has("alerts", `[]`)
	s.get("/api/v1/alerts/rules").has("rules.4.name", `"GanglionHostDown"`).has("rules.4.firing", `1`).says(`"off":true`)
	s.do("GET /api/v1/alerts/rules", annLogin).has("rules.4.firing", `2`).says(`"origin":"file"`, `"origin":"saved"`)
}

func TestSilencesThroughTheAPI(t *testing.T) {
	s := newPrivateSite(t)
	const silence = `POST /api/v1/silences {"hosts": "b", "for": 60, "why": "disk"}`
	s.do(silence).status(http.StatusUnauthorized)
	id := s.do(silence, bobLogin).has("by", `"bob"`).has("cluster", `"web"`).has("end", fmt.Sprint(now+60)).at("id")
	s.get("/api/v1/alerts").has("counts.silenced", `2`)
	s.get("/api/v1/silences").has("silences.*.hosts", `["b"]`)
	s.get("/api/v1/maintenance?r=hour").has("windows.*.hosts", `[["a"], ["b"]]`).has("windows.*.why", `["", "disk"]`)
	s.do(fmt.Sprint("DELETE /api/v1/silences/", id), bobLogin).status(http.StatusNoContent)
	s.get("/api/v1/alerts").has("counts.silenced", `0`)

	// Nothing that bob asks for reaches into prod, or shows that it is there.
	for body, want := range map[string]string{
		`"hosts": "ledger2"`: "no host is in", `"cluster": "prod"`: "there is no cluster", `"labels": {"cluster": "prod"}`: "there is no cluster",
		`"labels": {"severity": "warning"}`: "name one", `"hosts": "b", "end": 1`: "give either",
	} {
		s.do(`POST /api/v1/silences {"for": 60, "why": "x", `+body+"}", bobLogin).status(http.StatusBadRequest).says(want)
	}
	s.do(`POST /api/v1/silences {"hosts": "b,ledger2", "for": 60, "why": "x"}`, bobLogin).has("cluster", `"web"`)
	for _, private := range s.options.Alerts.Silences()[:2] {
		s.do("DELETE /api/v1/silences/"+private.ID, bobLogin).status(http.StatusNotFound)
	}
}

func TestThresholdsThroughTheAPI(t *testing.T) {
	s := newPrivateSite(t)
	const save = `POST /api/v1/alerts/rules {"name": "Too busy", "cluster": "web", "metric": "load_one", "op": ">", "value": 0`
	s.do(save + "}").status(http.StatusUnauthorized)
	s.do(save+"}", bobLogin).has("revision", `2`).has("by", `"bob"`).has("severity", `"warning"`)
	s.do(save+"}", annLogin).status(http.StatusConflict).says("choose another name")
	s.do(save+`, "revision": 2, "for": 300}`, annLogin).has("revision", `3`)
	s.do(save+`, "revision": 2, "for": 600}`, bobLogin).status(http.StatusConflict)
	s.get("/api/v1/alerts/rules").says(`ganglia_load_one{cluster=\"web\",metric=\"\"} \u003e 0`, `"for":300`)
	s.do("DELETE /api/v1/alerts/rules/Too%20busy?revision=2", bobLogin).status(http.StatusConflict)
	s.do("DELETE /api/v1/alerts/rules/Too%20busy?revision=3", bobLogin).status(http.StatusNoContent)

	s.do(save+`, "op": "="}`, bobLogin).status(http.StatusBadRequest).has("parameter", `"op"`)
	s.do(save+`, "metric": "typo"}`, bobLogin).status(http.StatusNotFound)
	s.do(save+`, "cluster": "prod"}`, bobLogin).status(http.StatusNotFound)
	s.do(save+`, "cluster": ""}`, bobLogin).status(http.StatusBadRequest)
	s.do(save+`, "name": "Audit", "revision": 1}`, bobLogin).status(http.StatusConflict)
	s.do("DELETE /api/v1/alerts/rules/Audit?revision=1", bobLogin).status(http.StatusNotFound)
	s.do(`POST /api/v1/alerts/preview {"cluster": "prod", "metric": "load_one", "op": ">", "value": 0}`).status(http.StatusNotFound)
}
