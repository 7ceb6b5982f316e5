package grid

import (
	"cmp"
	"context"
	"net/url"
	"slices"
	"time"

	"github.com/ganglion/ganglion/internal/model/facts"
)

// routingAge is how long the routing table, which is costly for a node to
// write out, is trusted while the health figures stay the same.
const routingAge = time.Minute

// The numbers of two blocks.
const esNotRecovered, esDiskFull = "1", "12"

const esRecovering = "its status is red, as it is still recovering"

// elasticsearch reads Elasticsearch and OpenSearch, always from the node's own
// copy of the cluster state: other requests wait for a master.
type elasticsearch struct {
	*endpoint
	routing struct {
		health         esShards
		at             time.Time
		owned, orphans uint64 // started primaries here; primaries not started anywhere
	}
}

type esShards struct {
	Status       string
	Nodes        uint64 `json:"number_of_nodes"`
	Primaries    uint64 `json:"active_primary_shards"`
	Relocating   uint64 `json:"relocating_shards"`
	Initializing uint64 `json:"initializing_shards"`
	Unassigned   uint64 `json:"unassigned_shards"`
}

type esNode struct {
	Name  string
	Roles []string
}

type esState struct {
	UUID     string `json:"cluster_uuid"`
	Version  uint64
	Master   string `json:"master_node"`
	Manager  string `json:"cluster_manager_node"`
	Nodes    map[string]esNode
	Metadata struct {
		Coordination struct {
			Term   *uint64
			Voters []string `json:"last_committed_config"`
		} `json:"cluster_coordination"`
	}
	Blocks struct { // by number
		Global  map[string]esBlock
		Indices map[string]map[string]esBlock
	}
}

type esBlock struct{ Levels []string }

func elasticsearchSystem() system {
	return system{name: "elasticsearch", url: "http://127.0.0.1:9200", params: append(loginParams(), tokenParams()...), open: openElasticsearch}
}

func openElasticsearch(e *endpoint, _ params) (reader, error) {
	return &elasticsearch{endpoint: e}, nil
}

func (r *elasticsearch) read(ctx context.Context, sheet *sheet) error {
	var health struct {
		esShards
		Manager *bool `json:"discovered_cluster_manager"` // OpenSearch 2 and later
	}
	var local struct{ Nodes map[string]esNode }
	var state esState
	if err := r.getJSON(ctx, "/_cluster/health?local=true", &health); err != nil {
		return err
	}
	if err := r.getJSON(ctx, "/_nodes/_local?filter_path=nodes.*.name,nodes.*.roles", &local); err != nil {
		return err
	}
	if health.Status == "" || len(local.Nodes) != 1 {
		return unexpected("Elasticsearch's")
	}
	master := "master_node"
	if health.Manager != nil {
		master = "cluster_manager_node"
	}
	if err := r.getJSON(ctx, "/_cluster/state/version,"+master+",nodes,metadata,blocks?local=true"+
		"&filter_path=cluster_uuid,version,"+master+",nodes.*.name,metadata.cluster_coordination"+
		",blocks.global.*.levels,blocks.indices.*."+esDiskFull+".levels", &state); err != nil {
		return err
	}
	sheet.safe(health.Status == "green")
	if state.UUID != "_na_" {
		sheet.word(facts.System, state.UUID)
	}
	for id, node := range local.Nodes {
		state.coordination(id, node, sheet.group(mainGroup))
		// Without a master, the counts are those of the last moment that had one.
		if state.leader() != "" {
			sheet.lapse = r.readShards(ctx, id, health.esShards, state.refusal(), sheet)
		} else {
			sheet.word(facts.Alarm, "no master is known")
		}
	}
	return nil
}

func (s esState) leader() string { return cmp.Or(s.Manager, s.Master) }

// refusal says which block stops writes, if one does. The status stays green
// meanwhile. Blocks that people put on single indices are left out.
func (s esState) refusal() string {
	if _, blocked := s.Blocks.Global[esNotRecovered]; blocked {
		return esRecovering
	}
	for _, block := range s.Blocks.Global {
		if slices.Contains(block.Levels, "write") {
			return "the cluster is set to read-only"
		}
	}
	for _, blocks := range s.Blocks.Indices {
		if _, blocked := blocks[esDiskFull]; blocked {
			return "a nearly full disk has made indices read-only"
		}
	}
	return ""
}

func (s esState) coordination(id string, node esNode, raft groupSheet) {
	voters := s.Metadata.Coordination.Voters
	eligible := slices.Contains(node.Roles, "master") || slices.Contains(node.Roles, "cluster_manager")
	switch {
	case s.leader() == id:
		raft.word(facts.Role, facts.Leader)
	case !eligible:
		return
	case len(voters) > 0 && !slices.Contains(voters, id):
		raft.word(facts.Role, facts.Learner)
	case s.leader() == "":
		raft.word(facts.Role, facts.Candidate)
	default:
		raft.word(facts.Role, facts.Follower)
	}
	if term := s.Metadata.Coordination.Term; term != nil {
		raft.count(facts.Term, *term)
	}
	raft.count(facts.CommitIndex, s.Version)
	if len(voters) > 0 {
		raft.count(facts.Voters, uint64(len(voters)))
	}
	if s.leader() == "" {
		raft.word(facts.LeaderName, facts.None)
		return
	}
	raft.word(facts.LeaderName, cmp.Or(s.Nodes[s.leader()].Name, facts.Unnamed))
	if len(voters) > 0 {
		raft.count(facts.VotersUp, tally(voters, func(id string) bool { return s.Nodes[id].Name != "" }))
	}
}

func (r *elasticsearch) readShards(ctx context.Context, id string, health esShards, alarm string, sheet *sheet) (err error) {
	routing := &r.routing
	if routing.health != health || time.Since(routing.at) > routingAge {
		err = r.readRouting(ctx, id, health)
	}
	sheet.count(facts.Members, health.Nodes)
	sheet.count(facts.Migrating, health.Relocating)
	switch {
	case health.Status != "red":
		sheet.count(facts.Unavailable, 0)
	case err != nil:
		alarm = cmp.Or(alarm, "its status is red")
	case routing.orphans == 0:
		alarm = cmp.Or(alarm, esRecovering)
	default:
		// A new index's primaries are not started either, but only lost ones turn the status red.
		sheet.count(facts.Unavailable, routing.orphans)
	}
	sheet.trouble(facts.Alarm, alarm != "", alarm)
	if err == nil {
		missing := health.Unassigned + health.Initializing
		sheet.count(facts.Owned, routing.owned)
		sheet.count(facts.Partitions, health.Primaries+routing.orphans)
		sheet.count(facts.UnderReplicated, missing-min(missing, routing.orphans))
	}
	return err
}

func (r *elasticsearch) readRouting(ctx context.Context, id string, health esShards) error {
	type shard struct {
		Primary bool
		State   string
	}
	var reply struct {
		Routing struct {
			Unassigned []shard
			Nodes      map[string][]shard
		} `json:"routing_nodes"`
	}
	here := "routing_nodes.nodes." + url.QueryEscape(id)
	if err := r.getJSON(ctx, "/_cluster/state/routing_nodes?local=true&filter_path=routing_nodes.unassigned.primary,"+
		here+".primary,"+here+".state", &reply); err != nil {
		return err
	}
	r.routing.health, r.routing.at = health, time.Now()
	r.routing.owned = tally(reply.Routing.Nodes[id], func(s shard) bool { return s.Primary && s.State != "INITIALIZING" })
	r.routing.orphans = tally(reply.Routing.Unassigned, func(s shard) bool { return s.Primary })
	return nil
}
