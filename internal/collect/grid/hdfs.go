package grid

import (
	"context"
	"encoding/json"

	"github.com/ganglion/ganglion/internal/model/facts"
)

// hdfs reads a NameNode or a DataNode. Its members are the DataNodes, and its partitions blocks.
type hdfs struct{ *endpoint }

func hdfsSystem() system {
	return system{name: "hdfs", url: "http://127.0.0.1:9870", params: append(loginParams(), tokenParams()...), open: openHDFS}
}

func openHDFS(e *endpoint, _ params) (reader, error) { return hdfs{e}, nil }

func (r hdfs) read(ctx context.Context, sheet *sheet) error {
	const dataNode = "DataNode,name=DataNodeInfo"
	names, err := r.bean(ctx, "NameNode,name=FSNamesystem", dataNode)
	switch state := names.text("tag.HAState"); {
	case err != nil:
		return err
	case names == nil:
		return unexpected("that of a NameNode or DataNode")
	case names.text("name") == "Hadoop:service="+dataNode:
		sheet.word(facts.Duty, facts.Worker)
		return nil
	case state != "active" && state != "":
		sheet.word(facts.Duty, facts.Standby)
		return nil
	}
	sheet.word(facts.Duty, facts.Active)
	sheet.countIf(facts.Partitions, names.count("BlocksTotal"))
	sheet.countIf(facts.Unavailable, names.count("MissingBlocks"))
	sheet.countIf(facts.UnderReplicated, names.count("LowRedundancyBlocks", "UnderReplicatedBlocks"))
	sheet.countIf(facts.Migrating, names.count("PendingReconstructionBlocks", "PendingReplicationBlocks"))
	sheet.trouble(facts.Warning, names.countOrZero("CorruptBlocks") > 0, "some blocks have corrupt replicas")
	sheet.lapse = r.readDataNodes(ctx, sheet)
	return nil
}

func (r hdfs) readDataNodes(ctx context.Context, sheet *sheet) error {
	state, err := r.bean(ctx, "NameNode,name=FSNamesystemState")
	if err != nil {
		return err
	}
	sheet.trouble(facts.Alarm, state.text("FSState") == "safeMode", "the NameNode is in safe mode")
	if live := state.count("NumLiveDataNodes"); live != nil {
		sheet.count(facts.Members, *live)
		// A DataNode that was decommissioned and then stopped is listed as dead too.
		if dead := state.count("NumDeadDataNodes"); dead != nil {
			sheet.count(facts.DeadMembers, *dead-min(*dead, state.countOrZero("NumDecomDeadDataNodes")))
		}
		// A silent DataNode is stale after 30 s, but counts as live for ten minutes more.
		if state.countOrZero("NumStaleDataNodes") > 0 {
			sheet.word(facts.Warning, "some DataNodes have stopped sending heartbeats")
		}
		return nil
	}
	// Old versions give only the lists, as JSON inside a string.
	info, err := r.bean(ctx, "NameNode,name=NameNodeInfo")
	for fact, key := range map[facts.Fact]string{facts.Members: "LiveNodes", facts.DeadMembers: "DeadNodes"} {
		var nodes map[string]struct{}
		if json.Unmarshal([]byte(info.text(key)), &nodes) == nil {
			sheet.count(fact, uint64(len(nodes)))
		}
	}
	return err
}
