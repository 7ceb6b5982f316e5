package main

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
)

func frontend(t *testing.T, nodes, raft string, alerts ...string) string {
	t.Helper()
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch _, password, _ := r.BasicAuth(); {
		case r.URL.Path == "/ganglia/api/v1/alerts" && alerts == nil:
			http.NotFound(w, r) // as a gmetad of an earlier release does
		case r.URL.Path == "/ganglia/api/v1/alerts":
			fmt.Fprintf(w, `{"alerts": [%s]}`, strings.Join(alerts, ","))
		case r.URL.Path != "/ganglia/api/v1/health":
			fmt.Fprint(w, "<html>")
		case password != "s3cret":
			http.Error(w, `{"error": "log in"}`, http.StatusUnauthorized)
		case r.FormValue("c") == "typo":
			fmt.Fprint(w, `{"time": 1000, "nodes": [], "partitions": [], "raft": []}`)
		default:
			fmt.Fprintf(w, `{"time": 1000, "nodes": [{"cluster": "prod", "state": %q, "since": 400}], "raft": [{"cluster": "prod",
				"instance": "etcd", "group": "main", "state": %q, "reason": "n3|\u001b is down", "since": 875, "leader": "n1"}]}`, nodes, raft)
		}
	}))
	t.Cleanup(server.Close)
	return server.URL + "/ganglia/"
}

func check(args ...string) (int, string) {
	var out strings.Builder
	return run(args, &out, &out), out.String()
}

func TestHealthOutput(t *testing.T) {
	t.Setenv("GANGLION_LOGIN", "nagios:s3cret")
	_, got := check("--health=" + frontend(t, "ok", "degraded"))
	want := `HEALTH WARNING: prod etcd group main degraded: n3   is down (1 of 2 ok) | unavailable=0 split=0 degraded=1 unknown=0 ok=1
degraded  prod etcd group main  for 2 min 5 s: n3   is down; led by n1
ok        prod nodes            for 10 min
`
	if got != want {
		t.Errorf("got\n%swant\n%s", got, want)
	}
}

func TestHealthExitCodes(t *testing.T) {
	t.Setenv("GANGLION_LOGIN", "nagios:s3cret")
	for states, want := range map[[2]string]int{
		{"ok", "ok"}: 0, {"degraded", "ok"}: 1, {"unknown", "degraded"}: 1, {"degraded", "unavailable"}: 2,
		{"unknown", "split"}: 2, {"ok", "unknown"}: 3, {"ok", "from a later release"}: 3,
	} {
		if code, output := check("--health=" + frontend(t, states[0], states[1])); code != want {
			t.Errorf("%v: exit %d, want %d\n%s", states, code, want, output)
		}
	}
}

func TestHealthThatCannotBeReadIsUnknown(t *testing.T) {
	open := frontend(t, "ok", "ok")
	login := strings.Replace(open, "//", "//nagios:s3cret@", 1)
	closed := httptest.NewServer(nil)
	closed.Close()
	for want, args := range map[string][]string{
		"log in":           {"--health=" + open},
		"no health report": {"--health=" + login + "elsewhere"},
		"no verdicts":      {"--health=" + login, "--cluster", "typo"},
		"cannot reach":     {"--health=" + strings.Replace(closed.URL, "//", "//nagios:s3cret@", 1)},
		"equals sign":      {"--health", login},
		"HOST:8640":        {"--health=" + login, "-i", "127.0.0.1"},
		"unknown flag":     {"--health=" + login, "--nonsense"},
	} {
		code, output := check(args...)
		_, own, _ := strings.Cut(output, "HEALTH")
		if code != 3 || !strings.Contains(output, want) || strings.Contains(own, "s3cret") {
			t.Errorf("%v: exit %d\n%s", args, code, output)
		}
	}
}

func diskAlert(host, severity, more string) string {
	return fmt.Sprintf(`{"state": "firing", "since": 700, "cause": {"kind": "rule"}, "annotations": {"summary": "/ is full on %s"},
		"labels": {"alertname": "DiskFull", "cluster": "prod", "host": %[1]q, "severity": %q} %s}`, host, severity, more)
}

func TestAlertsAreListedByCause(t *testing.T) {
	t.Setenv("GANGLION_LOGIN", "nagios:s3cret")
	_, got := check("--health=" + frontend(t, "ok", "ok",
		diskAlert("n9", "critical", `, "silenced_by": ["s"]`), diskAlert("n2", "warning", ""), diskAlert("n1", "warning", "")))
	want := `HEALTH WARNING: DiskFull on n[1-2] (2 of 2 ok) | unavailable=0 split=0 degraded=0 unknown=0 ok=2
warning   prod DiskFull         for 5 min: DiskFull on n[1-2]
silenced  prod DiskFull         for 5 min: / is full on n9
ok        prod nodes            for 10 min
`
	if !strings.HasPrefix(got, want) {
		t.Errorf("got\n%swant\n%s", got, want)
	}
}

func TestAnAlertWhoseTroubleIsOverSaysSo(t *testing.T) {
	t.Setenv("GANGLION_LOGIN", "nagios:s3cret")
	over := diskAlert("n1", "warning", `, "ended": 1`)
	for want, alerts := range map[string][]string{
		"/ is full on n1 (clearing)\n": {over},
		"DiskFull on n[1-2]\n":         {diskAlert("n2", "warning", ""), over},
	} {
		if _, got := check("--health=" + frontend(t, "ok", "ok", alerts...)); !strings.Contains(got, want) {
			t.Errorf("got\n%swant %s", got, want)
		}
	}
}

func TestAlertsCountInTheExitCode(t *testing.T) {
	t.Setenv("GANGLION_LOGIN", "nagios:s3cret")
	for _, test := range []struct {
		verdict, alert string
		want           int
	}{
		{"ok", diskAlert("n1", "critical", ""), 2},
		{"degraded", diskAlert("n1", "page", ""), 2},
		{"unknown", diskAlert("n1", "warning", ""), 1},
		{"split", diskAlert("n1", "warning", ""), 2},
		{"ok", diskAlert("n1", "info", ""), 0},
		{"ok", diskAlert("n1", "critical", `, "state": "pending"`), 0},
		{"ok", diskAlert("n1", "critical", `, "muted_by": "x"`), 0},
		{"ok", diskAlert("n1", "critical", `, "cause": {"kind": "verdict"}`), 0}, // Its good news is being held back.
		{"ok", "torn", 3},
	} {
		if code, output := check("--health=" + frontend(t, "ok", test.verdict, test.alert)); code != test.want {
			t.Errorf("%+v: exit %d\n%s", test, code, output)
		}
	}
}
