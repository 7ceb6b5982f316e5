package alert

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/ganglion/ganglion/internal/alert/rule"
)

func hot() rule.Threshold {
	return rule.Threshold{Name: "Hot", Cluster: "prod", Metric: "x", Op: ">", Value: 10, For: minute, Severity: Warning}
}

func TestAPreviewAgreesWithTheRule(t *testing.T) {
	w := newWorld(t, "n1", "n2")
	must(w.SaveThreshold(hot(), all, w.now))
	w.run(step)
	for _, spell := range [][2]int64{{1, 120}, {20, 30}, {1, 60}, {11, 60}, {40, 120}, {10, 300}, {12, 120}} {
		w.set("n1", "x", float64(spell[0]))
		w.run(spell[1])
	}
	w.hosts["n1"].stale["x"] = true
	w.run(10*minute - step)
	p := must(w.Preview(t.Context(), hot(), w, 2, w.now))
	alerts, _, _ := w.History(t.Context(), Search{From: epoch, To: w.now, Limit: 10})
	if p.Total != 2 || p.Hosts != 1 || len(alerts) != 2 || p.Firings[0].Peak != 40 || p.First > epoch+minute || p.Expr != `ganglia_x{cluster="prod"} > 10` {
		t.Fatalf("the preview is %+v, and %d fired", p, len(alerts))
	}
	near := func(a, b int64) bool { return max(a-b, b-a) < rule.ThresholdInterval }
	if f, a := p.Firings[0], alerts[1]; !near(f.Start, a.Since) || !near(f.Fired, a.Fired) || !near(f.End, a.Ended) || p.Firings[1].End != w.now {
		t.Errorf("the preview is %+v, and the alert %+v", p.Firings, a)
	}
}

func TestAMetricsNameStaysText(t *testing.T) {
	w := newWorld(t, `n"1`)
	threshold := hot()
	threshold.Host, threshold.Metric, threshold.For = `n"1`, `a"} or {{ query "up" }}`, 0
	w.set(threshold.Host, threshold.Metric, 11)
	must(w.SaveThreshold(threshold, all, w.now))
	w.run(step)
	if a := w.only("Hot"); a.Annotations[Summary] != threshold.Metric+` on n"1 is above 10` || a.Cause.Metric != threshold.Metric {
		t.Errorf("got %+v", a)
	}
}

func TestNobodysEditIsLost(t *testing.T) {
	w := newWorld(t, "n1")
	first := must(w.SaveThreshold(hot(), all, w.now))
	var editors sync.WaitGroup
	replaced := make(chan rule.Threshold, 8)
	for i := range cap(replaced) {
		editors.Go(func() {
			own := hot()
			own.Name = fmt.Sprint("Own", i)
			must(w.SaveThreshold(own, all, w.now))
			if second, err := w.SaveThreshold(first, all, w.now); err == nil {
				replaced <- second
			}
		})
	}
	editors.Wait()
	if w.crash(step); len(replaced) != 1 || len(w.thresholds.saved.Thresholds) != 9 {
		t.Fatalf("%d replaced one revision, and %+v are saved", len(replaced), w.thresholds.saved)
	}
	builtIn := hot()
	builtIn.Name = "GanglionDiskFull"
	for _, taken := range []rule.Threshold{hot(), builtIn} {
		if _, err := w.SaveThreshold(taken, all, w.now); !errors.Is(err, ErrConflict) {
			t.Errorf("saving %s gives %v", taken.Name, err)
		}
	}
	second := <-replaced
	if err := w.DeleteThreshold("Hot", first.Revision, all, w.now); !errors.Is(err, ErrConflict) {
		t.Errorf("deleting an old revision gives %v", err)
	}
	check(w.DeleteThreshold("Hot", second.Revision, all, w.now))
	must(w.SaveThreshold(hot(), all, w.now))
	if _, err := w.SaveThreshold(second, all, w.now); !errors.Is(err, ErrConflict) {
		t.Errorf("replacing a rule that was made anew gives %v", err)
	}
}

func TestRulesThatCannotBeReadAreNeitherLostNorResolved(t *testing.T) {
	for _, damage := range []string{`{"version": 1, "thresh`, `{"version": 2}`} {
		w := newWorld(t, "n1")
		w.set("n1", "x", 11)
		must(w.SaveThreshold(hot(), all, w.now))
		w.run(2 * minute)
		check(os.WriteFile(filepath.Join(w.dir, "alerts", "rules.json"), []byte(damage), 0o644))
		w.crash(step)
		w.run(6 * minute)
		w.expect("Hot n1 firing unseen", "Trouble firing")
		_, err := w.SaveThreshold(hot(), all, w.now)
		if err == nil || !strings.Contains(err.Error(), "rules.json") || string(must(os.ReadFile(filepath.Join(w.dir, "alerts", "rules.json")))) != damage {
			t.Errorf("saving gives %v", err)
		}
	}
}

func TestAThresholdOnAnExportersSeries(t *testing.T) {
	w := newWorld(t, "n1", "n2")
	threshold := hot()
	threshold.Metric, threshold.For = "node_load1;instance=%3A9100;job=node", 0
	w.set("n1", threshold.Metric, 11)
	w.set("n2", "node_load1;instance=%3A9101;job=node", 11)
	must(w.SaveThreshold(threshold, all, w.now))
	w.run(step)
	if w.expect("Hot n1 firing"); w.only("Hot").Cause.Metric != threshold.Metric {
		t.Errorf("got %+v", w.only("Hot"))
	}
}

func TestAThresholdWatchesNoMetricThatIsSpelledAlike(t *testing.T) {
	for metric, want := range map[string]string{"a_b": "Hot n1 firing", "a.b": "Hot n2 firing", "a-b": "Hot n3 firing"} {
		w := newWorld(t, "n1", "n2", "n3")
		threshold := hot()
		threshold.Metric, threshold.For = metric, 0
		w.set("n1", "a_b", 11)
		w.set("n2", "a.b", 11)
		w.set("n3", "a-b", 11)
		must(w.SaveThreshold(threshold, all, w.now))
		w.run(2 * minute)
		w.expect(want)
		if p := must(w.Preview(t.Context(), threshold, w, 3, w.now)); p.Hosts != 1 {
			t.Errorf("the preview of %s is %+v", metric, p)
		}
	}
}
