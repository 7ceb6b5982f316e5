package alert

import (
	"fmt"
	"testing"

	"github.com/ganglion/ganglion/internal/health"
)

// busy returns a world in which n1 and n2 together pass a threshold, and n3 has no part in that.
func busy(t *testing.T, expr string) *world {
	w := newWorld(t, "n1", "n2", "n3")
	w.configure(fmt.Sprintf(`groups: [{name: g, interval: 30s, rules: [
		{record: 'cluster:x', expr: 'sum by (cluster) (ganglia_x)'}, {alert: Busy, expr: '%s > 10'}]}]`, expr))
	w.set("n1", "x", 6)
	w.set("n2", "x", 6)
	w.run(5 * minute)
	w.expectOf("Busy", "Busy firing")
	return w
}

func TestASumDoesNotResolveForLackOfAHost(t *testing.T) {
	for _, expr := range []string{"sum(ganglia_x)", "sum by (cluster) (ganglia_x)", "sum(avg_over_time(ganglia_x[10m]))", "cluster:x"} {
		t.Run(expr, func(t *testing.T) {
			w := busy(t, expr)
			since := w.only("Busy").Since
			w.kill("n2")
			w.run(20 * minute)
			w.crash(minute)
			w.run(hour)
			w.expectOf("Busy", "Busy firing unseen")
			w.hosts["n2"].died = 0
			w.run(minute)
			if w.expectOf("Busy", "Busy firing"); w.only("Busy").Since != since {
				t.Error("it began afresh")
			}
			w.set("n2", "x", 0)
			w.run(10 * minute)
			w.expectOf("Busy", "Busy resolved recovered")
		})
	}
}

func TestHowASumEnds(t *testing.T) {
	const sum = "sum by (cluster) (ganglia_x)"
	t.Run("while another host dies", func(t *testing.T) {
		w := busy(t, sum)
		w.kill("n3")
		w.run(90)
		w.set("n1", "x", 0)
		w.run(minute)
		w.expectOf("Busy", "Busy resolved recovered")
	})
	t.Run("after it fired without the dead host", func(t *testing.T) {
		w := busy(t, sum)
		w.set("n1", "x", 11)
		w.kill("n2")
		w.run(5 * minute)
		w.set("n1", "x", 0)
		w.run(minute)
		w.expectOf("Busy", "Busy resolved recovered")
	})
	t.Run("as the host is retired", func(t *testing.T) {
		w := busy(t, sum)
		w.kill("n2")
		w.run(5 * minute)
		w.tracker.Retire(health.Retirement{Cluster: "prod", Host: "n2"})
		w.run(minute)
		w.expectOf("Busy", "Busy resolved host_gone")
	})
	t.Run("as the host goes on without the metric", func(t *testing.T) {
		w := busy(t, sum)
		delete(w.hosts["n2"].values, "x")
		w.run(vanishAfter)
		w.expectOf("Busy", "Busy firing unseen")
		w.run(minute)
		w.expectOf("Busy", "Busy resolved series_gone")
	})
	t.Run("not with its source, though its first host was retired", func(t *testing.T) {
		w := busy(t, sum)
		w.set("n2", "x", 11)
		w.kill("n1")
		w.run(5 * minute)
		w.tracker.Retire(health.Retirement{Cluster: "prod", Host: "n1"})
		w.run(minute)
		w.unreachable = true
		w.run(hour)
		w.expectOf("Busy", "Busy firing unseen muted")
	})
}

func TestASumThatADeadHostKeepsFiringIsToldWhenItRisesAgain(t *testing.T) {
	w := busy(t, "sum(ganglia_x)")
	w.kill("n2")
	w.run(hour)
	w.set("n1", "x", 20)
	w.run(5 * minute)
	if got := w.only("Busy").Revision; got != 1 {
		t.Errorf("it has had news %d times", got)
	}
}
