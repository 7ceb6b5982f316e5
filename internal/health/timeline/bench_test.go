package timeline

import (
	"fmt"
	"math/rand/v2"
	"testing"

	"github.com/ganglion/ganglion/internal/health"
	"github.com/ganglion/ganglion/internal/model"
)

// roughYear has 20,000 hosts that each go down and reboot once a month, and 100
// groups that lose a voter and hold an election every day.
func roughYear(b *testing.B) *world {
	w := newWorld(b)
	random := rand.New(rand.NewPCG(3, 4))
	hosts := make([]hostRecord, 20_000)
	key := func(i int) string { return hostKey("prod", fmt.Sprintf("node%05d.example.org", i)) }
	w.Tracker.hosts.Set(hostKey("prod", ""), hostRecord{state: health.Up}.encode())
	for i := range hosts {
		hosts[i].state = health.Up
		w.Tracker.hosts.Set(key(i), hosts[i].encode())
	}
	var down []int
	for ; w.now < epoch+365*day; w.now += 240 {
		for _, i := range down {
			w.Tracker.hosts.Set(key(i), hostRecord{state: health.Up, since: w.now, rebooted: w.now}.encode())
			hosts[i].rebooted = w.now
		}
		down = []int{random.IntN(len(hosts)), random.IntN(len(hosts))}
		for _, i := range down {
			w.Tracker.hosts.Set(key(i), hostRecord{state: health.Down, since: w.now, rebooted: hosts[i].rebooted}.encode())
		}
		if second := (w.now - epoch) % day; second < 720 {
			report := health.Report{Time: w.now}
			for g := range 100 {
				report.Raft = append(report.Raft, roughGroup(g, w.now, []health.State{health.Degraded, health.Unavailable, health.OK}[second/240]))
			}
			w.current.Store(new(w.verdicts.record([]health.Report{report}, report)))
		}
		w.verdicts.Commit(w.now)
		w.Tracker.hosts.Commit(w.now)
		if (w.now-epoch)%(30*day) == 0 {
			w.writer.nudge()
		}
	}
	w.restart(0)
	return w
}

func roughGroup(g int, now int64, state health.State) health.Raft {
	term := uint64(now-epoch) / day
	group := health.Raft{Cluster: "prod", Instance: "hazelcast", Group: fmt.Sprint("group-", g), Leader: new(fmt.Sprint("n", term%3)), Term: &term,
		Elections: int64(term), Verdict: health.Verdict{State: state, Reason: "2 of 3 voters up; one more failure loses quorum", Since: now}}
	for i := range 3 {
		name := fmt.Sprint("n", i)
		group.Members = append(group.Members, health.Replica{Member: health.Member{Name: name, Cluster: "prod", Host: name, State: health.Up}, Role: "follower", Term: &term, Lag: new(int64)})
	}
	return group
}

func BenchmarkYear(b *testing.B) {
	w := roughYear(b)
	b.Logf("%d MB on disk", w.logStats().Bytes>>20)
	lastDay := health.Range{From: w.now - day, To: w.now, Points: 1000}
	for name, query := range map[string]func(){
		"at":            func() { must(w.At(b.Context(), epoch+200*day)) },
		"lanes":         func() { must(w.Lanes(b.Context(), w.all())) },
		"lanes of day":  func() { must(w.Lanes(b.Context(), lastDay)) },
		"incidents":     func() { must(w.Incidents(b.Context(), w.all())) },
		"one host":      func() { must(w.HostSpans(b.Context(), "prod", "node00007.example.org", epoch, w.now)) },
		"events of day": func() { must(w.HostEvents(b.Context(), "", "", lastDay.From, lastDay.To)) },
	} {
		b.Run(name, func(b *testing.B) {
			b.ReportAllocs()
			for b.Loop() {
				query()
			}
		})
	}
}

func BenchmarkObserve20000Hosts(b *testing.B) {
	w := newWorld(b)
	w.hosts = nil
	for i := range 20_000 {
		w.hosts = append(w.hosts, &machine{name: fmt.Sprintf("node%05d", i), boot: epoch})
	}
	grids := []*model.Grid{w.grid(), w.grid()}
	b.ReportAllocs()
	for i := 0; b.Loop(); i++ {
		w.Observe(grids[i%2], epoch)
	}
}
