package timeline

import (
	"fmt"
	"log/slog"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/ganglion/ganglion/internal/health"
	"github.com/ganglion/ganglion/internal/model"
)

const (
	epoch = 1_800_000_000
	day   = 24 * 60 * 60
)

// world is a cluster with a data grid on it, and the tracker that watches it.
type world struct {
	testing.TB
	*Tracker
	dir         string
	now         int64
	hosts       []*machine
	groups      []string
	leader      string
	term        int
	lag         int
	unsafe      bool
	unreachable bool
}

type machine struct {
	name       string
	boot, died int64
}

func newWorld(t testing.TB, groups ...string) *world {
	w := &world{TB: t, dir: t.TempDir(), now: epoch, groups: groups, leader: "n3", term: 1}
	for _, name := range []string{"n1", "n2", "n3"} {
		w.hosts = append(w.hosts, &machine{name: name, boot: epoch - 9*day})
	}
	w.open()
	t.Cleanup(func() { _ = w.Close() })
	return w
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func (w *world) open() { w.Tracker = must(Open(w.dir, Options{Logger: slog.New(slog.DiscardHandler)})) }

func (w *world) restart(after int64) {
	if err := w.Close(); err != nil {
		w.Fatal(err)
	}
	w.now += after
	w.open()
}

// run lets seconds pass, with a poll at every step.
func (w *world) run(seconds, step int64) {
	for end := w.now + seconds; w.now < end; w.now += step {
		w.Observe(w.grid(), w.now)
	}
}

func (w *world) grid() *model.Grid {
	cluster := &model.Cluster{Name: "prod", Origin: model.Origin{Source: "prod", Step: 15, Polled: w.now, Reachable: !w.unreachable}}
	alive := 0
	for _, m := range w.hosts {
		if m.died == 0 {
			alive++
		}
	}
	for _, m := range w.hosts {
		host := &model.Host{Name: m.name, Heard: w.now, TMax: 20}
		if m.died != 0 {
			host.Heard = m.died
		}
		host.Up = model.Alive(w.now-host.Heard, host.TMax)
		values := map[string]any{"boottime": m.boot}
		if m.died == 0 && len(w.groups) > 0 {
			w.addFacts(values, m.name, alive)
		}
		for _, name := range slices.Sorted(maps.Keys(values)) {
			host.Metrics = append(host.Metrics, model.Metric{
				Descriptor: &model.Descriptor{Name: name, Type: "double", TMax: 5}, Value: fmt.Sprint(values[name]), Updated: host.Heard})
		}
		cluster.Hosts = append(cluster.Hosts, host)
	}
	return &model.Grid{Clusters: []*model.Cluster{cluster}, Sources: []model.Source{{Label: "prod", Since: epoch, Polled: w.now, Reachable: !w.unreachable}}}
}

func (w *world) addFacts(values map[string]any, host string, alive int) {
	values["grid.hz.state"], values["grid.hz.members"] = "up", alive
	values["grid.hz.partitions_total"], values["grid.hz.partitions_owned"] = 270, 270/alive
	values["grid.hz.partitions_safe"] = map[bool]int{false: 1, true: 0}[w.unsafe]
	for _, group := range w.groups {
		prefix := "grid.hz.raft." + group + "."
		values[prefix+"term"], values[prefix+"voters"] = w.term, 3
		values[prefix+"role"], values[prefix+"commit_index"] = "follower", 1_000_000-w.lag
		if host == w.leader {
			values[prefix+"role"], values[prefix+"commit_index"] = "leader", 1_000_000
		}
	}
}

func (w *world) all() health.Range { return health.Range{From: epoch, To: w.now, Points: 1000} }

func (w *world) sentences(r health.Range) (lines []string) {
	for _, incident := range must(w.Incidents(w.Context(), r)).Incidents {
		lines = append(lines, fmt.Sprintf("%d %s", incident.Start-epoch, incident.Text))
	}
	return lines
}

// expect wants each line to begin as given, since the reasons are the judge's.
func (w *world) expect(got []string, want ...string) {
	w.Helper()
	if !slices.EqualFunc(got, want, strings.HasPrefix) {
		w.Errorf("got\n%s\nwant\n%s", strings.Join(got, "\n"), strings.Join(want, "\n"))
	}
}
