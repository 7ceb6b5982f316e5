package alert

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/ganglion/ganglion/internal/alert/rule"
	"github.com/ganglion/ganglion/internal/health"
)

func (w *world) silence(s Silence, seconds int64) Silence {
	s.End, s.Why = max(s.Start, w.now)+seconds, "work"
	return must(w.Silence(s, all, w.now))
}

func TestWhatIsStillWrongAfterMaintenanceIsTold(t *testing.T) {
	w := newWorld(t, "n01.example.org", "n02.example.org", "n03.example.org", "n04.example.org")
	made := w.silence(Silence{Hosts: "N[01-02]", Start: w.now + minute}, 20*minute)
	if made.Cluster != "prod" {
		t.Errorf("got %+v", made)
	}
	w.kill("n01.example.org", "n02.example.org")
	w.run(5 * minute)
	w.expect("HostDown n01.example.org firing silenced", "HostDown n02.example.org firing silenced", "Nodes degraded firing muted silenced")
	w.kill("n03.example.org")
	w.hosts["n01.example.org"].died = 0
	w.run(5 * minute)
	w.expect("HostDown n01.example.org resolved recovered silenced", "HostDown n02.example.org firing silenced", "HostDown n03.example.org firing", "Nodes degraded firing muted")
	w.run(11 * minute)
	w.expectOf("HostDown", "HostDown n01.example.org resolved recovered silenced", "HostDown n02.example.org firing", "HostDown n03.example.org firing")

	w.crash(day)
	w.run(step)
	windows := w.Maintenance(epoch, w.now)
	if len(windows) != 1 || !slices.Equal(windows[0].Hosts, []string{"n01.example.org", "n02.example.org"}) || windows[0].End != made.End ||
		!windows[0].Covers("prod", "n02.example.org") || windows[0].Covers("test", "n02.example.org") || w.Maintenance(made.End, w.now) != nil {
		t.Errorf("got %+v", windows)
	}
}

func TestMaintenanceOfAMemberSilencesItsGroupButNoOutage(t *testing.T) {
	w := newWorld(t)
	w.tell(etcd(w.now, health.OK, false))
	w.silence(Silence{Hosts: "n[1-2]"}, hour)
	w.tell(etcd(w.now+100, health.OK, false), etcd(w.now+10, health.Degraded, false, "n1"), etcd(w.now+20, health.OK, false))
	w.expectOf("Raft", "Raft main degraded resolved recovered silenced")
	w.tell(etcd(w.now+1, health.Degraded, false, "n1"))
	w.expectOf("Raft", "Raft main degraded firing silenced")
	w.tell(etcd(w.now+1, health.Degraded, false, "n3"))
	w.expectOf("Raft", "Raft main degraded firing")
	w.tell(etcd(w.now+1, health.Unavailable, false, "n1", "n2"))
	w.expectOf("Raft", "Raft main degraded firing held", "Raft main unavailable critical firing")
	w.silence(Silence{Hosts: "n3"}, hour)
	if !slices.ContainsFunc(w.Alerts(), func(a *Alert) bool { return a.Severity() == Critical && len(a.SilencedBy) == 2 }) {
		t.Error("a system that is all in maintenance is not silenced")
	}
}

func TestASourceWhoseHostsAreAllInMaintenance(t *testing.T) {
	w := newWorld(t, "n1", "n2")
	w.silence(Silence{Hosts: "n1"}, hour)
	w.unreachable = true
	w.run(2 * minute)
	w.expect("Nodes unknown firing")
	w.silence(Silence{Hosts: "n2"}, hour)
	w.expect("Nodes unknown firing silenced")
}

func TestSilencingByLabelsAndEndingEarly(t *testing.T) {
	w := outOfInodes(t)
	w.silence(Silence{Labels: map[string]string{"mount": "/"}}, hour)
	planned := w.silence(Silence{Cluster: "prod", Start: w.now + hour}, hour)
	w.expect("InodesFull n1 firing")
	made := w.silence(Silence{Labels: map[string]string{"mount": "/data", NameLabel: "GanglionInodesFull"}}, hour)
	w.expect("InodesFull n1 firing silenced")
	w.run(minute)
	check(w.EndSilence(made.ID, all, w.now))
	w.expect("InodesFull n1 firing")
	if windows := w.Maintenance(epoch, w.now+day); len(windows) != 1 || windows[0].Silence != planned.ID || windows[0].Hosts != nil {
		t.Errorf("got %+v", windows)
	}
	check(w.EndSilence(planned.ID, all, w.now))
	if err := w.EndSilence(made.ID, all, w.now); !errors.Is(err, ErrNotFound) || len(w.Silences()) != 2 || w.Silences()[1].End != w.now {
		t.Errorf("got %v, and %+v", err, w.Silences())
	}
}

func TestSilencesThatAreRefused(t *testing.T) {
	w := newWorld(t, "n1")
	end := w.now + hour
	for want, s := range map[string]Silence{
		"name hosts, a cluster": {End: end, Why: "x"},
		"no host is in":         {Hosts: "m[1-9]", End: end, Why: "x"},
		"no cluster":            {Cluster: "test", End: end, Why: "x"},
		"hosts: ":               {Hosts: "n[1-", End: end, Why: "x"},
		"say why":               {Hosts: "n1", End: end, Why: " \n"},
		"in the future":         {Hosts: "n1", Start: epoch - day, End: epoch - hour, Why: "x"},
		"within a year":         {Hosts: "n1", End: end + 400*day, Why: "x"},
		"name and a value":      {Labels: map[string]string{"a": ""}, End: end, Why: "x"},
		"no alert is named":     {Labels: map[string]string{NameLabel: "GanglionDiskFul"}, End: end, Why: "x"},
		"KiB":                   {Hosts: "n1", End: end, Why: strings.Repeat("x", 20_000)},
	} {
		_, err := w.Silence(s, all, w.now)
		if _, invalid := errors.AsType[rule.Invalid](err); !invalid || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
	if len(w.Silences()) != 0 {
		t.Errorf("kept %+v", w.Silences())
	}
}

func TestASavedRuleCanBeSilencedBeforeItFires(t *testing.T) {
	w := newWorld(t, "n1")
	must(w.SaveThreshold(hot(), all, w.now))
	w.silence(Silence{Labels: map[string]string{NameLabel: "Hot"}}, hour)
	w.set("n1", "x", 11)
	w.run(2 * minute)
	w.expect("Hot n1 firing silenced")
}

func TestAlertsAndSilencesWorkWithoutADisk(t *testing.T) {
	w := newWorld(t, "n1", "n2")
	dir := filepath.Join(w.dir, "alerts")
	check(os.Rename(dir, dir+".away"))
	check(os.WriteFile(dir, nil, 0o644))
	w.kill("n1")
	w.run(2 * minute)
	w.silence(Silence{Hosts: "n1"}, hour)
	if w.expectOf("HostDown", "HostDown n1 firing silenced"); len(w.Troubles()) != 2 {
		t.Errorf("the troubles are %+v", w.Troubles())
	}
	check(os.Remove(dir))
	check(os.Rename(dir+".away", dir))
	w.retrySilences()
	w.run(step)
	w.crash(step)
	if w.expectOf("HostDown", "HostDown n1 firing silenced"); len(w.Troubles()) != 0 || len(w.Silences()) != 1 {
		t.Errorf("the troubles are %+v", w.Troubles())
	}
}
