package scrape

import (
	"slices"

	"github.com/ganglion/ganglion/internal/export"
	"github.com/ganglion/ganglion/internal/health"
)

func writeHealth(p writer, report health.Report, foldHostCase bool) {
	writeNodes(p, report.Nodes, foldHostCase)
	writePartitions(p, report.Partitions)
	writeRaft(p, report.Raft)
	p.family("ganglion_data_loss", gauge, "1 for a system that may have lost data, until that is acknowledged.")
	for _, loss := range report.DataLoss {
		p.sample(1, "cluster", loss.Cluster, "system", loss.Instance)
	}
}

// table writes families over one list of a report.
type table[T any] struct {
	writer
	entries []T
	labels  func(T) []string
}

// states gives each state a series, so that a change ends no series and starts none.
func (t table[T]) states(name, subject string, state func(T) health.State) {
	t.family(name, gauge, "1 for the state that "+subject+" is in, and 0 for the others.")
	for _, entry := range t.entries {
		for _, each := range []health.State{health.OK, health.Degraded, health.Unavailable, health.Split, health.Unknown} {
			t.sample(oneIf(each == state(entry)), append(t.labels(entry), "state", string(each))...)
		}
	}
}

// numbers leaves out those that are not known.
func numbers[T any, N int64 | uint64 | float64](t table[T], name, kind, help string, number func(T) *N) {
	t.family(name, kind, help)
	for _, entry := range t.entries {
		if n := number(entry); n != nil {
			t.sample(float64(*n), t.labels(entry)...)
		}
	}
}

func writeNodes(p writer, entries []health.Nodes, foldHostCase bool) {
	type nodes = health.Nodes
	t := table[nodes]{p, entries, func(n nodes) []string { return []string{"cluster", n.Cluster} }}
	t.states("ganglion_nodes_state", "the cluster", func(n nodes) health.State { return n.State })
	numbers(t, "ganglion_nodes_up", gauge, "Hosts that are up.", func(n nodes) *int64 { return n.Up })
	numbers(t, "ganglion_nodes_down", gauge, "Hosts that are down.", func(n nodes) *int64 { return n.Down })
	numbers(t, "ganglion_nodes_flapping", gauge, "Hosts that keep going down and coming back.", func(n nodes) *int64 { return n.Flapping })

	p.family("ganglion_host_up", gauge, "1 if the host is up and 0 if it is down; absent if that is unknown.")
	for _, cluster := range entries {
		for _, h := range cluster.Hosts {
			if h.State != health.Unseen {
				p.sample(oneIf(h.State == health.Up), "cluster", cluster.Cluster, "host", export.HostLabel(h.Name, foldHostCase))
			}
		}
	}
}

// The instance of a grid system is labelled "system", as Prometheus sets "instance" itself.
func writePartitions(p writer, entries []health.Partitions) {
	type store = health.Partitions
	t := table[store]{p, entries, func(s store) []string { return []string{"cluster", s.Cluster, "system", s.Instance} }}
	t.states("ganglion_partitions_state", "the partitioned store", func(s store) health.State { return s.State })
	numbers(t, "ganglion_partitions", gauge, "Partitions in the store.", func(s store) *int64 { return s.Total })
	numbers(t, "ganglion_partitions_under_replicated", gauge, "Partitions short of backups.", func(s store) *int64 { return s.UnderReplicated })
	numbers(t, "ganglion_partitions_unavailable", gauge, "Partitions without an owner.", func(s store) *int64 { return s.Unavailable })
	numbers(t, "ganglion_partitions_migrating", gauge, "Partitions being moved.", func(s store) *int64 { return s.Migrating })
	numbers(t, "ganglion_partitions_skew", gauge, "The largest share of the partitions over the mean share.", func(s store) *float64 { return s.Skew })
	numbers(t, "ganglion_partitions_members_up", gauge, "Members that are up.", func(s store) *int64 { return s.MembersUp })
	numbers(t, "ganglion_partitions_members_expected", gauge, "Members that should be up.", func(s store) *int64 { return s.MembersExpected })
}

func writeRaft(p writer, entries []health.Raft) {
	type raft = health.Raft
	t := table[raft]{p, entries, func(r raft) []string { return []string{"cluster", r.Cluster, "system", r.Instance, "group", r.Group} }}
	t.states("ganglion_raft_state", "the consensus group", func(r raft) health.State { return r.State })
	numbers(t, "ganglion_raft_term", gauge, "The current term.", func(r raft) *uint64 { return r.Term })
	numbers(t, "ganglion_raft_voters", gauge, "Voters that should be up.", func(r raft) *int64 { return r.Voters })
	numbers(t, "ganglion_raft_voters_up", gauge, "Voters that are up.", func(r raft) *int64 { return r.VotersUp })
	numbers(t, "ganglion_raft_can_lose", gauge, "Voters that can fail before quorum is lost.", func(r raft) *int64 { return r.CanLose })
	t.entries = slices.DeleteFunc(slices.Clone(entries), func(r raft) bool { return r.LeaderHidden })
	numbers(t, "ganglion_raft_elections_total", counter, "Terms begun since the group was first seen.", func(r raft) *int64 { return &r.Elections })

	p.family("ganglion_raft_leader", gauge, "1 for the member that leads the group.")
	for _, r := range entries {
		if r.Leader != nil {
			p.sample(1, append(t.labels(r), "member", *r.Leader)...)
		}
	}
	p.family("ganglion_raft_lag", gauge, "Log entries by which a member is behind the leader.")
	for _, r := range entries {
		for _, member := range r.Members {
			if member.Lag != nil {
				p.sample(float64(*member.Lag), append(t.labels(r), "member", member.Name)...)
			}
		}
	}
}
