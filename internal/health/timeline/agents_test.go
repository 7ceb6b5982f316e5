package timeline

import (
	"cmp"
	"fmt"
	"log/slog"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/ganglion/ganglion/internal/health"
	"github.com/ganglion/ganglion/internal/model"
	"github.com/ganglion/ganglion/internal/model/facts"
)

// network is agents that record and send their changes each second, at moments of
// their own and over a lossy network, to gmonds that a tracker polls every 15 s.
type network struct {
	*testing.T
	*Tracker
	dir     string
	random  *rand.Rand
	now     int64 // from epoch
	agents  []*agent
	sources []*source
	stalled bool // another source has yet to answer for the first time
}

type agent struct {
	name     string
	source   *source
	phase    time.Duration // within each second
	says     map[string]string
	dead     bool          // it has stopped
	unheard  bool          // it runs, but nothing that it sends arrives
	backdate time.Duration // of its next change of serving
	recorder facts.Recorder
	sent     map[facts.Name]string
	listed   map[string]arrival
	heard    time.Time
}

type arrival struct {
	value string
	at    time.Time
}

type source struct {
	cluster string
	step    int64 // 15 if it is 0
	second  int64 // of each step
	down    bool
	torn    bool // its answer has no readable changes
	origin  model.Origin
	hosts   []*model.Host
	joined  *model.Cluster
}

func newNetwork(t *testing.T, seed uint64, names ...string) *network {
	n := &network{T: t, dir: t.TempDir(), random: rand.New(rand.NewPCG(seed, 12))}
	n.open()
	t.Cleanup(func() { _ = n.Close() })
	n.sources = []*source{{cluster: "prod", second: n.random.Int64N(15)}}
	for _, name := range names {
		n.add(name)
	}
	return n
}

func (n *network) open() {
	n.Tracker = must(Open(n.dir, Options{Logger: slog.New(slog.DiscardHandler)}))
}

func (n *network) restart() {
	if err := n.Close(); err != nil {
		n.Fatal(err)
	}
	n.open()
}

func (n *network) add(name string) *agent {
	a := &agent{
		name: name, source: n.sources[0], phase: time.Duration(n.random.Int64N(int64(time.Second))),
		says: map[string]string{}, listed: map[string]arrival{},
	}
	n.agents = append(n.agents, a)
	return a
}

func (n *network) agent(name string) *agent {
	return n.agents[slices.IndexFunc(n.agents, func(a *agent) bool { return a.name == name })]
}

// say sets facts of the instance db on some agents, as "fact=value". A comma in a value is a space.
func (n *network) say(names, settings string) {
	for name := range strings.SplitSeq(names, ",") {
		for setting := range strings.FieldsSeq(settings) {
			fact, value, _ := strings.Cut(setting, "=")
			n.agent(name).says[fact] = strings.ReplaceAll(value, ",", " ")
		}
	}
}

// down leaves an agent only what it can know without its member.
func (n *network) down(names string) {
	for name := range strings.SplitSeq(names, ",") {
		maps.DeleteFunc(n.agent(name).says, func(fact, _ string) bool { return fact != "address" && fact != "peers" })
		n.say(name, "state=down")
	}
}

func (n *network) run(seconds int64) {
	const pollsAt = 300 * time.Millisecond
	for range seconds {
		second := time.Unix(epoch+n.now, 0)
		for _, beforePoll := range []bool{true, false} {
			for _, a := range n.agents {
				if a.phase < pollsAt == beforePoll {
					n.send(a, second.Add(a.phase))
				}
			}
			if beforePoll {
				n.poll(second.Add(pollsAt))
			}
		}
		n.now++
	}
}

func (n *network) send(a *agent, now time.Time) {
	if a.dead {
		a.recorder = facts.Recorder{}
		return
	}
	deliver := func(name facts.Name, value string) {
		if name.Instance = "db"; !a.unheard && n.random.IntN(50) > 0 {
			a.listed[name.String()], a.heard = arrival{value, now}, now
		}
	}
	if len(a.says) == 0 { // a host with nothing but a heartbeat
		if n.now%20 == 0 {
			a.heard = now
		}
		return
	}
	values := map[facts.Name]string{}
	for _, fact := range slices.Sorted(maps.Keys(a.says)) {
		name, ok := facts.Parse("grid.db." + fact)
		if !ok {
			n.Fatalf("%s is no fact", fact)
		}
		name.Instance = ""
		if values[name] = a.says[fact]; values[name] != "" && (values[name] != a.sent[name] || n.now%3 == 0) {
			deliver(name, values[name])
		}
	}
	a.sent = values
	a.recorder.Observe(now, values)
	if a.backdate > 0 {
		a.recorder.Backdate(facts.Name{Fact: facts.Serving}, now.Add(-a.backdate))
		a.backdate = 0
	}
	for part, text := range a.recorder.Changes(now) {
		deliver(facts.Name{Fact: facts.Changes, Part: part}, text)
	}
}

func (n *network) poll(now time.Time) {
	grid := &model.Grid{}
	for _, s := range n.sources {
		if n.now%cmp.Or(s.step, 15) == s.second {
			s.poll(n.agents, now)
			for _, other := range n.sources {
				if other.cluster == s.cluster {
					other.joined = nil
				}
			}
		}
	}
	for _, s := range n.sources {
		if s.origin.Polled != 0 && grid.Cluster(s.cluster) == nil {
			s.joined = cmp.Or(s.joined, n.join(s))
			grid.Clusters = append(grid.Clusters, s.joined)
		}
	}
	if n.stalled {
		grid.Sources = []model.Source{{Label: "prod", Since: epoch, Reachable: true}, {Label: "stalled"}}
	}
	n.Observe(grid, now.Unix())
}

func (s *source) poll(agents []*agent, now time.Time) {
	if s.origin.Reachable = !s.down; s.down {
		return
	}
	s.origin.Source, s.origin.Step, s.origin.Polled, s.hosts = s.cluster, cmp.Or(s.step, 15), now.Unix(), nil
	onOurClock := func(then time.Time) int64 { return now.Unix() - int64(now.Sub(then)/time.Second) }
	for _, a := range agents {
		if a.source != s || a.heard.IsZero() {
			continue
		}
		host := &model.Host{Name: a.name, Heard: onOurClock(a.heard), Poll: model.HostPoll{Time: now.Unix(), Step: s.origin.Step}}
		host.Up = model.Alive(now.Unix()-host.Heard, 20)
		for name, got := range a.listed {
			d := &model.Descriptor{Name: name, Type: "string", TMax: 5}
			if strings.Contains(name, ".changes") {
				if d.TMax = 2; s.torn {
					got.value = got.value[:2]
				}
			}
			host.Metrics = append(host.Metrics, model.Metric{Descriptor: d, Value: got.value, Updated: onOurClock(got.at)})
		}
		s.hosts = append(s.hosts, host)
	}
}

// join makes one cluster of the sources that report its name.
func (n *network) join(first *source) *model.Cluster {
	cluster := &model.Cluster{Name: first.cluster, Origin: first.origin}
	for _, s := range n.sources {
		if s.cluster == cluster.Name {
			cluster.Hosts = append(cluster.Hosts, s.hosts...)
			cluster.Polled, cluster.Reachable = max(cluster.Polled, s.origin.Polled), cluster.Reachable || s.origin.Reachable
		}
	}
	slices.SortFunc(cluster.Hosts, func(a, b *model.Host) int { return cmp.Compare(a.Name, b.Name) })
	return cluster
}

// phase is a state from a second on.
type phase struct {
	start int64
	state health.State
}

// expect lets the history settle, and wants a lane to go through these states from
// the first one's start, each beginning within two seconds of when it truly did.
func (n *network) expect(kind health.Kind, want ...phase) {
	n.Helper()
	until := n.now
	n.run(45)
	lanes := must(n.Lanes(n.Context(), health.Range{From: epoch + want[0].start, To: epoch + until, Points: 10000}))
	if lanes.Settled < epoch+until {
		n.Errorf("settled only until %d of %d", lanes.Settled-epoch, until)
	}
	var got []phase
	var story string
	for _, lane := range lanes.Lanes {
		for _, span := range lane.Spans {
			if lane.Kind != kind {
				continue
			}
			story += fmt.Sprintf("\n%d %s: %s", span.Start-epoch, span.State, span.Reason)
			if len(got) == 0 || got[len(got)-1].state != span.State {
				got = append(got, phase{span.Start - epoch, span.State})
			}
		}
	}
	if !slices.EqualFunc(got, want, func(a, b phase) bool { return a.state == b.state && max(a.start-b.start, b.start-a.start) <= 2 }) {
		n.Errorf("want %v, got%s", want, story)
	}
}

func (n *network) at(second int64) health.Report { return must(n.At(n.Context(), epoch+second)) }

// incidents returns the texts of those that began from a second on.
func (n *network) incidents(from int64) (texts []string) {
	for _, incident := range must(n.Incidents(n.Context(), health.Range{From: epoch + from, To: epoch + n.now})).Incidents {
		texts = append(texts, incident.Text)
	}
	return texts
}

// eachTiming runs a story under several phases of the agents and polls.
func eachTiming(t *testing.T, story func(t *testing.T, seed uint64)) {
	for seed := range uint64(8) {
		t.Run(fmt.Sprint(seed), func(t *testing.T) { story(t, seed) })
	}
}
