package web

import (
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/ganglion/ganglion/internal/testbed"
)

const stockView = `{"view_name": "on call", "view_type": "standard", "default_size": "large", "owner": "ops", "items": [
	{"hostname": "b", "metric": "load_one", "warning": 2, "critical": "5", "remark": 12345678901234567890},
	{"cluster": "web", "graph": "load_report"},
	{"aggregate_graph": "true", "title": "Load", "graph_type": "stack", "cluster": "lost", "host_regex": [{"regex": "^[ab]$"}], "metric_regex": [{"regex": "^load"}]},
	{"item_id": "7", "title": "Pinned", "series": [{"hostname": "b", "clustername": "web", "metric": "load_one", "color": "000080"}]},
	{"hostname": "nobody", "metric": "load_one"},
	17,
]}`

func TestStocksViewsAreDrawn(t *testing.T) {
	s := newTestSite(t)
	s.write("view_on_call.json", "\ufeff"+strings.ReplaceAll(stockView, "\n", "\r\n"))
	s.write("view_all.json", `{"view_name": "all", "view_type": "regex", "items": {"10": {"hostname": "^b", "graph": "load_report"}, "2": {"hostname": "a", "metric": "cpu_num"}}}`)
	s.write("view_torn.json", "{\n\"view_name\": ")
	s.get("/api/v1/views").has("views.*.name", `["all", "on call"]`).has("broken.*.file", `["view_torn.json"]`).says("line ")
	s.get("/api/v1/view?vn=all").has("graphs.*.title", `["cpu_num on far", "cpu_num on a", "cpu_num on dead", "load_report on b"]`)

	view := s.get("/api/v1/view?vn=on+call").has("size", `"large"`).says("no cluster lists the host", "must be an object")
	for i, want := range []string{`[3]`, `[4, 2, 8]`, `[1, 3]`, `[3]`} {
		s.get(fmt.Sprint("/api/v1/graph?", view.at(fmt.Sprintf("graphs.%d.query", i)))).has("series.*.values.0", want)
	}
	view.has("graphs.0.query", `"c=web&crit=5&h=b&m=load_one&warn=2"`)
}

func TestEditingAViewKeepsWhatWeDoNotKnow(t *testing.T) {
	s := newTestSite(t, withPasswords(t))
	s.write("view_on_call.json", stockView)
	revision := s.get("/api/v1/view?vn=on+call").at("revision")
	edit := fmt.Sprintf(`{"name": "night", "items": [1, 0], "revision": %q}`, revision)
	s.do("PATCH /api/v1/view?vn=on+call "+edit, annLogin).status(200).has("graphs.*.title", `["load_report on web", "load_one on b"]`)
	if file := s.read("view_night.json"); !strings.Contains(file, `"owner": "ops"`) || !strings.Contains(file, "12345678901234567890") {
		t.Errorf("keys were lost: %s", file)
	}
	s.do("PATCH /api/v1/view?vn=night "+edit, annLogin).status(409)
	s.do(`PATCH /api/v1/view?vn=night {"items": [2]}`, annLogin).status(400)
	s.do("DELETE /api/v1/view?vn=night", annLogin).status(204)
	if files, _ := os.ReadDir(s.dir); len(files) > 0 {
		t.Errorf("left behind: %v", files)
	}
}

func TestEveryKindOfGraphSurvivesSaving(t *testing.T) {
	s := newTestSite(t, withPasswords(t))
	for i, query := range []string{
		"c=web&h=retired&m=mem_free&ts=1", "g=cpu_report", "c=child&m=load_one&x=5",
		"c=web&gtype=percent&hreg=a&hreg=b&mreg=load&title=A%26B", "hl=a%7Cweb&mreg=load_one&scale=2&show_total=1",
	} {
		s.do(`POST /api/v1/view/items?vn=mine {"query": "`+query+`&r=day"}`, annLogin).status(200)
		s.get("/api/v1/view?vn=mine").has(fmt.Sprintf("graphs.%d.query", i), `"`+query+`"`)
	}
	s.do("POST /api/v1/view?vn=mine", annLogin).status(409)
	s.do("POST /api/v1/view?vn=../../etc", annLogin).status(400)
	s.do("GET /api/v1/graph?g=../" + filepath.Base(s.dir) + "/view_mine").status(404)
}

func TestBrokenFilesAreNeverOverwritten(t *testing.T) {
	s := newTestSite(t, withPasswords(t))
	s.write("view_torn.json", `{"items": [`)
	s.write("events.json", `[{"start_time": 1`)
	s.do("POST /api/v1/view?vn=torn", annLogin).status(409)
	s.do(`POST /api/v1/view/items?vn=torn {"query": "m=a"}`, annLogin).status(409)
	s.do(`POST /api/v1/events {"summary": "x"}`, annLogin).status(409)
	s.get("/api/v1/events").has("broken.*.file", `["events.json"]`).says("rebooted")
	if s.read("view_torn.json") != `{"items": [` || s.read("events.json") != `[{"start_time": 1` {
		t.Error("a file was changed")
	}
}

func TestEvents(t *testing.T) {
	s := newTestSite(t, withPasswords(t))
	s.write("event_color.json", `[{"summary": "Firmware", "color": "0000A3"}]`)
	s.write("events.json", `[{"event_id": "f", "start_time": 1799990000, "end_time": "1799999000", "summary": "Firmware", "cluster": "*", "host_regex": "^b", "ticket": 5},
		{"summary": "no time"}, {"start_time": 1700000000, "summary": "old"}]`)
	s.get("/api/v1/events").has("events.*.summary", `["dead went down", "a rebooted", "a went down", "Firmware"]`).
		has("events.*.end", `[null, null, 1799997200, 1799999000]`).has("events.3.color", `"#0000a3"`).says("event 2 is left out")
	s.get("/api/v1/events?limit=1").has("events.*.id", `["f"]`).has("more", `true`)
	s.get("/api/v1/events?c=web&h=b").has("events.*.id", `["f"]`)
	s.get("/api/v1/events?c=web&h=stuck").has("events", `[]`)

	s.do(`PUT /api/v1/event?id=f {"start": 1799999900, "summary": "BIOS", "cluster": "lost"}`, annLogin).status(200).has("end", `null`)
	s.get("/api/v1/events?c=web&h=b").has("events", `[]`)
	id := s.do(`POST /api/v1/events {"summary": "Deploy"}`, annLogin).status(200).has("start", `1800000000`).at("id")
	s.do(fmt.Sprint("DELETE /api/v1/event?id=", id), annLogin).status(204)
	s.do(fmt.Sprint("DELETE /api/v1/event?id=", id), annLogin).status(404)
	if file := s.read("events.json"); !strings.Contains(file, "no time") || !strings.Contains(file, `"ticket": 5`) || strings.Contains(file, "Deploy") {
		t.Errorf("the file is now %s", file)
	}
	for body, parameter := range map[string]string{
		`{}`: "summary", `{"summary": "a", "end": 5}`: "end", `{"summary": "a", "start": 1800000000000}`: "start",
		`{"summary": "a", "host_regex": "("}`: "host_regex", `{"summary": 5}`: "summary", `{"summary": "` + strings.Repeat("a", 70000) + `"}`: "body",
	} {
		s.do("POST /api/v1/events "+body, annLogin).status(400).has("parameter", `"`+parameter+`"`)
	}
}

func TestConcurrentChangesAreAllKept(t *testing.T) {
	s := newTestSite(t, withPasswords(t))
	s.write("events.json", "{}") // as stock ships it
	var writers sync.WaitGroup
	for range 12 {
		writers.Go(func() {
			s.do(`POST /api/v1/events {"summary": "Deploy"}`, annLogin)
			s.do(`POST /api/v1/view/items?vn=v {"query": "m=a"}`, annLogin)
			s.do("GET /api/v1/events").has("broken", `[]`)
		})
	}
	writers.Wait()
	s.get("/api/v1/views").has("views.0.items", `12`)
	if count := strings.Count(s.read("events.json"), "Deploy"); count != 12 {
		t.Errorf("%d events are left", count)
	}
}

func TestReportFiles(t *testing.T) {
	s := newTestSite(t)
	s.write("share_report.json", `{"title": "Share", "percent": "1", "series": [
		{"metric": "load_one", "label": "Load", "type": "stack", "color": "112233"}, // a comment
		{"metric": "cpu_num", "type": "stack", "ds": "num", "contexts": ["cluster"]},
		{"metric": "cpu_num", "contexts": ["host"]}, {"metric": "absent"}]}`)
	s.get("/api/v1/graph?c=web&g=share_report").has("series.*.values.0", `[66.6667, 33.3333]`).has("series.0.color", `"#112233"`)
	s.write("load_report.json", `{"series": [{"metric": "load_one"}], "scale": 10}`)
	s.get("/api/v1/graph?c=web&g=load_report").has("series.*.values.0", `[40]`)
	s.write("odd_report.json", `{"series": [{"metric": "load_one"}], "scale": "n/a"}`)
	s.write("load_report.json", `oops`)
	s.write("site_report.php", `<?php`)
	s.get("/api/v1/graph?c=web&g=load_report").has("title", `"Load"`)
	s.get("/api/v1/reports").has("broken.*.file", `["site_report.php", "load_report.json", "odd_report.json"]`)

	s.write("cluster_web.json", `{"included_reports": ["share_report"], "excluded_reports": ["mem_report"]}`)
	s.write("host_a.json", `{"included_reports": ["mem_report", "disk_report"]}`)
	s.get("/api/v1/host?c=web&h=a").has("reports", `["load_report", "cpu_report", "network_report", "share_report", "disk_report"]`)
}

func TestStocksOwnReportFolder(t *testing.T) {
	dir := testbed.PeerPath("usr/share/ganglia-webfrontend/graph.d")
	if _, err := os.Stat(dir); err != nil {
		testbed.Missing(t, "Debian's ganglia-webfrontend is not unpacked; run `make peers`")
	}
	s := newTestSite(t, func(o *Options) { o.ReportDir = dir })
	s.get("/api/v1/reports").says("moab_jobs_report").has("broken.*.file", `["varnish_report.php", "apache_response_report.json"]`)
	s.get("/api/v1/graph?c=web&g=cpu_report").has("series.*.values.0", `[20, 10, 5, 65]`)
	s.get("/api/v1/graph?c=web&g=load_report").has("series.0.color", `"#3b74d9"`)
}

func TestOtherSitesFiles(t *testing.T) {
	dir := testbed.Corpus(t, "realworld/web")
	s := newTestSite(t, func(o *Options) { o.ConfDir, o.ReportDir = dir, dir })
	s.get("/api/v1/status").has("broken.*.file", `["apache_response_report.json"]`).says("Graphite")
	s.get("/api/v1/graph?c=web&g=nodecount_report").has("series.*.values.0", `[8, 2]`)
	s.get("/api/v1/graph?c=web&g=load_all_report").has("series.0.label", `"Load 1"`)
	s.get("/api/v1/views").has("views.*.items", `[1]`)
}

func TestALaterWriteDoesNotWinInSilence(t *testing.T) {
	s := newTestSite(t, withPasswords(t))
	s.write("events.json", `[{"event_id": "e", "start_time": 1799999000, "summary": "Firmware"}]`)
	read := s.get("/api/v1/event?id=e").at("revision")
	written := s.do(fmt.Sprintf(`PUT /api/v1/event?id=e {"summary": "BIOS", "revision": %q}`, read), annLogin).status(200).at("revision")
	s.do(fmt.Sprintf(`PUT /api/v1/event?id=e {"summary": "BMC", "revision": %q}`, read), annLogin).status(409)
	s.do(fmt.Sprint("DELETE /api/v1/event?id=e&revision=", read), annLogin).status(409)
	s.get("/api/v1/event?id=e").has("summary", `"BIOS"`)
	s.do(fmt.Sprint("DELETE /api/v1/event?id=e&revision=", written), annLogin).status(204)

	read = s.do("POST /api/v1/view?vn=v", annLogin).at("revision")
	s.do(`POST /api/v1/view/items?vn=v {"query": "m=a", "existing": true}`, annLogin).status(200)
	s.do(fmt.Sprint("DELETE /api/v1/view?vn=v&revision=", read), annLogin).status(409)
	s.do(`PATCH /api/v1/view?vn=v {"name": "w"}`, annLogin).status(200)
	s.do(`POST /api/v1/view/items?vn=v {"query": "m=b", "existing": true}`, annLogin).status(404)
	s.get("/api/v1/views").has("views.*.name", `["w"]`)
}

func TestEventsAsPeopleTypeThem(t *testing.T) {
	s := newTestSite(t, withPasswords(t))
	s.write("events.json", `[{"start_time": 1799999000, "summary": "By hand", "cluster": "WEB"}]`)
	s.do(`POST /api/v1/events {"summary": "Typed", "cluster": " Web", "host_regex": "^b "}`, annLogin).has("cluster", `"web"`)
	s.get("/api/v1/events?c=web&h=B").has("events.*.summary", `["Typed", "By hand"]`).has("events.*.cluster", `["web", "web"]`)
	for _, start := range []string{"830", "20270131", "202701311405"} {
		s.do(`POST /api/v1/events {"summary": "x", "start": `+start+`}`, annLogin).status(400).has("parameter", `"start"`)
		s.do("GET /api/events.php?action=add&summary=x&start_time="+start, annLogin).status(400)
	}
}

func TestViewsAreNamedInAnyScript(t *testing.T) {
	s := newTestSite(t, withPasswords(t))
	for _, name := range []string{"मुख्य दृश्य", "พื้นที่เก็บข้อมูล", "سرور\u200cها", "本番・データベース（東京）", strings.Repeat("𠮷", 60), strings.Repeat("𠮷", 59) + "a"} {
		s.do("POST /api/v1/view?vn="+url.QueryEscape(name), annLogin).status(200)
		s.get("/api/v1/view?vn="+url.QueryEscape(name)).has("name", `"`+name+`"`)
	}
	for _, name := range []string{"a/b", "a<b>", "a\u202eb", "a\nb", ".a"} {
		s.do("POST /api/v1/view?vn="+url.QueryEscape(name), annLogin).status(400)
	}
}
