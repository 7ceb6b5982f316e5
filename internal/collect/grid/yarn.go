package grid

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"maps"
	"net"
	"net/http"
	"slices"
	"strings"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/ganglion/ganglion/internal/collect/grid/hadooprpc"
	"github.com/ganglion/ganglion/internal/model/facts"
)

const (
	// nodeListKept is how long the list of NodeManagers is kept while their counts stay the same.
	nodeListKept = time.Minute
	// registrationTime is how long after a failover it is no fault to have no NodeManager yet.
	registrationTime = 15 * time.Second
)

// yarn reads a ResourceManager or a NodeManager. Its members are the NodeManagers.
type yarn struct {
	daemon
	found         handover[yarnView]
	isNodeManager bool
	listStale     atomic.Bool

	// The probe's own.
	manager     rpcPort
	counts      hadooprpc.Message
	pulse       pulse
	nodes       rollCall[string]
	activeSince time.Time // zero unless it was seen as a standby
}

// yarnView is what a read tells the probe.
type yarnView struct {
	duty     string
	starting bool
	// Its RPC ports: one that is always open, and one that only the active ResourceManager opens.
	address, clientAddress string
	zooKeepers             []string // if it has a partner
	nodes                  *nodeManagers
}

// nodeManagers is the ResourceManager's account of them.
type nodeManagers struct {
	addresses             []string // of the active ones, if they are listed
	active, dead, excused uint64
	fetched               time.Time
}

func yarnSystem() system {
	return system{
		name: "yarn", url: "http://127.0.0.1:8088", params: append(loginParams(), tokenParams()...),
		open: openYARN, discover: discoverYARN,
	}
}

func openYARN(e *endpoint, _ params) (reader, error) {
	return &yarn{
		daemon: daemon{endpoint: e}, nodes: greetingRollCall(),
		manager: rpcPort{connect: hadooprpc.Hadoop, service: hadooprpc.ResourceManagerProtocol},
	}, nil
}

func (r *yarn) close() {
	r.manager.close()
	r.nodes.close()
}

func (r *yarn) read(ctx context.Context, sheet *sheet) (err error) {
	view := &yarnView{}
	defer func() { r.found.put(view, err) }()
	if r.isNodeManager {
		err = r.readNodeManager(ctx, sheet, view)
		r.isNodeManager = status(err) != http.StatusNotFound
	} else {
		err = r.readResourceManager(ctx, sheet, view)
	}
	if err != nil {
		r.settingsDue = time.Time{}
	}
	sheet.word(facts.Duty, view.duty)
	sheet.word(facts.Phase, cmp.Or(when(view.starting, facts.Starting), facts.Running))
	return err
}

func (r *yarn) readNodeManager(ctx context.Context, sheet *sheet, view *yarnView) error {
	var info struct {
		NodeInfo struct {
			NodeHealthy *bool
			ID          string
		}
	}
	err := r.getJSON(ctx, "/ws/v1/node/info", &info)
	switch healthy := info.NodeInfo.NodeHealthy; {
	case err != nil:
		return err
	case healthy == nil:
		return unexpected("a NodeManager's")
	case !*healthy:
		return down("it fails its own health check")
	}
	r.isNodeManager, view.duty, view.address = true, facts.Worker, r.local(info.NodeInfo.ID)
	introduce(sheet, info.NodeInfo.ID, resourceManagers(r.settings(ctx)), nil)
	return nil
}

// askDuty asks a ResourceManager's web port.
func (r *yarn) askDuty(ctx context.Context) (duty string, starting bool, err error) {
	var info struct {
		ClusterInfo struct{ State, HAState string }
	}
	err = r.getJSON(ctx, "/ws/v1/cluster/info", &info)
	// Some standbys redirect everything to the active one.
	if state := info.ClusterInfo.HAState; status(err)/100 == 3 || err == nil && state != "" && state != "ACTIVE" {
		return facts.Standby, state == "INITIALIZING", nil
	}
	return facts.Active, strings.HasSuffix(info.ClusterInfo.State, "INITED"), err
}

func (r *yarn) readResourceManager(ctx context.Context, sheet *sheet, view *yarnView) (err error) {
	if view.duty, view.starting, err = r.askDuty(ctx); status(err) == http.StatusNotFound {
		// Without REST, it may still be a ResourceManager that has the beans.
		if err := r.readNodeManager(ctx, sheet, view); status(err) != http.StatusNotFound {
			return err
		}
	} else if err != nil {
		return err
	}
	var workers []string
	if view.duty == facts.Active && !view.starting {
		if view.nodes, err = r.readNodeManagers(ctx); status(err)/100 == 3 {
			view.duty = facts.Standby
		} else if err != nil {
			return err
		} else {
			workers = view.nodes.addresses
		}
	}
	config := r.settings(ctx)
	id := when(config.highlyAvailable(), config["yarn.resourcemanager.ha.id"])
	own := resourceManager(config, "admin.address", id, "8033")
	view.address, view.clientAddress = r.local(own), r.local(resourceManager(config, "address", id, "8032"))
	if id != "" {
		view.zooKeepers = slices.Concat(config.list("yarn.resourcemanager.zk-address"), config.list("hadoop.zk.address"))
	}
	introduce(sheet, own, resourceManagers(config), workers)
	return nil
}

func (s settings) highlyAvailable() bool {
	return strings.EqualFold(s["yarn.resourcemanager.ha.enabled"], "true")
}

// resourceManager returns one of a ResourceManager's addresses. Its id is empty without HA.
func resourceManager(config settings, key, id, port string) string {
	const prefix = "yarn.resourcemanager."
	if id == "" {
		return config[prefix+key]
	}
	return cmp.Or(config[prefix+key+"."+id], net.JoinHostPort(config[prefix+"hostname."+id], port))
}

func resourceManagers(config settings) (addresses []string) {
	ids := []string{""}
	if config.highlyAvailable() {
		ids = config.list("yarn.resourcemanager.ha.rm-ids")
	}
	for _, id := range ids {
		addresses = append(addresses, resourceManager(config, "admin.address", id, "8033"))
	}
	return addresses
}

// nodeManager is an entry of the ResourceManager's list.
type nodeManager struct {
	ID, State, NodeHostName, NodeHTTPAddress string
	LastHealthUpdate                         int64
}

func (r *yarn) readNodeManagers(ctx context.Context) (*nodeManagers, error) {
	// Without the probe's word on whether the counts have changed, the list is always stale.
	if before := r.found.Load(); before != nil && before.nodes != nil {
		if nodes := before.nodes; !listDue(nodes.fetched, len(nodes.addresses)) || !r.listStale.Load() && time.Since(nodes.fetched) < nodeListKept {
			return nodes, nil
		}
	}
	r.listStale.Store(false)
	var list struct{ Nodes *struct{ Node []nodeManager } }
	err := r.getJSON(ctx, "/ws/v1/cluster/nodes", &list)
	if err == nil && list.Nodes != nil {
		return countNodeManagers(list.Nodes.Node), nil
	}
	r.listStale.Store(true)
	var reply struct{ ClusterMetrics bean }
	err = r.getJSON(ctx, "/ws/v1/cluster/metrics", &reply)
	counts := reply.ClusterMetrics
	if status(err) == http.StatusNotFound {
		counts, err = r.bean(ctx, "ResourceManager,name=ClusterMetrics")
	}
	active := counts.count("activeNodes", "NumActiveNMs")
	if err != nil || active == nil {
		return nil, cmp.Or(err, unexpected("a ResourceManager's"))
	}
	return &nodeManagers{
		active: *active, dead: counts.sum("lostNodes", "unhealthyNodes", "NumLostNMs", "NumUnhealthyNMs"),
		excused: counts.sum("decommissioningNodes", "decommissionedNodes", "NumDecommissioningNMs", "NumDecommissionedNMs"),
	}, nil
}

// countNodeManagers counts each once. A NodeManager's id holds a port that by default
// is new at every start, so one that restarts is listed twice: for ten minutes as
// running, and from then on as lost. Its web port stays the same.
func countNodeManagers(list []nodeManager) *nodeManagers {
	current, hosts, gone := map[string]nodeManager{}, map[string]bool{}, map[string]nodeManager{}
	slices.SortStableFunc(list, func(a, b nodeManager) int { return cmp.Compare(a.LastHealthUpdate, b.LastHealthUpdate) })
	for _, node := range list {
		host := cmp.Or(node.NodeHostName, node.ID[:max(0, strings.LastIndex(node.ID, ":"))])
		switch node.State {
		case "LOST", "SHUTDOWN", "REBOOTED", "DECOMMISSIONED":
			gone[host] = node
		default:
			current[cmp.Or(node.NodeHTTPAddress, node.ID)], hosts[host] = node, true
		}
	}
	maps.DeleteFunc(gone, func(host string, _ nodeManager) bool { return hosts[host] })
	nodes := &nodeManagers{fetched: time.Now()}
	for _, node := range slices.AppendSeq(slices.Collect(maps.Values(current)), maps.Values(gone)) {
		switch node.State {
		case "RUNNING", "NEW":
			nodes.active, nodes.addresses = nodes.active+1, append(nodes.addresses, node.ID)
		case "DECOMMISSIONING", "DECOMMISSIONED":
			nodes.excused++
		case "SHUTDOWN": // gmetad misses it until it is retired, which a count of the dead would prevent.
		default:
			nodes.dead++
		}
	}
	return nodes
}

func (r *yarn) probe(ctx context.Context, sheet *sheet) error {
	view := r.found.Load()
	switch {
	case view == nil:
		return errNoAnswerHere
	case view.starting:
		sheet.wantRead()
		return errNoAnswerHere
	case view.duty == facts.Worker:
		return r.pulse.check(ctx, view.address)
	}
	duty, err := r.askResourceManager(ctx, sheet, view)
	if err != nil && view.duty == facts.Standby {
		return stopped(err, true)
	} else if err != nil {
		return err
	}
	sheet.word(facts.Duty, duty)
	if duty != view.duty {
		sheet.wantRead()
	}
	switch {
	case duty == facts.Standby:
		r.nodes.call(ctx, nil)
		r.activeSince = time.Now()
		return r.pulse.check(ctx, view.address)
	case view.nodes == nil:
		return nil // It has just taken over, and its list is on its way.
	}
	r.nodes.call(ctx, view.nodes.addresses)
	if slices.ContainsFunc(view.nodes.addresses, r.nodes.outOfReach) && noneConnects(ctx, view.zooKeepers) {
		return notServing("it is cut off from ZooKeeper")
	}
	if view.nodes.active == 0 && time.Since(r.activeSince) < registrationTime {
		return nil
	}
	failing := countWhere(view.nodes.addresses, r.nodes.fails)
	sheet.count(facts.Members, view.nodes.active-failing)
	sheet.count(facts.DeadMembers, view.nodes.dead+failing)
	sheet.count(facts.ExcusedMembers, view.nodes.excused)
	return nil
}

// askResourceManager asks what `yarn top` asks, on a port that a standby keeps closed.
func (r *yarn) askResourceManager(ctx context.Context, sheet *sheet, view *yarnView) (duty string, err error) {
	if view.clientAddress != "" {
		client := r.manager.at(view.clientAddress)
		counts, err := client.Call(ctx, "getClusterMetrics", nil)
		switch refused := errors.Is(err, syscall.ECONNREFUSED); {
		case err == nil:
			if !bytes.Equal(counts, r.counts) {
				r.counts = counts
				r.listStale.Store(true)
			}
			if r.listStale.Load() && view.nodes != nil && listDue(view.nodes.fetched, len(view.nodes.addresses)) {
				sheet.wantRead()
			}
			return facts.Active, nil
		case refused && view.duty == facts.Standby:
			return facts.Standby, nil
		case timedOut(err):
			return "", err
		case refused && client.Answered():
			if duty, _, err = r.askDuty(ctx); err == nil && duty == facts.Active {
				err = notServing("its port for clients is closed")
			}
			return duty, err
		}
	}
	r.listStale.Store(true)
	if duty, _, err = r.askDuty(ctx); status(err) == http.StatusNotFound {
		return view.duty, nil
	}
	return duty, err
}

// noneConnects reports whether there are ZooKeeper servers, and not one can be reached.
func noneConnects(ctx context.Context, addresses []string) bool {
	ctx, cancel := context.WithTimeout(ctx, connectLimit)
	defer cancel()
	failures := make(chan error, len(addresses))
	for _, address := range addresses {
		address, _, _ = strings.Cut(address, "/") // The last may end in a chroot.
		if !strings.Contains(address, ":") {
			address += ":2181"
		}
		go func() {
			conn, err := new(net.Dialer).DialContext(ctx, "tcp", address)
			if err == nil {
				_ = conn.Close()
			}
			failures <- err
		}()
	}
	for range addresses {
		if err := <-failures; err == nil || agentsFault(err) {
			return false
		}
	}
	return len(addresses) > 0
}
