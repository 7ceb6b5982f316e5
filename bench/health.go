//go:build linux

package main

import (
	"fmt"
	"log/slog"
	"path/filepath"
	"strconv"
	"time"

	"github.com/ganglion/ganglion/internal/health/timeline"
	"github.com/ganglion/ganglion/internal/model"
	"github.com/ganglion/ganglion/internal/model/facts"
	"github.com/ganglion/ganglion/internal/testbed"
)

const (
	day = 24 * 60 * 60
	// observeEvery is just short of what the timeline takes for a gap.
	observeEvery = 288
	roughHosts   = 100
	roughVoters  = 3
)

// healthYear has a hundred hosts that each go down once a day. Three of them
// are a Raft group, which so holds elections.
func healthYear(r *run) {
	root, now := r.TempDir(), time.Now().Unix()
	tracker, err := timeline.Open(filepath.Join(root, ".ganglion"), timeline.Options{Logger: slog.New(slog.DiscardHandler)})
	r.check(err)
	for t := now - 365*day; t < now; t += observeEvery {
		tracker.Observe(roughGrid(t), t)
	}
	r.check(tracker.Close())

	s := shape{clusters: 1, hosts: roughHosts, metrics: 50}
	g := r.startTimed(ourMaker, s, disk{path: root}, r.newFeed(s).serveXML(r, pollStep)+"write_rrds off")
	for _, call := range [][3]string{
		{"The grid 200 days ago", fmt.Sprint("health?at=", now-200*day), `"etcd"`},
		{"Lanes of a day", "health/lanes?r=day", `"etcd"`},
		{"Lanes of a year", "health/lanes?r=year", `"etcd"`},
		{"Incidents of a year", "health/incidents?r=year", `"etcd"`},
		{"Events of a year", "events?r=year", "node00"},
		{"One host's year", "spans?r=year&c=" + clusterName(0) + "&h=" + hostName(7), `"down"`},
	} {
		r.timeGet(call[0], ours, apiURL(g, call[1]), call[2])
	}
	r.time("gstat --health", ours, func() { _ = testbed.Ours(r, "gstat", "--health=http://"+g.HTTP).Run() })
	r.timePage(startBrowser(r), "Page: health, a year", g, "?page=health&r=year")
}

func roughGrid(t int64) *model.Grid {
	turn := t / observeEvery
	cluster := &model.Cluster{Name: clusterName(0), Origin: model.Origin{Source: clusterName(0), Step: pollStep, Polled: t, Sampled: t, Reachable: true}}
	const turnsADay = day / observeEvery
	leader := (turn%turnsADay/3 + 1) % roughVoters
	if turn%turnsADay >= 3*roughVoters {
		leader = 0
	}
	for i := range int64(roughHosts) {
		host := &model.Host{Name: hostName(int(i)), Heard: t, Reported: t, Started: 1, TMax: 20, Up: true}
		if turn%turnsADay == 3*i {
			host.Up, host.Heard, host.Reported = false, t-observeEvery, t-observeEvery
		}
		if i < roughVoters {
			host.Metrics = voterFacts(host.Heard, i == leader, turn/turnsADay*4+min(turn%turnsADay/3, roughVoters))
		}
		cluster.Hosts = append(cluster.Hosts, host)
	}
	return &model.Grid{LocalTime: t, Clusters: []*model.Cluster{cluster}, Sources: []model.Source{{Label: cluster.Name, Reachable: true, Since: 1, Polled: t}}}
}

func voterFacts(t int64, leads bool, term int64) (metrics []model.Metric) {
	role := facts.Follower
	if leads {
		role = facts.Leader
	}
	for fact, value := range map[facts.Fact]string{facts.State: facts.Up, facts.Role: role, facts.Term: strconv.FormatInt(term, 10), facts.Voters: strconv.Itoa(roughVoters)} {
		d := &model.Descriptor{Name: facts.Name{Instance: "etcd", Group: "main", Fact: fact}.String(), Type: "double", TMax: 5}
		if fact.Info().Text {
			d.Type = "string"
		}
		metrics = append(metrics, model.Metric{Descriptor: d, Value: value, Updated: t})
	}
	return metrics
}
