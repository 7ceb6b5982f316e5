package grid

import (
	"cmp"
	"context"
	"maps"
	"net"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/ganglion/ganglion/internal/collect/grid/hadooprpc"
	"github.com/ganglion/ganglion/internal/model/facts"
)

const (
	nameNodeStatus = "NameNode,name=NameNodeStatus"
	nameSystem     = "NameNode,name=FSNamesystem"
	dataNodeInfo   = "DataNode,name=DataNodeInfo"
	journalInfo    = "JournalNode,name=JournalNodeInfo"
)

// hdfs reads a NameNode, a DataNode or a JournalNode. Its members are the DataNodes,
// and its partitions blocks.
type hdfs struct {
	daemon
	found handover[hdfsView]

	// The probe's own.
	nameNode            rpcPort
	pulse               pulse
	dataNodes, journals rollCall[string]
	dead                uint64    // DataNodes, at the last probe
	missingSince        time.Time // while every DataNode is in touch
}

// hdfsView is what a read tells the probe.
type hdfsView struct {
	duty     string
	starting bool
	address  string // of its RPC port

	// These are only for an active NameNode.
	figures      bean // of nameSystem, up to 10 s old
	state        bean // of FSNamesystemState
	list         *dataNodeList
	journals     []string
	journalsLate uint64
}

func hdfsSystem() system {
	return system{
		name: "hdfs", url: "http://127.0.0.1:9870", params: append(loginParams(), tokenParams()...),
		open: openHDFS, discover: discoverHDFS,
	}
}

func openHDFS(e *endpoint, _ params) (reader, error) {
	return &hdfs{
		daemon:    daemon{endpoint: e},
		nameNode:  rpcPort{connect: hadooprpc.Hadoop, service: hadooprpc.NameNodeProtocol},
		dataNodes: greetingRollCall(), journals: greetingRollCall(),
	}, nil
}

func (r *hdfs) close() {
	r.nameNode.close()
	r.dataNodes.close()
	r.journals.close()
}

func (r *hdfs) read(ctx context.Context, sheet *sheet) (err error) {
	view := &hdfsView{}
	defer func() { r.found.put(view, err) }()
	duties := map[string]string{"NameNode": facts.Standby, "DataNode": facts.Worker, "JournalNode": facts.Arbiter}
	own, service, err := r.identify(ctx, "a NameNode, DataNode or JournalNode", slices.Collect(maps.Keys(duties)), nameSystem, dataNodeInfo, journalInfo)
	view.duty, view.starting = duties[service], own == nil
	switch {
	case err != nil:
		return err
	case own.is(nameSystem):
		err = r.readNameNode(ctx, sheet, view, own)
	case own.is(dataNodeInfo):
		r.readDataNode(ctx, sheet, view, own)
	case own.is(journalInfo):
		view.address = r.local(own.text("HostAndPort"))
	}
	sheet.word(facts.Duty, view.duty)
	sheet.word(facts.Phase, cmp.Or(when(view.starting, facts.Starting), facts.Running))
	return err
}

func (r *hdfs) readDataNode(ctx context.Context, sheet *sheet, view *hdfsView, info bean) {
	var links []struct{ ActorState string } // one to each NameNode
	view.starting = info.decode("BPServiceActorInfo", &links) &&
		!slices.ContainsFunc(links, func(link struct{ ActorState string }) bool { return link.ActorState == "RUNNING" })
	config := r.settings(ctx)
	bound, _, _ := net.SplitHostPort(config["dfs.datanode.ipc.address"])
	if port := info.text("RpcPort"); port != "" {
		view.address = r.local(net.JoinHostPort(bound, port))
		introduce(sheet, net.JoinHostPort(info.text("DatanodeHostname"), port), nameNodes(config, config.list("dfs.nameservices")), nil)
	}
}

// nameNodes returns the RPC addresses of the NameNodes of some name services.
func nameNodes(config settings, services []string) (addresses []string) {
	for _, service := range services {
		for _, id := range config.list("dfs.ha.namenodes." + service) {
			addresses = append(addresses, config["dfs.namenode.rpc-address."+service+"."+id])
		}
	}
	return addresses
}

// haState returns "active", "standby" or the like, or "" if the NameNode is too old
// to have a partner. The figures tell too, but later than the status does.
func haState(status, figures bean) string {
	return cmp.Or(status.text("State"), figures.text("tag.HAState"))
}

func (r *hdfs) readNameNode(ctx context.Context, sheet *sheet, view *hdfsView, figures bean) error {
	status, err := r.bean(ctx, nameNodeStatus)
	if err != nil {
		return err
	}
	config, state := r.settings(ctx), haState(status, figures)
	own := cmp.Or(config["dfs.namenode.rpc-address"], status.text("HostAndPort"))
	if secure, _ := status["SecurityEnabled"].(bool); !secure {
		view.address = r.local(own)
	}
	view.starting = state == "initializing"
	var workers []string
	if state == "active" || state == "" {
		view.duty, view.figures = facts.Active, figures
		sheet.partialErr = cmp.Or(r.readNameSystem(ctx, view, config), r.readJournals(ctx, view))
		workers = view.list.names()
	}
	introduce(sheet, own, nameNodes(config, config.list("dfs.nameservice.id")), workers)
	return nil
}

func (r *hdfs) readNameSystem(ctx context.Context, view *hdfsView, config settings) (err error) {
	if view.state, err = r.bean(ctx, "NameNode,name=FSNamesystemState"); err != nil {
		return err
	}
	if view.state.text("FSState") == "safeMode" {
		// The last step of a start is safe mode, until the DataNodes have reported their blocks.
		progress, err := r.bean(ctx, "NameNode,name=StartupProgress")
		if err != nil {
			return err
		}
		complete, known := progress["PercentComplete"].(float64)
		view.starting = known && complete < 1 && progress.sum("ElapsedTime") < uint64(longestStart.Milliseconds())
	}
	if before := r.found.Load(); before != nil && before.list != nil && !listDue(before.list.fetched, len(before.list.nodes)) {
		view.list = before.list
		return nil
	}
	view.list, err = r.listDataNodes(ctx, view, config)
	return err
}

var quorumJournal = regexp.MustCompile(`^QJM to \[(.+)\]$`)

// readJournals finds the JournalNodes. One that has missed a write gets no more
// until the next segment of the log begins, by default within two minutes.
func (r *hdfs) readJournals(ctx context.Context, view *hdfsView) error {
	info, err := r.bean(ctx, "NameNode,name=NameNodeInfo::NameJournalStatus")
	var journals []struct{ Manager, Stream string }
	info.decode("NameJournalStatus", &journals)
	for _, journal := range journals {
		if match := quorumJournal.FindStringSubmatch(journal.Manager); match != nil {
			view.journals = strings.Split(match[1], ", ")
			view.journalsLate = uint64(strings.Count(journal.Stream, "will try to re-sync"))
		}
	}
	return err
}
