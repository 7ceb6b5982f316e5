package grid

import (
	"cmp"
	"context"
	"math"
	"net"
	"strings"
	"time"

	"github.com/ganglion/ganglion/internal/collect/grid/hadooprpc"
	"github.com/ganglion/ganglion/internal/model/facts"
)

const (
	masterBean       = "HBase,name=Master,sub=Server"
	regionServerBean = "HBase,name=RegionServer,sub=Server"
	metaOffline      = "hbase:meta is not online"
)

// hBase reads a master or a region server. Its members are the region servers, and
// its partitions regions.
type hBase struct {
	daemon
	found   handover[hbaseView]
	address string // of its RPC port, which after a restart answers before the beans do

	// The probe's own.
	registry    rpcPort
	regions     *regionWatch
	unanswered  int
	registryDue time.Time
}

// hbaseView is what a read tells the probe.
type hbaseView struct {
	duty    string
	address string // of its RPC port
	// These are up to 10 s old, and the counts of regions in transition up to a minute.
	server, assignment bean
}

func hbaseSystem() system {
	return system{
		name: "hbase", url: "http://127.0.0.1:16010", params: append(loginParams(), tokenParams()...),
		open: openHBase, discover: discoverHBase,
	}
}

func openHBase(e *endpoint, _ params) (reader, error) {
	return &hBase{
		daemon: daemon{endpoint: e}, regions: newRegionWatch(),
		registry: rpcPort{connect: hadooprpc.HBase, service: hadooprpc.RegistryService},
	}, nil
}

func (r *hBase) close() {
	r.registry.close()
	r.regions.close()
}

func (r *hBase) read(ctx context.Context, sheet *sheet) (err error) {
	view := &hbaseView{}
	defer func() { r.found.put(view, err) }()
	server, _, err := r.identify(ctx, "an HBase master or region server", []string{"HBase"}, masterBean, regionServerBean)
	if before := r.found.Load(); server == nil && before != nil {
		server = before.server // HBase takes its beans away for a moment after regions have moved.
	}
	view.server = server
	if name := strings.Split(server.text("tag.serverName"), ","); len(name) == 3 {
		r.address = net.JoinHostPort(name[0], name[1])
	}
	view.address = r.address
	switch {
	case err != nil:
		return err
	case server.is(regionServerBean):
		view.duty = facts.Worker
		sheet.countIf(facts.Owned, server.count("regionCount"))
	case server.text("tag.isActiveMaster") == "true":
		view.duty = facts.Active
		// The second spelling is HBase 1's.
		view.assignment, sheet.partialErr = r.bean(ctx, "HBase,name=Master,sub=AssignmentManager", "HBase,name=Master,sub=AssignmentManger")
	case server != nil:
		view.duty = facts.Standby
	}
	sheet.word(facts.Duty, view.duty)
	sheet.word(facts.Masters, facts.Optional) // Clients go straight to the region servers.
	sheet.word(facts.Phase, cmp.Or(when(view.blank(), facts.Starting), facts.Running))
	return nil
}

func (r *hBase) probe(ctx context.Context, sheet *sheet) error {
	view := r.found.Load()
	switch {
	case view == nil:
		return errNoAnswerHere
	case view.duty == "":
		sheet.wantRead()
		return errNoAnswerHere
	case view.address == "", time.Now().Before(r.registryDue):
		return view.weighBeans(sheet)
	}
	registry := r.registry.at(view.address)
	active, masters, err := hadooprpc.Masters(ctx, registry)
	if active != "" {
		masters = append(masters, active)
	}
	switch {
	case timedOut(err) && !registry.Answered():
		// A server does not reply at all when it lacks the service, as before HBase 2.3.
		if r.unanswered++; r.unanswered%rejectionsAllowed == 0 {
			r.registryDue = time.Now().Add(settingsKept)
		}
		return view.weighBeans(sheet)
	case unusable(registry, err):
		return view.weighBeans(sheet)
	case wraps[hadooprpc.Exception](err):
		sheet.word(facts.Phase, cmp.Or(when(view.young(), facts.Starting), facts.Leaving))
		return errNoAnswerHere
	case err != nil:
		return stopped(err, registry.Answered())
	case view.duty == facts.Worker:
		introduce(sheet, view.address, masters, nil)
		return errNoAnswerHere
	}
	isActive := active == view.address
	sheet.word(facts.Phase, facts.Running)
	sheet.word(facts.Duty, cmp.Or(when(isActive, facts.Active), facts.Standby))
	// A backup master's agent watches too, so that the regions stay in sight when the active one is lost.
	err = r.regions.look(ctx, sheet, active, isActive)
	introduce(sheet, view.address, masters, r.regions.addresses())
	if err != nil && !r.regions.everServed && view.young() {
		sheet.word(facts.Phase, facts.Starting)
	}
	return err
}

// blank reports whether the daemon has said nothing of itself yet. For its first 10 s,
// a master's bean is as it was made: empty.
func (v *hbaseView) blank() bool {
	return v.server == nil || v.server.is(masterBean) && v.server.text("tag.isActiveMaster") == ""
}

// young reports whether a master may still be finishing its first start.
func (v *hbaseView) young() bool {
	return v.duty == facts.Worker || v.blank() || v.server.sum("masterFinishedInitializationTime") == 0 &&
		time.Since(time.UnixMilli(int64(v.server.sum("masterStartTime")))) < longestStart
}

// weighBeans is the probe where the RPC port cannot be used.
func (v *hbaseView) weighBeans(sheet *sheet) error {
	if v.duty != facts.Active {
		return errNoAnswerHere
	}
	// A master is active before it has found hbase:meta.
	if finished := v.server.count("masterFinishedInitializationTime"); finished != nil && *finished == 0 {
		if time.Since(time.UnixMilli(int64(v.server.sum("masterStartTime")))) < time.Minute {
			sheet.word(facts.Phase, facts.Starting)
		}
		return notServing("the master has not finished starting, and " + metaOffline)
	}
	live := v.server.count("numRegionServers")
	sheet.countIf(facts.Members, live)
	sheet.countIf(facts.DeadMembers, v.server.count("numDeadRegionServers"))
	if load, ok := v.server["averageLoad"].(float64); ok && load >= 0 && live != nil {
		sheet.count(facts.Partitions, uint64(math.Round(load*float64(*live))))
	}
	sheet.countIf(facts.Migrating, v.assignment.count("ritCount"))
	sheet.countIf(facts.Unavailable, v.assignment.count("ritCountOverThreshold"))
	sheet.safe(true) // A region that moves leaves its files where they are.
	return nil
}
