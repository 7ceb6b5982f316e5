package timeline

import (
	"fmt"
	"slices"
	"testing"

	"github.com/ganglion/ganglion/internal/health"
	"github.com/ganglion/ganglion/internal/model"
)

func TestOneMemberReturningAsAnotherFailsIsTwoIncidents(t *testing.T) {
	w := newWorld(t, "main")
	w.hosts[0].name, w.hosts[1].name, w.leader = "etcd-1", "etcd-2", "n3"
	w.run(60, 15)
	w.hosts[0].died = w.now
	w.run(60, 15)
	w.hosts[0].died, w.hosts[1].died = 0, w.now
	w.run(60, 15)
	w.expect(w.sentences(w.all()),
		"60 hz was degraded for 1 min: 2 of 3 members up; etcd-1 is down", "60 hz was degraded for 1 min: 2 of 3 voters up; one more failure loses quorum; etcd-1",
		"120 hz has been degraded ever since: 2 of 3 members up; etcd-2 is down", "120 hz has been degraded ever since: 2 of 3 voters up; one more failure loses quorum; etcd-2")
}

func TestAFailedPollDoesNotRestartAnOutage(t *testing.T) {
	w := newWorld(t, "main")
	w.run(60, 15)
	w.hosts[0].died, w.hosts[1].died = w.now, w.now
	w.run(600, 15)
	w.unreachable = true
	w.run(15, 15)
	w.unreachable = false
	w.run(60, 15)
	if now := w.Current(); now.Raft[0].Since != epoch+60 || now.Partitions[0].Since != epoch+60 {
		t.Errorf("%+v\n%+v", now.Raft[0].Verdict, now.Partitions[0].Verdict)
	}
	w.expect(w.sentences(w.all()), "60 n1 and n2 have been down ever since.", "60 hz has been degraded ever since", "60 hz has been unavailable ever since",
		"660 prod was out of sight for 15 s", "660 hz was out of sight for 15 s", "660 hz was out of sight for 15 s")
}

func TestGroupsWithDifferentMarginsAreToldApart(t *testing.T) {
	n := newNetwork(t, 1, "n1", "n2", "n3", "n4", "n5")
	n.say("n1,n2,n3,n4,n5", "state=up serving=served raft.large.role=follower raft.large.voters=5")
	n.say(everyone, "raft.small.role=follower raft.small.voters=3")
	n.say("n1", "raft.large.role=leader raft.small.role=leader")
	n.run(60)
	n.down("n3")
	n.run(40)
	want := []string{
		"db group large has been degraded ever since: 4 of 5 voters up; can lose 1 more; n3 is down.",
		"db group small has been degraded ever since: 2 of 3 voters up; one more failure loses quorum; n3 is down.",
	}
	if got := n.incidents(30); !slices.Equal(got, want) {
		t.Errorf("incidents: %q", got)
	}
	if got := n.Current().Problems(); len(got) != 2 || got[0].Title != "prod db group small" {
		t.Errorf("problems: %+v", got)
	}
}

func TestARackIsOneLaneOneIncidentAndOneProblem(t *testing.T) {
	w := newWorld(t)
	for i := 101; i <= 200; i++ {
		w.hosts = append(w.hosts, &machine{name: fmt.Sprint("node", i), boot: epoch - day})
	}
	w.run(300, 15)
	w.hosts[0].died = w.now
	w.run(300, 15)
	rack := w.hosts[23:63]
	for i, m := range rack {
		m.died = w.now - int64(i%20)
	}
	w.run(300, 15)
	if got := w.Current().Problems(); len(got) != 2 || got[0].Reason != "node[121-160] are silent" || got[0].Since != epoch+581 || got[1].Since != epoch+300 {
		t.Errorf("problems: %+v", got)
	}
	for i, m := range rack {
		if m.died = 0; i%20 == 19 {
			w.run(75, 15)
		}
	}
	w.run(300, 15)
	w.expect(w.sentences(w.all()), "300 n1 has been down", "581 node[121-160] were down for 6 min 34 s.")
	lanes := must(w.Lanes(t.Context(), w.all()))
	if got := lanes.Hosts; len(got) != 2 || got[1].HostList != "node[121-160]" || lanes.MoreHosts != 0 ||
		got[1].Spans[1] != (health.HostSpan{Start: epoch + 581, End: epoch + 975, State: health.Down}) {
		t.Errorf("lanes: %+v", got)
	}
}

func TestPagesSeeTheHostsThatHealthCounts(t *testing.T) {
	w := newWorld(t)
	w.run(60, 15)
	w.hosts[2].died = w.now
	w.run(120, 15)
	w.Retire(health.Retirement{Cluster: "prod", Host: "n3"})
	w.run(15, 15)
	grid := w.grid()
	grid.Clusters[0].Summary, grid.Summary = model.Summary{Up: 2, Down: 1}, model.Summary{Up: 2, Down: 1}
	shown := w.Amend(grid)
	if prod := shown.Cluster("prod"); len(prod.Hosts) != 2 || prod.Summary.Down != 0 || shown.Summary.Down != 0 || len(grid.Clusters[0].Hosts) != 3 {
		t.Errorf("with a retired host: %+v", prod)
	}

	w.restart(10)
	dark := &model.Grid{Sources: []model.Source{{Label: "prod", Since: w.now}}}
	w.Observe(dark, w.now)
	if prod := w.Amend(dark).Cluster("prod"); prod == nil || prod.Reachable || len(prod.Hosts) != 2 || !w.Current().Nodes[0].Has(health.SourceDown) {
		t.Errorf("after a restart while the source is down: %+v, %+v", prod, w.Current().Nodes)
	}
}
