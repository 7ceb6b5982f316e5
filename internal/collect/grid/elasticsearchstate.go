package grid

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"time"

	"github.com/ganglion/ganglion/internal/model/facts"
)

const (
	// esShardPause spaces the readings of a cluster state that keeps changing, so
	// that their cost to the node does not grow with the cluster.
	esShardPause = 200 * time.Microsecond
	esPauseLimit = 4 * time.Second
	// The term and the voters are in the metadata, which Elastic warns against asking for often.
	// They are read when nodes come or go, and for a while after, as the master adjusts the voters.
	esMetadataAge, esVotersSettle = time.Minute, 10 * time.Second
)

const esNoMaster = "no master is known"

// esPulse changes whenever anything in the cluster state does.
type esPulse struct {
	Version uint64
	Master  string `json:"master_node"`
	Manager string `json:"cluster_manager_node"`
}

func (p esPulse) leader() string { return cmp.Or(p.Manager, p.Master) }

// esView is what one version of the cluster state says.
type esView struct {
	esPulse
	UUID   string `json:"cluster_uuid"`
	Nodes  map[string]esNode
	Blocks struct { // by number
		Global  map[string]esBlock
		Indices map[string]map[string]esBlock
	}
	esCoordination `json:"-"`

	at, reshapedAt time.Time
	health         esHealth
	refusal        string // why writes are refused, if they are
	partialErr     error
}

type esCoordination struct {
	Term   *uint64
	Voters []string `json:"last_committed_config"`

	version uint64 // of the cluster state that they are from
	readAt  time.Time
}

type esHealth struct {
	esCounts
	Manager *bool `json:"discovered_cluster_manager"` // OpenSearch 2 and later
}

type esCounts struct {
	Status       string
	Nodes        uint64 `json:"number_of_nodes"`
	Primaries    uint64 `json:"active_primary_shards"`
	Active       uint64 `json:"active_shards"`
	Relocating   uint64 `json:"relocating_shards"`
	Initializing uint64 `json:"initializing_shards"`
	Unassigned   uint64 `json:"unassigned_shards"`
}

func (r *elasticsearch) getHealth(ctx context.Context) (health esHealth, err error) {
	if err = r.getJSON(ctx, "/_cluster/health?local=true", &health); err == nil && health.Status == "" {
		err = unexpected("Elasticsearch's")
	}
	return health, err
}

// refresh reads again what may have changed since the last view.
func (r *elasticsearch) refresh(ctx context.Context, last *esView) (*esLocal, *esView, error) {
	node, pulse, err := r.pulse(ctx)
	if err != nil {
		return nil, nil, err
	}
	view := new(esView)
	if last != nil && last.stands(pulse) {
		*view = *last
	} else if err := r.readView(ctx, node, view); err != nil {
		return nil, nil, err
	}
	if last == nil || last.leader() != view.leader() || !maps.EqualFunc(last.Nodes, view.Nodes, func(esNode, esNode) bool { return true }) {
		view.reshapedAt = time.Now()
	} else {
		view.esCoordination, view.reshapedAt = last.esCoordination, last.reshapedAt
	}
	settling := view.readAt.Sub(view.reshapedAt) < esVotersSettle
	if view.readAt.IsZero() || view.version != view.Version && (settling || time.Since(view.readAt) > esMetadataAge) {
		var reply struct {
			Metadata struct {
				Coordination esCoordination `json:"cluster_coordination"`
			}
		}
		// No index can match this pattern, so the node leaves out all their settings and mappings.
		if err := r.getState(ctx, node, "metadata/NONE*", "metadata.cluster_coordination", &reply); err != nil {
			return nil, nil, err
		}
		view.esCoordination = reply.Metadata.Coordination
		view.version, view.readAt = view.Version, time.Now()
	}
	return node, view, nil
}

// stands reports whether the view will do for now.
func (v *esView) stands(pulse esPulse) bool {
	pause := min(time.Duration(v.health.Active)*esShardPause-time.Second, esPauseLimit)
	return v.partialErr == nil && (v.esPulse == pulse || v.leader() == pulse.leader() && time.Since(v.at) < pause)
}

func (r *elasticsearch) readView(ctx context.Context, node *esLocal, view *esView) (err error) {
	if err := r.getState(ctx, node, "version,"+node.master+",nodes,blocks", "cluster_uuid,version,"+node.master+
		",nodes.*.name,nodes.*.transport_address,blocks.global.*.levels,blocks.indices.*.*.levels", view); err != nil {
		return err
	}
	if view.health, err = r.getHealth(ctx); err != nil {
		return err
	}
	if view.at = time.Now(); view.leader() != "" {
		view.refusal, view.partialErr = r.refusal(ctx, view)
	}
	view.Blocks.Indices = nil // they can be many
	return nil
}

func (v *esView) stateRole(node *esLocal, raft groupSheet) {
	switch {
	case v.leader() == node.id:
		raft.word(facts.Role, facts.Leader)
	case !node.eligible():
		return
	case len(v.Voters) > 0 && !slices.Contains(v.Voters, node.id):
		raft.word(facts.Role, facts.Learner)
	case v.leader() == "":
		raft.word(facts.Role, facts.Candidate)
	default:
		raft.word(facts.Role, facts.Follower)
	}
	if v.Term != nil {
		raft.count(facts.Term, *v.Term)
	}
	raft.count(facts.CommitIndex, v.Version)
	if len(v.Voters) > 0 {
		raft.count(facts.Voters, uint64(len(v.Voters)))
	}
	raft.word(facts.LeaderName, facts.None)
	if v.leader() != "" {
		raft.word(facts.LeaderName, cmp.Or(v.Nodes[v.leader()].Name, facts.Unnamed))
	}
}

// stateQuorum says whether a change to the cluster state would go through, given the nodes that answer.
func (v *esView) stateQuorum(leader string, answering []string, anySilent bool, raft groupSheet) {
	if len(v.Voters) == 0 { // before Elasticsearch 7
		return
	}
	up := countWhere(v.Voters, func(id string) bool { return slices.Contains(answering, id) })
	raft.count(facts.VotersUp, up)
	switch {
	case !slices.Contains(answering, leader) || 2*up <= uint64(len(v.Voters)):
		raft.word(facts.GroupServing, facts.Hangs)
	case anySilent: // the master waits up to 30 s for every node before it takes the next change
		raft.word(facts.GroupServing, facts.Partial)
	default:
		raft.word(facts.GroupServing, facts.Served)
	}
}
