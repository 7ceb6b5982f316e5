package grid_test

import (
	"cmp"
	"fmt"
	"maps"
	"net"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/ganglion/ganglion/internal/collect"
	"github.com/ganglion/ganglion/internal/collect/grid"
	"github.com/ganglion/ganglion/internal/health"
	"github.com/ganglion/ganglion/internal/model"
)

// rig joins real modules to the real rules, with lingering metrics as in a gmond.
type rig struct {
	t       *testing.T
	judge   *health.Judge
	now     int64
	pollers map[string]*grid.Poller
	listed  map[string]map[string]model.Metric
}

func newRig(t *testing.T) *rig {
	return &rig{t, health.NewJudge(health.Memory{}), 1_800_000_000, map[string]*grid.Poller{}, map[string]map[string]model.Metric{}}
}

func module(t *testing.T, system string, params ...string) *grid.Poller {
	t.Helper()
	poller, err := grid.New(settings(system, params...))
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { poller.Close() })
	return poller
}

func settings(system string, params ...string) collect.Settings {
	block := collect.Settings{Name: system + "_module", Named: map[string]string{}}
	for pair := range slices.Chunk(params, 2) {
		block.Named[pair[0]] = pair[1]
	}
	return block
}

func (r *rig) add(host, system string, params ...string) {
	r.pollers[host], r.listed[host] = module(r.t, system, params...), map[string]model.Metric{}
}

// look lets 15 s pass, in which every agent but the silent ones polls.
func (r *rig) look(silent ...string) health.Report {
	r.now += 15
	cluster := &model.Cluster{Name: "prod", Origin: model.Origin{Reachable: true, Polled: r.now}}
	var polls sync.WaitGroup
	for _, name := range slices.Sorted(maps.Keys(r.pollers)) {
		host := &model.Host{Name: name, Up: true}
		cluster.Hosts = append(cluster.Hosts, host)
		polls.Go(func() {
			if !slices.Contains(silent, name) {
				samples, _ := r.pollers[name].Inspect(r.t.Context())
				for _, s := range samples {
					descriptor := &model.Descriptor{Name: s.Metric.Name, TMax: 5}
					r.listed[name][s.Metric.Name] = model.Metric{Descriptor: descriptor, Value: s.Text, Updated: r.now}
				}
			}
			host.Metrics = slices.Collect(maps.Values(r.listed[name]))
		})
	}
	polls.Wait()
	return r.judge.Observe(&model.Grid{Clusters: []*model.Cluster{cluster}}, r.now)
}

func shown[T any](value *T) string {
	if value == nil {
		return "?"
	}
	return fmt.Sprint(*value)
}

// digest is a report in one line: "store STATE UP/EXPECTED" and "GROUP STATE LEADER@TERM UP/VOTERS".
func digest(report health.Report) string {
	var parts []string
	for _, p := range report.Partitions {
		parts = append(parts, fmt.Sprintf("store %s %s/%s", p.State, shown(p.MembersUp), shown(p.MembersExpected)))
	}
	for _, r := range report.Raft {
		parts = append(parts, fmt.Sprintf("%s %s %s@%s %s/%s", r.Group, r.State, shown(r.Leader), shown(r.Term), shown(r.VotersUp), shown(r.Voters)))
	}
	return strings.Join(parts, ", ")
}

// shares is a store's partitions as "TOTAL UNDER-REPLICATED UNAVAILABLE MIGRATING [OWNED...]".
func shares(p health.Partitions) string {
	var owned []string
	for _, member := range p.Members {
		owned = append(owned, shown(member.Owned))
	}
	return fmt.Sprintf("%s %s %s %s %v", shown(p.Total), shown(p.UnderReplicated), shown(p.Unavailable), shown(p.Migrating), owned)
}

func reasons(report health.Report) (text string) {
	for _, p := range report.Partitions {
		text += "\n\t" + p.Reason
	}
	for _, r := range report.Raft {
		text += "\n\t" + r.Group + ": " + r.Reason
	}
	return text
}

func expect(t *testing.T, when string, report health.Report, want string) {
	t.Helper()
	if got := digest(report); got != want {
		t.Errorf("%s:\n got %s\nwant %s%s", when, got, want, reasons(report))
	}
}

// port is a loopback server that can be taken down, with its connections, and brought back.
type port struct {
	t        *testing.T
	address  string
	listener net.Listener
	mu       sync.Mutex
	conns    []net.Conn
}

func newPort(t *testing.T, serve func(net.Conn)) *port {
	p := &port{t: t}
	p.up(serve)
	t.Cleanup(p.down)
	return p
}

func (p *port) up(serve func(net.Conn)) {
	listener, err := net.Listen("tcp", cmp.Or(p.address, "127.0.0.1:0"))
	if err != nil {
		p.t.Fatal(err)
	}
	p.listener, p.address = listener, listener.Addr().String()
	go func() {
		for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
			p.mu.Lock()
			p.conns = append(p.conns, conn)
			p.mu.Unlock()
			go func() {
				defer conn.Close()
				serve(conn)
			}()
		}
	}()
}

func (p *port) down() {
	p.listener.Close()
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, conn := range p.conns {
		conn.Close()
	}
}
