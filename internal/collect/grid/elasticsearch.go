package grid

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"net/url"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/ganglion/ganglion/internal/model/facts"
)

// esNodesAsked is how many other nodes each node asks every second, besides the voters.
const esNodesAsked = 4

func elasticsearchSystem() system {
	return system{
		name: "elasticsearch", url: "http://127.0.0.1:9200", params: slices.Concat(loginParams(), tokenParams(), []string{"read_only_indices"}),
		open: openElasticsearch, discover: discoverElasticsearch,
	}
}

// elasticsearch reads Elasticsearch and OpenSearch from the node's own copy of the
// cluster state, since other requests wait for a master.
//
// That copy lists a silent node for half a minute, while every write to its shards
// hangs. So the probe has the node ask others, over the connections that writes take.
type elasticsearch struct {
	*endpoint
	node   atomic.Pointer[esLocal] // nil until known, and again after a failure
	view   atomic.Pointer[esView]
	shards atomic.Pointer[esShards] // nil unless the last survey counted them
	blocks esBlocks
}

type esNode struct {
	Name, Version string
	Address       string `json:"transport_address"`
	Roles         []string
}

func (n esNode) eligible() bool {
	return slices.Contains(n.Roles, "master") || slices.Contains(n.Roles, "cluster_manager")
}

// esLocal is the local node, and the words that its version wants.
type esLocal struct {
	esNode
	id     string
	master string // the part of the cluster state that names the master
	local  string // the parameter that keeps a request for the state on this node
}

func openElasticsearch(e *endpoint, given params) (reader, error) {
	r := &elasticsearch{endpoint: e}
	return r, r.blocks.exempt(given["read_only_indices"])
}

func (r *elasticsearch) identify(ctx context.Context) (*esLocal, error) {
	if node := r.node.Load(); node != nil {
		return node, nil
	}
	health, err := r.getHealth(ctx)
	if err != nil {
		return nil, err
	}
	var reply struct{ Nodes map[string]esNode }
	if err := r.getJSON(ctx, "/_nodes/_local/_none", &reply); err != nil {
		return nil, err
	}
	if len(reply.Nodes) != 1 {
		return nil, unexpected("Elasticsearch's")
	}
	id := slices.Collect(maps.Keys(reply.Nodes))[0]
	node := &esLocal{esNode: reply.Nodes[id], id: id, master: "master_node", local: "local=true&"}
	var major, minor int
	_, _ = fmt.Sscanf(node.Version, "%d.%d", &major, &minor)
	switch {
	case health.Manager != nil:
		node.master = "cluster_manager_node"
	case major > 9 || major == 9 && minor >= 2: // always local, and the parameter is deprecated
		node.local = ""
	}
	r.node.Store(node)
	return node, nil
}

// getState fetches parts of the node's own cluster state.
func (r *elasticsearch) getState(ctx context.Context, node *esLocal, parts, filter string, into any) error {
	return r.getJSON(ctx, "/_cluster/state/"+parts+"?"+node.local+"filter_path="+filter, into)
}

// pulse is the cheapest question that shows whether the cluster state has changed.
func (r *elasticsearch) pulse(ctx context.Context) (node *esLocal, pulse esPulse, err error) {
	if node, err = r.identify(ctx); err == nil {
		err = r.getState(ctx, node, "version,"+node.master, "version,"+node.master, &pulse)
	}
	return node, pulse, err
}

func (r *elasticsearch) probe(ctx context.Context, sheet *sheet) error {
	node, pulse, err := r.pulse(ctx)
	if err != nil {
		return err
	}
	view := r.view.Load()
	if view == nil || view.esPulse != pulse {
		sheet.wantRead()
	}
	if pulse.leader() == "" {
		if node.eligible() {
			sheet.group(mainGroup).word(facts.GroupServing, facts.Refused)
		}
		return notServing(esNoMaster)
	}
	if view == nil || view.Nodes[pulse.leader()].Name == "" {
		return errNoAnswerHere // until the cluster that it has just joined is read
	}
	asked := successors(slices.Collect(maps.Keys(view.Nodes)), node.id, esNodesAsked)
	if node.eligible() {
		asked = slices.Concat(asked, view.Voters, []string{pulse.leader()})
	}
	slices.Sort(asked)
	asked = slices.DeleteFunc(slices.Compact(asked), func(id string) bool { return id == node.id || view.Nodes[id].Name == "" })
	answered, silent, err := r.askNodes(ctx, asked)
	if err != nil {
		return err
	}
	if node.eligible() {
		view.stateQuorum(pulse.leader(), append(answered, node.id), len(silent) > 0, sheet.group(mainGroup))
	}
	shards := r.shards.Load()
	stalling := slices.IndexFunc(silent, func(id string) bool { return shards == nil || shards.holders[id] })
	switch {
	case stalling < 0 || view.health.Primaries == 0:
		return nil
	case 2*len(silent) > len(asked):
		return notServing("most of the other nodes do not answer it")
	}
	return partlyServing("data node " + view.Nodes[silent[stalling]].Name + " is still in the cluster, and does not answer")
}

// askNodes has the local node ask others for their names. One that has left the cluster is in neither list.
func (r *elasticsearch) askNodes(ctx context.Context, ids []string) (answered, silent []string, err error) {
	if len(ids) == 0 {
		return nil, nil, nil
	}
	var reply struct {
		Nodes   map[string]esNode
		Outcome struct {
			Failures []struct {
				Node string `json:"node_id"`
			}
		} `json:"_nodes"`
	}
	escaped := make([]string, len(ids))
	for i, id := range ids {
		escaped[i] = url.PathEscape(id)
	}
	err = r.getJSON(ctx, fmt.Sprintf("/_nodes/%s/_none?timeout=%dms&filter_path=_nodes.failures.node_id,nodes.*.name",
		strings.Join(escaped, ","), peerPatience/time.Millisecond), &reply)
	answered = slices.Collect(maps.Keys(reply.Nodes))
	for _, failure := range reply.Outcome.Failures {
		silent = append(silent, failure.Node)
	}
	slices.Sort(silent)
	return answered, silent, err
}

func (r *elasticsearch) read(ctx context.Context, sheet *sheet) error {
	last := r.view.Load()
	node, view, err := r.refresh(ctx, last)
	r.view.Store(view)
	if err != nil {
		r.node.Store(nil)
		return err
	}
	if last == nil || last.health.esCounts != view.health.esCounts {
		sheet.wantSurvey()
	}
	if view.UUID != "_na_" {
		sheet.word(facts.System, view.UUID)
	}
	for id, other := range view.Nodes {
		if id == node.id {
			sheet.self(other.Address)
		} else {
			sheet.peer(other.Address)
		}
	}
	sheet.word(facts.Phase, facts.Running)
	if _, starting := view.Blocks.Global[esNotRecovered]; starting {
		sheet.word(facts.Phase, facts.Starting)
	}
	view.stateRole(node, sheet.group(mainGroup))
	// Without a master, the counts are those of the last moment that had one.
	if view.leader() == "" {
		sheet.word(facts.Alarm, esNoMaster)
		sheet.safe(false)
		return nil
	}
	sheet.partialErr = view.partialErr
	sheet.count(facts.Members, view.health.Nodes)
	sheet.count(facts.Migrating, view.health.Relocating)
	alarm := cmp.Or(view.refusal, r.stateStatus(view.health.Status, sheet))
	sheet.trouble(facts.Alarm, alarm != "", alarm)
	return nil
}
