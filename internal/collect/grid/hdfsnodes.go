package grid

import (
	"context"
	"math"
	"net"
	"slices"
	"time"
)

const (
	// A DataNode sends a heartbeat every 3 s. These are the seconds without one after
	// which it counts as gone if it does not answer us either, and even if it does.
	// The second is when the NameNode stops writing to it.
	heartbeatsMissed, heartbeatsStale = 10, 30
	// surely is the expected number of stranded blocks from which the chance that
	// there is none is below one in a hundred million.
	surely = 20
)

// dataNode is an entry of the NameNode's LiveNodes, where a silent one stays for ten minutes.
type dataNode struct {
	XferAddr, AdminState, Location, UpgradeDomain string
	LastContact, NumBlocks                        float64

	// Its RPC port, by name and by number. They are empty if the port is not known.
	name, address string
}

type dataNodeList struct {
	nodes   []dataNode
	dead    uint64 // only from a NameNode too old to count them
	blocks  uint64 // complete ones, which a DataNode must hold
	fetched time.Time
}

func (r *hdfs) listDataNodes(ctx context.Context, view *hdfsView, config settings) (*dataNodeList, error) {
	const info = "NameNode,name=NameNodeInfo::"
	var nodes map[string]dataNode
	live, err := r.bean(ctx, info+"LiveNodes")
	if !live.decode("LiveNodes", &nodes) {
		return nil, err
	}
	list := &dataNodeList{fetched: time.Now()}
	// The figures are older than the state, and blocks may have been added or deleted since.
	list.blocks = view.figures.sum("BlocksTotal")
	if current := view.state.count("BlocksTotal"); current != nil {
		list.blocks = min(list.blocks, *current)
	}
	list.blocks = less(list.blocks, view.figures.sum("NumFilesUnderConstruction"))
	// The list does not give the RPC port. A DataNode whose own differs never answers
	// there, and is judged by its heartbeats.
	_, port, portErr := net.SplitHostPort(config["dfs.datanode.ipc.address"])
	for name, node := range nodes {
		host, _, _ := net.SplitHostPort(name)
		if ip, _, err := net.SplitHostPort(node.XferAddr); err == nil && portErr == nil {
			node.name, node.address = net.JoinHostPort(host, port), net.JoinHostPort(ip, port)
		}
		list.nodes = append(list.nodes, node)
	}
	if view.state.count("NumDeadDataNodes") == nil {
		var dead map[string]struct{}
		old, _ := r.bean(ctx, info+"DeadNodes")
		old.decode("DeadNodes", &dead)
		list.dead = uint64(len(dead))
	}
	return list, nil
}

func (l *dataNodeList) names() []string { return l.each(func(n dataNode) string { return n.name }) }

func (l *dataNodeList) addresses() []string {
	return l.each(func(n dataNode) string { return n.address })
}

func (l *dataNodeList) each(field func(dataNode) string) (values []string) {
	if l == nil {
		return nil
	}
	for _, node := range l.nodes {
		if value := field(node); value != "" {
			values = append(values, value)
		}
	}
	return values
}

// dataNodeCensus is the state of the DataNodes, and what follows for the blocks.
type dataNodeCensus struct {
	known                  bool
	inTouch, dead, excused uint64
	silentReplicas         uint64
	changing               bool // the next list may say otherwise
	// stranded is the least number of blocks whose replicas are all on silent DataNodes.
	stranded uint64
	// atRisk is set if there may be some, and surelyStranded if chance leaves no doubt.
	atRisk, surelyStranded bool
}

// census counts from the list and a roll call, or without a list from the NameNode's own counts.
func (l *dataNodeList) census(state bean, roll *rollCall[string]) dataNodeCensus {
	// One that was taken out of service and then stopped is among the dead.
	c := dataNodeCensus{excused: state.sum("NumDecomDeadDataNodes", "NumInMaintenanceDeadDataNodes")}
	c.dead = less(state.sum("NumDeadDataNodes"), c.excused)
	if l == nil {
		leaving := state.sum("NumDecomLiveDataNodes", "NumDecommissioningDataNodes", "NumInMaintenanceLiveDataNodes", "NumEnteringMaintenanceDataNodes")
		serving := less(state.sum("NumLiveDataNodes"), leaving)
		c.known, c.inTouch = state.count("NumLiveDataNodes") != nil, less(serving, state.sum("NumStaleDataNodes"))
		c.dead, c.excused = c.dead+serving-c.inTouch, c.excused+leaving
		return c
	}
	c.known, c.dead = true, c.dead+l.dead
	var silent, reachable []dataNode
	for _, node := range l.nodes {
		// A DataNode opens its RPC port before it has loaded its blocks and registered.
		loading := roll.restartedSince(node.address, l.fetched.Add(-time.Duration(node.LastContact)*time.Second))
		late := node.LastContact >= heartbeatsMissed && !roll.answers(node.address) && !roll.awaits(node.address)
		gone := roll.lost(node.address) || loading || late
		c.changing = c.changing || loading
		if gone {
			silent = append(silent, node)
		} else {
			reachable = append(reachable, node)
		}
		switch {
		case node.AdminState != "In Service" && node.AdminState != "":
			c.excused++
		case gone:
			c.dead, c.silentReplicas = c.dead+1, c.silentReplicas+uint64(node.NumBlocks)
		case node.LastContact >= heartbeatsStale:
			c.dead++
		default:
			c.inTouch++
		}
	}
	if replicas(silent) > 0 && l.blocks > 0 {
		c.stranded = less(l.blocks, uint64(replicas(reachable)))
		c.atRisk, c.surelyStranded = l.odds(silent)
	}
	return c
}

func severalRacks(nodes []dataNode) bool {
	return slices.ContainsFunc(nodes, func(n dataNode) bool { return n.Location != nodes[0].Location })
}

func replicas(nodes []dataNode) (sum float64) {
	for _, node := range nodes {
		sum += node.NumBlocks
	}
	return sum
}

// odds says whether enough DataNodes are silent to hold all the replicas of a block,
// and whether they surely do. The second needs replicas to be placed at random, as
// they are in a single rack. Across racks, only the NameNode can tell.
func (l *dataNodeList) odds(silent []dataNode) (possible, sure bool) {
	all := replicas(l.nodes)
	copies := max(1, math.Round(all/float64(l.blocks)))
	if float64(countWhere(silent, func(n dataNode) bool { return n.NumBlocks > 0 })) < copies {
		return false, false
	}
	if severalRacks(l.nodes) {
		// HDFS puts every block that has several replicas on at least two racks.
		return copies == 1 || severalRacks(silent), false
	}
	if slices.ContainsFunc(l.nodes, func(n dataNode) bool { return n.UpgradeDomain != "" }) {
		return true, false
	}
	// Each replica is on one of the DataNodes that the earlier ones are not on.
	expected, left := float64(l.blocks), replicas(silent)
	each := left / float64(len(silent))
	for range int(copies) {
		expected, left, all = expected*left/all, left-each, all-each
	}
	return true, expected >= surely
}
