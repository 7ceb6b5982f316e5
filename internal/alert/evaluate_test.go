package alert

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/ganglion/ganglion/internal/health"
	"github.com/ganglion/ganglion/internal/model"
)

const (
	data = "fs_inodes_used_pct;mount=/data"
	root = "fs_inodes_used_pct;mount=/"
)

// outOfInodes returns a world in which one file system of n1 has an alert that fires.
func outOfInodes(t *testing.T) *world {
	w := newWorld(t, "n1", "n2")
	w.set("n1", root, 10)
	w.set("n1", data, 97)
	w.run(6 * minute)
	w.expect("InodesFull n1 firing")
	return w
}

func TestARulesAlertFromBeginningToEnd(t *testing.T) {
	w := newWorld(t, "n1", "n2")
	w.set("n1", data, 97)
	w.run(30)
	began := w.now
	w.expect("InodesFull n1 pending")
	w.run(5*minute - 30)
	w.expect("InodesFull n1 pending")
	w.set("n1", data, 98.25)
	w.run(30)
	a := w.only("InodesFull")
	if a.State != Firing || a.Since != began || a.Fired != began+5*minute || a.Cause.Metric != data || *a.Cause.Value != 98.25 ||
		a.Annotations[Summary] != "/data on n1 is running out of inodes" || !strings.HasPrefix(a.Annotations[Description], "98.2% of") {
		t.Errorf("got %+v", a)
	}
	w.set("n1", data, 50)
	w.run(30)
	over := w.now
	w.run(5*minute - 30)
	w.expect("InodesFull n1 firing held")
	w.run(30)
	w.expect("InodesFull n1 resolved recovered")
	if got := w.only("InodesFull").Ended; got != over {
		t.Errorf("it ended %d s after the trouble did", got-over)
	}

	// Its return, and a return that comes to nothing, leave the good news in the feed.
	w.set("n1", data, 97)
	w.run(minute)
	w.expect("InodesFull n1 resolved recovered")
	expectAlerts(t, w.Active(), "InodesFull n1 pending")
	w.set("n1", data, 50)
	w.run(minute)
	w.expect("InodesFull n1 resolved recovered")
	expectAlerts(t, w.Active())
}

func TestLosingSightNeverResolves(t *testing.T) {
	for name, c := range map[string]struct {
		lose, regain func(*world)
		want         string
	}{
		"the host dies":                            {func(w *world) { w.kill("n1") }, func(w *world) { w.hosts["n1"].died = 0 }, "firing unseen muted"},
		"the source is lost":                       {func(w *world) { w.unreachable = true }, func(w *world) { w.unreachable = false }, "firing unseen muted"},
		"its sender stops":                         {func(w *world) { w.hosts["n1"].stale[data] = true }, func(w *world) { clear(w.hosts["n1"].stale) }, "firing unseen"},
		"queries fail":                             {func(w *world) { w.failure = errors.New("out of memory") }, func(w *world) { w.failure = nil }, "firing unseen"},
		"it restarts blindly":                      {func(w *world) { w.crash(3 * hour); w.unreachable = true }, func(w *world) { w.unreachable = false }, "firing unseen muted"},
		"its source never answers after a restart": {func(w *world) { w.crash(step); w.unheard = true }, func(w *world) { w.unheard = false }, "firing unseen muted"},
		"the host goes stale": {func(w *world) {
			for metric := range w.hosts["n1"].values {
				w.hosts["n1"].stale[metric] = true
			}
		}, func(w *world) { clear(w.hosts["n1"].stale) }, "firing unseen muted"},
	} {
		t.Run(name, func(t *testing.T) {
			w := outOfInodes(t)
			since := w.only("InodesFull").Since
			c.lose(w)
			w.run(2 * hour)
			w.expectOf("InodesFull", "InodesFull n1 "+c.want)
			c.regain(w)
			w.run(minute)
			if w.expectOf("InodesFull", "InodesFull n1 firing"); w.only("InodesFull").Since != since {
				t.Error("it began afresh")
			}
			w.set("n1", data, 1)
			w.run(6 * minute)
			w.expectOf("InodesFull", "InodesFull n1 resolved recovered")
		})
	}
}

func TestHowAnAlertOutOfSightEnds(t *testing.T) {
	t.Run("unmounted", func(t *testing.T) {
		w := outOfInodes(t)
		delete(w.hosts["n1"].values, data)
		w.run(vanishAfter)
		w.expect("InodesFull n1 firing unseen")
		w.run(minute)
		w.expect("InodesFull n1 resolved series_gone")
	})
	t.Run("retired", func(t *testing.T) {
		w := outOfInodes(t)
		w.kill("n1")
		w.run(5 * minute)
		w.tracker.Retire(health.Retirement{Cluster: "prod", Host: "n1"})
		w.run(minute)
		w.expectOf("InodesFull", "InodesFull n1 resolved host_gone")
		w.expectOf("HostDown", "HostDown n1 resolved host_gone")
	})
	t.Run("turned off", func(t *testing.T) {
		w := outOfInodes(t)
		w.configure("", "GanglionInodesFull")
		w.run(step)
		w.expect("InodesFull n1 resolved rule_removed")
	})
}

func TestATrendIsNotOverForLackOfSamples(t *testing.T) {
	w := newWorld(t, "n1")
	w.configure("groups: [{name: g, interval: 15s, rules: [{alert: Rising, expr: 'deriv(ganglia_x[10m]) > 0'}]}]")
	rise := func(seconds int64) {
		for range seconds / step {
			w.set("n1", "x", float64(w.now-epoch))
			w.run(step)
			if found := w.named("Rising"); len(found) > 0 && found[0].State != Firing {
				t.Fatalf("at %d it is %s", w.now-epoch, describe(found[0]))
			}
		}
	}
	rise(minute)
	since := w.only("Rising").Since
	w.crash(hour)
	if rise(10 * minute); w.only("Rising").Since != since {
		t.Error("it began afresh")
	}
	w.run(11 * minute)
	w.expect("Rising n1 resolved recovered")
}

func TestRulesThatAreNotAboutOneSeries(t *testing.T) {
	w := newWorld(t, "n1", "n2")
	w.configure(`groups: [{name: g, interval: 15s, rules: [
		{alert: Missing, expr: 'absent(ganglia_backup_age)'},
		{alert: Busy, expr: 'sum(ganglia_load_one) > 100'},
		{alert: Unmatched, expr: 'ganglia_load_one{host="n1"} unless ganglia_backup_age'}]}]`)
	w.run(step)
	w.expect("Missing firing", "Busy firing", "Unmatched n1 firing")
	w.set("n1", "backup_age", 1)
	w.run(step)
	w.expect("Missing resolved recovered", "Busy firing", "Unmatched n1 resolved recovered")
	w.unreachable = true
	w.run(hour)
	w.expectOf("Busy", "Busy firing unseen muted")
	w.unreachable = false
	w.set("n1", "load_one", 0)
	w.run(2 * step)
	w.expectOf("Busy", "Busy resolved recovered")
}

func TestAnAlertThatNamesOnlyAnInstanceIsStillItsHosts(t *testing.T) {
	w := newWorld(t, "n1", "n2")
	w.configure(`groups: [{name: g, interval: 15s, rules: [
		{alert: Own, expr: 'sum by (instance) (node_load1) > 1'}, {alert: Shared, expr: 'sum by (job) (node_load1) > 0.5'}]}]`)
	w.set("n1", "node_load1;instance=%3A9100;job=node", 2)
	w.set("n2", "node_load1;instance=%3A9100;job=node", 1)
	w.run(step)
	w.silence(Silence{Hosts: "n1"}, minute)
	w.expect("Own firing silenced", "Shared firing")
	w.kill("n1")
	w.run(2 * hour)
	w.expectOf("Own", "Own firing unseen muted")
	w.tracker.Retire(health.Retirement{Cluster: "prod", Host: "n1"})
	w.run(minute)
	w.expectOf("Own", "Own resolved host_gone")
}

func TestStatesSurviveACrash(t *testing.T) {
	w := outOfInodes(t)
	w.set("n2", data, 99)
	must(w.Silence(Silence{Hosts: "n1", End: w.now + hour, Why: "known"}, all, w.now))
	w.run(3 * minute)
	before := w.Alerts()
	w.crash(minute)
	w.expect("InodesFull n1 firing silenced", "InodesFull n2 pending") // before any poll
	w.run(2 * minute)
	w.expect("InodesFull n1 firing silenced", "InodesFull n2 firing")
	for i, a := range w.Alerts() {
		if a.ID != before[i].ID || a.Since != before[i].Since || a.Annotations[Summary] != before[i].Annotations[Summary] {
			t.Errorf("%+v became %+v", before[i], a)
		}
	}
}

func TestAReloadKeepsTheAlertsOfAnEditedRule(t *testing.T) {
	w := newWorld(t, "n1")
	w.configure("groups: [{name: a, rules: [{alert: Load, expr: ganglia_load_one > 1}]}]")
	w.run(step)
	since := w.only("Load").Since
	w.configure("groups: [{name: b, rules: [{alert: Load, expr: ganglia_load_one > 2}]}]")
	w.run(step)
	if a := w.only("Load"); a.State != Firing || a.Since != since || a.Cause.Expr != "ganglia_load_one > 2" {
		t.Errorf("got %+v", a)
	}
}

func TestRulesOfOneNameKeepTheirAlertsWhenTheyChangePlaces(t *testing.T) {
	const first, second = `{alert: Load, expr: 'ganglia_load_one{host="n1"} > 1'}`, `{alert: Load, expr: 'ganglia_load_one{host="n2"} > 1'}`
	w := newWorld(t, "n1", "n2")
	w.configure("groups: [{name: a, rules: [" + second + "]}]")
	w.run(step)
	since := w.only("Load").Since
	w.configure("groups: [{name: a, rules: [" + first + ", " + second + "]}]")
	w.run(2 * minute)
	w.configure("groups: [{name: a, rules: [" + second + ", " + first + "]}]")
	w.run(2 * minute)
	w.expect("Load n1 firing", "Load n2 firing")
	for _, a := range w.Active() {
		if want := map[string]int64{"n1": since + step, "n2": since}[a.Host()]; a.Since != want {
			t.Errorf("that of %s began afresh after %d s", a.Host(), a.Since-want)
		}
	}
}

func TestTemplatesAndRecordingRules(t *testing.T) {
	w := newWorld(t, "n1", "n2")
	w.configure(`
groups:
  - name: g
    labels: {team: hpc}
    rules:
      - {record: "cluster:load:sum", expr: sum by (cluster) (ganglia_load_one), labels: {kind: total}}
      - alert: Loaded
        expr: cluster:load:sum > 100
        labels: {severity: '{{ if gt $value 120.0 }}critical{{ end }}', kind: ""}
        annotations:
          summary: '{{ $labels.cluster | toUpper }} {{ $value | humanize }} {{ query "count(ganglia_load_one)" | first | value }} {{ $externalURL }}'
          broken: '{{ query "nothing" | first }}'`)
	w.run(step)
	a := w.only("Loaded")
	if got := fmt.Sprint(a.Labels); got != "map[alertname:Loaded cluster:prod severity:critical team:hpc]" {
		t.Errorf("the labels are %s", got)
	}
	if a.Annotations[Summary] != "PROD 128 2 https://example.org/ganglia/" || !strings.HasPrefix(a.Annotations["broken"], "<error expanding template") {
		t.Errorf("the annotations are %q", a.Annotations)
	}
	recorded := must(w.queries.Instant(t.Context(), "cluster:load:sum", time.Unix(w.now, 0)))
	if len(recorded) != 1 || recorded[0].F != 128 || recorded[0].Metric.String() != `{__name__="cluster:load:sum", cluster="prod", kind="total", team="hpc"}` {
		t.Errorf("recorded %v", recorded)
	}
}

func TestARuleThatFailsHoldsItsAlertsAndIsToldOf(t *testing.T) {
	w := newWorld(t, "n1", "n2")
	w.configure("groups: [{name: g, limit: 1, rules: [{alert: Hot, expr: ganglia_x > 1}]}]")
	w.set("n1", "x", 2)
	w.run(minute)
	w.set("n2", "x", 2)
	w.run(7 * minute)
	w.expect("Hot n1 firing unseen", "Trouble firing")
	if text := w.only("Trouble").Annotations[Description]; !strings.Contains(text, "The rule Hot") || !strings.Contains(text, "limit is 1") {
		t.Errorf("the trouble is %q", text)
	}
	w.set("n2", "x", 0)
	w.run(4 * minute)
	w.expect("Hot n1 firing", "Trouble resolved recovered")
}

func TestOnlyGmetadsOwnTroublesAreAlerts(t *testing.T) {
	w := newWorld(t, "n1")
	w.troubles = []model.Trouble{{Part: "senders", Message: "Two units."}, {Part: "storage", Message: "The disk is full."}}
	w.run(6 * minute)
	if a := w.only("Trouble"); a.State != Firing || a.Labels["part"] != "storage" {
		t.Errorf("got %+v", a)
	}
}

func TestAWrongClock(t *testing.T) {
	w := newWorld(t, "n1", "n2")
	for range 13 * minute / step {
		w.set("n1", "sys_clock", float64(w.now+step-200))
		w.set("n2", "sys_clock", float64(w.now+step+2))
		w.run(step)
	}
	if w.expect("ClockWrong n1 firing"); !strings.Contains(w.only("ClockWrong").Annotations[Description], "3m 20s") {
		t.Errorf("got %q", w.only("ClockWrong").Annotations)
	}
	w.crash(step)
	for range 3 * minute / step {
		w.set("n1", "sys_clock", float64(w.now+step))
		w.set("n2", "sys_clock", float64(w.now+step))
		w.run(step)
	}
	w.expect("ClockWrong n1 resolved recovered")
}

func TestOneFullDiskIsOneAlertToTell(t *testing.T) {
	w := newWorld(t, "stock", "ours")
	w.set("stock", "part_max_used", 100)
	w.set("ours", "part_max_used", 100)
	w.set("ours", "fs_used_pct;mount=/var", 100)
	w.run(6 * minute)
	w.expect("DiskFull stock critical firing", "DiskFull stock firing muted", "DiskFull ours critical firing", "DiskFull ours firing muted")
}

func TestAWellGridIsAskedOnlyAboutItsClocks(t *testing.T) {
	w := newWorld(t, names("n%d", 20)...)
	for name := range w.hosts {
		for metric, value := range map[string]float64{"part_max_used": 70, "swap_free": 0, "swap_total": 0, "cpu_idle": 0, "mem_oom_kills": 0, data: 5, "gpu0_temp": 80} {
			w.set(name, metric, value)
		}
	}
	w.run(30 * minute)
	w.expect()
	if asked := slices.Compact(w.asked); len(asked) != 1 || !strings.Contains(asked[0], "clock") {
		t.Errorf("it was asked %q", asked)
	}
}

// The expected results are PromQL's, from the expression as it was written.
func TestScreensChangeNoResult(t *testing.T) {
	exprs := []string{
		`ganglia_a > 2`, `ganglia_a >= 2`, `ganglia_a < 1`, `ganglia_a <= 1`, `ganglia_a == 2`, `ganglia_a != 2`, `2 < ganglia_a`, `ganglia_a > bool 2`,
		`ganglia_a > 2 or ganglia_b < 1`, `ganglia_a > 1 and ganglia_b < 2`, `ganglia_a > 1 unless ganglia_b > 1`, `ganglia_a - ganglia_b > 0`,
		`ganglia_a > 2 or rate(ganglia_b[1m]) > 0`, `delta(ganglia_a[1m]) > 0 and ganglia_b > 2`, `ganglia_a offset 30s > 2`, `-ganglia_a < -2`,
		`ganglia_a > 2 and on () count(ganglia_b) > 3`, `ganglia_a > scalar(avg(ganglia_a))`, `ganglia_a > on (cluster) group_left avg by (cluster) (ganglia_a)`,
		`count(ganglia_a > 2) > 1`, `topk(1, ganglia_a > 0)`, `sum without (m) (ganglia_c) > 3`, `max by (cluster, host) ({__name__=~"ganglia_[ab]"} > 2)`,
		`{__name__=~"ganglia_a|other"} > 2`, `ganglia_c{m="x"} > 2`, `ganglia_c{m!="x", host=~"n.1|N2"} > 1`, `ganglia_c{m=""} > 1`, `absent(ganglia_a > 2)`,
		`ganglia_a > 2 and ignoring (host) ganglia_b > 2`, `ganglia_c > 2 and on (cluster, host) ganglia_a > 1`, `ganglia_d_e{metric="d.e"} > 2`,
		`up{job="j"} == 0`, `up{instance="nx1:9100"} > 1`, `ganglia_a > 2 or vector(1)`, `label_replace(ganglia_a, "host", "n.1", "host", "N2") > 2 and ganglia_b > 0`,
	}
	text := "groups:\n- name: g\n  rules:\n"
	for i, expr := range exprs {
		text += fmt.Sprintf("  - {alert: A%d, expr: %q}\n", i, expr)
	}
	w := newWorld(t, "n.1", "nx1", "N2", "n(3", "n4|n5")
	w.configure(text)
	group, random, narrowed := w.rules.Groups[len(w.rules.Groups)-1], rand.New(rand.NewPCG(1, 2)), 0
	results := func(expr string) (found []string) {
		if expr == "" {
			return nil
		}
		for _, sample := range must(w.queries.Instant(t.Context(), expr, time.Unix(w.now, 0))) {
			found = append(found, fmt.Sprint(sample.Metric, sample.F))
		}
		return slices.Sorted(slices.Values(found))
	}
	for range 40 {
		for _, name := range []string{"n.1", "nx1", "N2", "n(3", "n4|n5"} {
			for _, metric := range []string{"a", "b", "c;m=x", "c;m=y", "d.e", "up;instance=%3A9100;job=j"} {
				w.set(name, metric, float64(random.IntN(4)))
				w.hosts[name].stale[metric] = random.IntN(6) == 0
			}
		}
		w.now += step
		for i, query := range group.Queries(w.poll(), false, nil) {
			if query == exprs[i] {
				continue
			}
			narrowed++
			if got, want := results(query), results(exprs[i]); !slices.Equal(got, want) {
				t.Fatalf("%s became %q, which gives %q and not %q", exprs[i], query, got, want)
			}
		}
	}
	if narrowed < 400 {
		t.Errorf("only %d queries were narrowed", narrowed)
	}
}

func TestAStormIsBounded(t *testing.T) {
	const storm = 10_000
	heap := func() int64 {
		var stats runtime.MemStats
		runtime.GC()
		runtime.ReadMemStats(&stats)
		return int64(stats.HeapAlloc)
	}
	w := newWorld(t, names("n%05d", storm)...)
	set := func(value float64) {
		for name := range w.hosts {
			w.set(name, "gpu_ecc_uncorrected;gpu=0", value)
		}
		w.run(30)
	}
	set(0)
	calm := heap()
	set(1)
	if got := Count(w.Active()); got.Firing != storm {
		t.Fatalf("got %+v", got)
	}
	each := (heap() - calm) / storm
	if t.Logf("%d bytes an alert", each); each > 4000 {
		t.Errorf("an alert takes %d bytes", each)
	}
	set(0)
	alerts, more, err := w.History(t.Context(), Search{From: epoch, To: w.now, Limit: 100})
	if len(w.Active()) != 0 || len(w.Alerts()) != storm || len(alerts) != 100 || !more || err != nil {
		t.Fatalf("%d are active, %d in the feed, and history gives %d, %v, %v", len(w.Active()), len(w.Alerts()), len(alerts), more, err)
	}
	if slices.ContainsFunc(alerts, func(a *Alert) bool { return a.State != Resolved }) {
		t.Error("history has missed a resolution")
	}
}

func TestWhatChangedJustBefore(t *testing.T) {
	w := newWorld(t, "n1", "n2")
	w.set("n1", "boottime", float64(w.now))
	w.set("n1", "gpu_lost", 1)
	w.set("n2", "gpu_lost", 1)
	w.run(3 * minute)
	w.events = []Change{{Time: w.now, Kind: "event", Text: "New driver"}, {Time: w.now - hour, Kind: "event", Text: "Lunch"}}
	w.run(minute)
	w.kill("n1")
	w.run(2 * minute)
	var got []string
	for _, change := range w.only("HostDown").Before {
		got = append(got, change.Text)
	}
	if want := []string{"New driver", "n1 has lost a GPU", "n1 booted"}; !slices.Equal(got, want) {
		t.Errorf("got %q", got)
	}
}

func TestWhatChangedJustBeforeIsSaidOnce(t *testing.T) {
	w := newWorld(t, "n1", "n2")
	before := func(a *Alert) (texts []string) {
		for _, change := range a.Before {
			texts = append(texts, change.Text)
		}
		return texts
	}
	w.set("n1", "fs_used_pct;mount=/", 96)
	w.run(7 * minute)
	w.set("n1", "fs_used_pct;mount=/", 100)
	w.run(3 * minute)
	full := w.named("DiskFull")
	critical := full[slices.IndexFunc(full, func(a *Alert) bool { return a.Severity() == Critical })]
	if got := before(critical); !slices.Equal(got, []string{"/ on n1 is nearly full"}) {
		t.Errorf("before it was full: %q", got)
	}
	w.kill("n1")
	w.run(2 * minute)
	if got := before(w.only("HostDown")); !slices.Equal(got, []string{"/ on n1 is full"}) {
		t.Errorf("before it died: %q", got)
	}
}

func TestHistory(t *testing.T) {
	w := outOfInodes(t)
	first := w.only("InodesFull").Since
	w.set("n1", data, 1)
	w.set("n2", data, 99) // never fires
	w.run(minute)
	w.set("n2", data, 1)
	w.run(10 * minute)
	between := w.now
	w.crash(2 * day)
	w.set("n1", data, 99)
	w.run(10 * minute)
	second := w.now
	w.crash(2 * day)
	w.set("n1", data, 1)
	w.run(10 * minute)
	w.crash(2 * day)
	w.run(step)
	w.expect()

	history := func(s Search) []*Alert {
		s.Limit = 10
		alerts, _, err := w.History(t.Context(), s)
		check(err)
		return alerts
	}
	const over = "InodesFull n1 resolved recovered"
	expectAlerts(t, history(Search{From: epoch, To: w.now}), over, over)
	expectAlerts(t, history(Search{From: first, To: first + 1, Host: "N1"}), over)
	expectAlerts(t, history(Search{From: second - 1, To: second}), over)
	expectAlerts(t, history(Search{From: between - 1, To: between}))
	expectAlerts(t, history(Search{From: epoch, To: w.now, Cluster: "other"}))
}
