package alert

import (
	"context"
	"fmt"
	"log/slog"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/prometheus/prometheus/promql"

	"github.com/ganglion/ganglion/internal/alert/rule"
	"github.com/ganglion/ganglion/internal/health"
	"github.com/ganglion/ganglion/internal/health/timeline"
	"github.com/ganglion/ganglion/internal/history"
	"github.com/ganglion/ganglion/internal/history/row"
	"github.com/ganglion/ganglion/internal/model"
	"github.com/ganglion/ganglion/internal/query"
)

const (
	epoch = 1_800_000_000
	step  = 15
)

// world is the cluster prod, with real history, PromQL and health between it and the engine.
type world struct {
	testing.TB
	*Engine
	dir         string
	now         int64
	hosts       map[string]*machine
	unreachable bool
	unheard     bool // in this run, so that history is not told that its series have ended
	troubles    []model.Trouble
	events      []Change
	rules       *rule.Set

	tracker   *timeline.Tracker
	store     *history.Store
	queries   *query.Engine
	recorders map[string]*query.Recorder
	asked     []string
	failure   error // of every query
}

type machine struct {
	values map[string]float64
	stale  map[string]bool // listed, but no longer sent
	died   int64
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func check(err error) { must(0, err) }

func newWorld(t testing.TB, hosts ...string) *world {
	w := &world{TB: t, dir: t.TempDir(), now: epoch, hosts: map[string]*machine{}, recorders: map[string]*query.Recorder{}}
	for _, name := range hosts {
		w.hosts[name] = &machine{values: map[string]float64{"load_one": 64, "boottime": epoch - 9*day}, stale: map[string]bool{}}
	}
	w.store = must(history.Open(t.TempDir(), history.Options{}))
	w.queries = query.New(query.Options{History: w.store})
	w.rules = must(rule.Load(nil, nil))
	w.tracker = w.openTracker()
	w.open()
	t.Cleanup(func() {
		_, _, _ = w.Close(), w.tracker.Close(), w.store.Close()
	})
	w.run(step)
	return w
}

func (w *world) openTracker() *timeline.Tracker {
	return must(timeline.Open(w.dir, timeline.Options{Logger: slog.New(slog.DiscardHandler), Observed: w.observe}))
}

func (w *world) observe(grid *model.Grid, report health.Report, replayed []health.Report) {
	w.Observe(grid, report, replayed)
}

func (w *world) open() {
	w.Engine = must(Open(Options{
		StateDir: w.dir, Querier: w, Record: w.record, Log: slog.New(slog.DiscardHandler),
		Troubles: func() []model.Trouble { return slices.Concat(w.troubles, w.Troubles()) },
		Events: func(*model.Grid, int64, int64) func(string, string) []Change {
			return func(string, string) []Change { return slices.Clone(w.events) }
		},
	}, w.rules, "https://example.org/ganglia/"))
}

func (w *world) Instant(ctx context.Context, expr string, at time.Time) (promql.Vector, error) {
	if w.asked = append(w.asked, expr); w.failure != nil {
		return nil, w.failure
	}
	return w.queries.Instant(ctx, expr, at)
}

func (w *world) Range(ctx context.Context, expr string, start, end time.Time, step time.Duration) (promql.Matrix, error) {
	return w.queries.Range(ctx, expr, start, end, step)
}

func (w *world) record(group string, at, interval int64, series promql.Vector) {
	if w.recorders[group] == nil {
		w.recorders[group] = &query.Recorder{Group: group}
	}
	w.store.Append(w.recorders[group].Batches(time.Unix(at, 0), interval, series)...)
}

// crash starts afresh from what has been published, as after kill -9: the old engine is never closed.
func (w *world) crash(downtime int64) {
	check(w.tracker.Close())
	copied := w.TempDir()
	check(os.CopyFS(copied, os.DirFS(w.dir)))
	w.dir, w.now = copied, w.now+downtime
	w.tracker = w.openTracker()
	w.open()
}

// configure puts one rule file in force.
func (w *world) configure(text string, off ...string) {
	path := filepath.Join(w.TempDir(), "rules.yml")
	check(os.WriteFile(path, []byte(text), 0o644))
	w.rules = must(rule.Load([]string{path}, off))
	w.Configure(w.rules, "https://example.org/ganglia/")
}

func (w *world) set(host, metric string, value float64) { w.hosts[host].values[metric] = value }

func (w *world) kill(hosts ...string) {
	for _, host := range hosts {
		w.hosts[host].died = w.now
	}
}

// run lets seconds pass, with a poll at every step.
func (w *world) run(seconds int64) {
	for end := w.now + seconds; w.now < end; {
		w.now += step
		w.tracker.Observe(w.poll(), w.now)
		w.Evaluate(w.Context(), w.now)
	}
	w.Publish()
}

// poll makes a snapshot, and records it as intake does.
func (w *world) poll() *model.Grid {
	if w.unheard {
		return &model.Grid{Sources: []model.Source{{Label: "prod", Since: epoch}}}
	}
	cluster := &model.Cluster{Name: "prod", Origin: model.Origin{Source: "prod", Step: step, Polled: w.now, Reachable: !w.unreachable}}
	var rows row.Builder
	rows.Begin("prod", w.now*1000, step)
	for _, name := range slices.Sorted(maps.Keys(w.hosts)) {
		host := w.hosts[name].report(name, w.now)
		if cluster.Hosts = append(cluster.Hosts, host); !host.Up || w.unreachable {
			rows.End(name)
			continue
		}
		columns := make([]row.Column, len(host.Metrics))
		for i, metric := range host.Metrics {
			columns[i] = row.Column{Name: metric.Name, Kind: row.Gauge}
		}
		rows.Row(name, row.ShapeOf(columns))
		for _, metric := range host.Metrics {
			var sample row.Sample
			if !metric.Stale {
				sample.Value = row.Parse(metric.Value)
			}
			rows.Add(sample)
		}
	}
	w.store.Append(rows.Batches()...)
	return &model.Grid{Clusters: []*model.Cluster{cluster}, Sources: []model.Source{{Label: "prod", Since: epoch, Polled: w.now, Reachable: !w.unreachable}}}
}

func (m *machine) report(name string, now int64) *model.Host {
	host := &model.Host{Name: name, Heard: now, TMax: 20, Poll: model.HostPoll{Time: now, LocalTime: now}}
	if m.died != 0 {
		host.Heard = m.died
	}
	host.Up = model.Alive(now-host.Heard, host.TMax)
	for _, metric := range slices.Sorted(maps.Keys(m.values)) {
		updated := host.Heard
		if m.stale[metric] {
			updated = epoch - hour
		}
		host.Metrics = append(host.Metrics, model.Metric{
			Descriptor: &model.Descriptor{Name: metric, Type: "double", Slope: model.SlopeBoth, TMax: 60},
			Value:      strconv.FormatFloat(m.values[metric], 'f', -1, 64), Updated: updated, Stale: m.stale[metric],
		})
	}
	return host
}

// describe writes an alert as "DiskFull n1 critical firing unseen muted".
func describe(a *Alert) string {
	words := []string{strings.TrimPrefix(a.Name(), "Ganglion"), a.Host(), a.Labels["group"], a.Labels["state"]}
	if a.Severity() == Critical {
		words = append(words, Critical)
	}
	words = append(words, string(a.State), string(a.Ending))
	for _, flag := range []struct {
		word string
		set  bool
	}{{"held", a.State == Firing && a.Ended != 0}, {"unseen", a.Unseen != 0}, {"muted", a.MutedBy != ""}, {"silenced", len(a.SilencedBy) > 0}} {
		if flag.set {
			words = append(words, flag.word)
		}
	}
	return strings.Join(strings.Fields(strings.Join(words, " ")), " ")
}

func expectAlerts(t testing.TB, alerts []*Alert, want ...string) {
	t.Helper()
	var got []string
	for _, a := range alerts {
		got = append(got, describe(a))
	}
	slices.Sort(got)
	if slices.Sort(want); !slices.Equal(got, want) {
		t.Fatalf("got\n\t%s\nwant\n\t%s", strings.Join(got, "\n\t"), strings.Join(want, "\n\t"))
	}
}

// expect checks the whole feed.
func (w *world) expect(want ...string) {
	w.Helper()
	expectAlerts(w, w.Alerts(), want...)
}

// expectOf checks the feed's alerts of one name.
func (w *world) expectOf(name string, want ...string) {
	w.Helper()
	expectAlerts(w, w.named(name), want...)
}

func (w *world) named(name string) []*Alert {
	return slices.DeleteFunc(slices.Clone(w.Alerts()), func(a *Alert) bool { return strings.TrimPrefix(a.Name(), "Ganglion") != name })
}

func (w *world) only(name string) *Alert {
	w.Helper()
	found := w.named(name)
	if len(found) != 1 {
		w.Fatalf("%d alerts are named %s", len(found), name)
	}
	return found[0]
}

func all[T any](T) bool { return true }

func names(format string, count int) (hosts []string) {
	for i := range count {
		hosts = append(hosts, fmt.Sprintf(format, i+1))
	}
	return hosts
}
