package upkeep_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/ganglion/ganglion/internal/testbed"
)

func (s *site) expectNoGhost(name string) {
	s.Helper()
	s.await("api/v1/health?hosts=all", "!"+name, `!"degraded"`, `!"unknown"`)
	s.await("api/v1/alerts", "!"+name)
	s.await("api/v1/cluster?c=a", `"down":0`)
	if xml, err := testbed.Ask(s.XML, ""); err != nil || strings.Contains(string(xml), name) {
		s.Errorf("the XML port still lists %s: %v", name, err)
	}
}

func TestRenameAndMove(t *testing.T) {
	s := newSite(t, "case_sensitive_hostnames 0", map[string]host{"a/head": {load: 1}, "a/Old.example": {load: 2, extra: "gone"}, "a/r1": {load: 3}, "a/r2": {load: 4}, "b/head": {load: 1}})
	s.awaitFile("a/old.example", 2)
	s.awaitFile("a/r2", 4)
	s.run("--rename old --to new --cluster a", "!still reporting")
	s.run("--silence old --cluster a --for 1h --why rename", "Silenced")
	s.kill("a/Old.example", "a/r1", "a/r2")
	s.await("api/v1/alerts", "r2")
	s.await("prometheus/api/v1/query?query=ganglion_host_up==0", "old.example", "r2")
	s.set("a/new", host{load: 20})
	s.set("b/r1", host{load: 30})
	s.awaitFile("a/new", 20)

	s.run("--rename old --to new --cluster a --dry-run", "Would rename Old.example to new in a, with 2 series and 2 RRD files")
	s.run("--move r[1-2] --to typo --cluster a", "!no cluster")
	s.run("--rename r[1-2] --to x --cluster a", "!one at a time")
	s.awaitHistory("a/new", 20)
	s.run("--rename old --to new --cluster a", "Renamed")
	s.run("--move r[1-3] --to b --cluster a", "Moved r[1-2] from a to b")
	s.run("--silences", "new")
	for range 2 {
		// They were down under their old names. r2 has never reported under its new one.
		s.await("prometheus/api/v1/query?query=min_over_time(ganglion_host_up[1h])==0", `"a","host":"new"`, `"b","host":"r2"`, "!old.example", `!"a","host":"r`)
		s.await("prometheus/api/v1/query?query=max_over_time(ganglion_host_up[1h])==1", `"a","host":"head"`, `"b","host":"head"`)
		s.awaitHistory("a/new", 2, 20)
		s.awaitHistory("b/r1", 3, 30)
		s.awaitHistory("b/r2", 4)
		s.awaitFile("a/new", 2, 20)
		s.awaitFile("b/r2", 4)
		s.await("api/v1/graph?c=a&h=new&m=gone", "things")
		s.await("api/v1/search?q=example", "!xample")
		s.expectNoGhost("Old")
		s.expectNoFile("a/old.example")
		s.expectNoFile("a/r1")
		s.run("--rename old --to new --cluster a", "no history is left")
		s.crash()
	}
	if changes, _ := os.ReadFile(filepath.Join(s.stateDir(), "changes.log")); !strings.Contains(string(changes), `"from":"command line","change":"moved r[1-2] from a to b"`) {
		t.Errorf("the record of changes: %s", changes)
	}
}

func TestForgetDeletesOnlyWhenToldTo(t *testing.T) {
	s := newSite(t, "", map[string]host{"a/n1": {load: 1}, "a/n1.example": {load: 2}, "a/n12": {load: 3}, "b/head": {load: 1}})
	s.awaitFile("a/n1", 1)
	s.kill("a/n1")
	s.await("api/v1/alerts", "GanglionHostDown")
	s.run("--forget n7 --cluster a", "!has no host n7")
	s.run("--forget n1 --cluster a", "history is kept")
	s.run("--forget n1 --cluster a --delete-history --dry-run", "1 series and 1 RRD file")
	s.crash()
	if alerts := s.get("api/v1/alerts"); strings.Contains(alerts, "GanglionHostDown") {
		t.Errorf("the crash brought an alert back: %s", alerts)
	}
	s.expectNoGhost(`"n1"`)
	s.awaitHistory("a/n1", 1)

	s.run("--forget n12 --cluster a --delete-history", "!still reporting")
	for range 2 { // The second time, n1 must not be taken to mean n1.example.
		s.run("--forget n1 --cluster a --delete-history", "Forgot n1 in a and deleted")
		s.crash()
		s.awaitHistory("a/n1")
		s.expectNoFile("a/n1")
	}
	s.awaitHistory("a/n1.example", 2)
}

func TestAChangeThatACrashCutShortIsFinishedAtTheStart(t *testing.T) {
	s := newSite(t, "", map[string]host{"a/head": {load: 1}, "a/old": {load: 2, extra: "other"}, "b/head": {load: 1}})
	s.awaitFile("a/old", 2)
	s.kill("a/old")
	s.Kill()
	// It had been written down, and one file had its second name.
	begun := `{"version": 1, "begun": [{"from": {"cluster": "a", "host": "old"}, "to": {"cluster": "a", "host": "new"}, "time": 1}]}`
	for _, err := range []error{
		os.WriteFile(filepath.Join(s.stateDir(), "hosts.json"), []byte(begun), 0o644), os.Mkdir(filepath.Join(s.RRDs, "a/new"), 0o755),
		os.Link(filepath.Join(s.RRDs, "a/old/load_one.rrd"), filepath.Join(s.RRDs, "a/new/load_one.rrd")),
	} {
		if err != nil {
			t.Fatal(err)
		}
	}
	s.Restart(t)
	s.await("api/v1/search?q=new", `"new"`)
	s.await("api/v1/search?q=old", `!"old"`)
	s.awaitHistory("a/new", 2)
	s.expectNoGhost(`"old"`)
	s.expectNoFile("a/old")
}

func TestPruneAndTheDisksFigures(t *testing.T) {
	s := newSite(t, "", map[string]host{"a/n1": {load: 1, extra: "job_1"}, "a/n2": {load: 2}, "b/head": {load: 1}})
	s.awaitFile("a/n2", 2)
	s.run("--prune 6m", "!not a clear length")
	s.run("--prune 1h", "No series")
	s.set("a/n1", host{load: 1})
	s.kill("a/n2")
	testbed.Eventually(t, patience, func() error {
		output := testbed.Run(t, testbed.Ours(t, "gmetad", "--prune=10s", "--dry-run", "--cluster=a", "-c", s.conf()))
		if !strings.Contains(output, "a/n1: 1 series: job_1") || !strings.Contains(output, "a/n2: 1 series: load_one") {
			return fmt.Errorf("the dry run said: %s", output)
		}
		return nil
	})
	s.awaitHistory("a/n2", 2)
	s.run("--prune 10s --cluster a", "Removed")
	s.awaitHistory("a/n2")
	s.awaitHistory("a/n1", 1)
	s.run("--prune 10s --cluster a", "No series")
	s.expectNoFile("a/n1/job_1.rrd")
	s.expectNoFile("a/n2")

	file, err := os.Stat(filepath.Join(s.RRDs, "a/n1/load_one.rrd"))
	sum, sumErr := os.Stat(filepath.Join(s.RRDs, "a/__SummaryInfo__/load_one.rrd"))
	if err != nil || sumErr != nil {
		t.Fatal(err, sumErr)
	}
	s.await("metrics", fmt.Sprintf("gmetad_cluster_disk_bytes{cluster=\"a\",store=\"rrd\"} %d\n", file.Size()+sum.Size()), `gmetad_host_disk_bytes{cluster="a",host="n1"}`)
}
