package grid

import (
	"context"
	"time"

	"github.com/ganglion/ganglion/internal/model/facts"
)

// esCreationGrace is how long a new index may wait for its replicas before they count as missing.
const esCreationGrace = 30 * time.Second

type esShard struct {
	Primary    bool
	State      string
	Unassigned struct {
		Reason string
		At     time.Time
	} `json:"unassigned_info"`
}

// esShards sums up the routing table.
type esShards struct {
	holders          map[string]bool // the nodes that have any shard
	primaries, owned uint64
	orphans          uint64 // primaries that are not started anywhere
	missing          uint64 // replicas likewise
	creating         uint64 // copies of new indices, which are in neither count
}

// survey reads the routing table, which is costly for a node to write out.
func (r *elasticsearch) survey(ctx context.Context, sheet *sheet) error {
	var shards *esShards
	defer func() { r.shards.Store(shards) }()
	node, view := r.node.Load(), r.view.Load()
	if node == nil || view == nil || view.leader() == "" {
		return nil
	}
	var reply struct {
		Routing struct {
			Unassigned []esShard
			Nodes      map[string][]esShard
		} `json:"routing_nodes"`
	}
	if err := r.getState(ctx, node, "routing_nodes", "**.primary,**.state,**.unassigned_info.reason,**.unassigned_info.at", &reply); err != nil {
		return err
	}
	shards = &esShards{holders: map[string]bool{}}
	shards.add(reply.Routing.Unassigned, false)
	for id, held := range reply.Routing.Nodes {
		shards.add(held, id == node.id)
		shards.holders[id] = len(held) > 0
	}
	sheet.count(facts.Partitions, shards.primaries)
	sheet.count(facts.Owned, shards.owned)
	sheet.count(facts.Unavailable, shards.orphans)
	sheet.count(facts.UnderReplicated, shards.missing)
	sheet.safe(shards.orphans+shards.missing == 0)
	if shards.creating > 0 {
		sheet.wantSurvey()
	}
	sheet.partialErr = r.countWrites(ctx)
	return nil
}

func (s *esShards) add(shards []esShard, local bool) {
	for _, shard := range shards {
		started := shard.State == "STARTED" || shard.State == "RELOCATING"
		switch why := shard.Unassigned; {
		case !started && why.Reason == "": // the target of a move; its source is counted
			continue
		case started && shard.Primary && local:
			s.owned++
		case started:
		case why.Reason == "INDEX_CREATED" && time.Since(why.At).Abs() < esCreationGrace:
			s.creating++
		case shard.Primary:
			s.orphans++
		default:
			s.missing++
		}
		if shard.Primary {
			s.primaries++
		}
	}
}

// stateStatus states what the status proves, as it is newer than the survey.
// It returns an alarm if the status is red and the survey does not say why.
func (r *elasticsearch) stateStatus(status string, sheet *sheet) (alarm string) {
	shards := r.shards.Load()
	if status == "green" {
		sheet.count(facts.UnderReplicated, 0)
	}
	if status != "yellow" || shards == nil {
		sheet.safe(status == "green")
	}
	switch {
	case status != "red":
		sheet.count(facts.Unavailable, 0)
	case shards == nil || shards.orphans == 0:
		return "its status is red"
	}
	return ""
}
