package grid

import (
	"cmp"
	"context"
	"errors"
	"time"

	"github.com/ganglion/ganglion/internal/collect/grid/hadooprpc"
	"github.com/ganglion/ganglion/internal/model/facts"
)

// lossDelay gives a DataNode that has just come back the time to report its blocks.
const lossDelay = time.Minute

// nameNodeAnswer is what a NameNode tells a client.
type nameNodeAnswer struct {
	standby, safeMode, busy bool
	lowRedundancy, missing  *uint64
}

func (r *hdfs) probe(ctx context.Context, sheet *sheet) error {
	view := r.found.Load()
	switch {
	case view == nil, view.starting && view.duty == facts.Worker: // A DataNode warns of each read until it has registered.
		return errNoAnswerHere
	case view.starting:
		sheet.wantRead()
		return errNoAnswerHere
	case view.duty == facts.Worker || view.duty == facts.Arbiter:
		return r.pulse.check(ctx, view.address)
	}
	answer, err := r.askNameNode(ctx, view)
	if err != nil && view.duty == facts.Standby {
		return stopped(err, true)
	} else if err != nil {
		return err
	}
	duty := cmp.Or(when(answer.standby, facts.Standby), facts.Active)
	sheet.word(facts.Duty, duty)
	if duty != view.duty {
		sheet.wantRead()
	}
	switch {
	case answer.standby:
		// What it knew of the others would be stale by its next turn.
		r.journals.call(ctx, nil)
		r.dataNodes.call(ctx, nil)
		return errNoAnswerHere
	case view.duty != facts.Active && answer.busy:
		return notServing("the NameNode is still taking over")
	case view.duty != facts.Active && !answer.safeMode:
		return nil // It has just taken over, and its lists are on their way.
	}
	return r.weigh(ctx, sheet, view, answer)
}

// askNameNode makes three calls that change nothing, and that the audit log leaves out.
func (r *hdfs) askNameNode(ctx context.Context, view *hdfsView) (answer nameNodeAnswer, err error) {
	if view.address == "" {
		return r.askWebPort(ctx, view)
	}
	client := r.nameNode.at(view.address)
	// Renewing a lease that nobody holds is refused whenever writes are.
	_, err = client.Call(ctx, "renewLease", hadooprpc.Message{}.WithText(1, "ganglion"))
	switch {
	case unusable(client, err):
		return r.askWebPort(ctx, view)
	case errors.Is(err, hadooprpc.Standby):
		return nameNodeAnswer{standby: true}, nil
	case errors.Is(err, hadooprpc.SafeMode):
		return nameNodeAnswer{safeMode: true}, nil
	case errors.Is(err, hadooprpc.Retriable):
		return nameNodeAnswer{standby: view.duty == facts.Standby, busy: true}, nil
	case err != nil:
		return answer, err
	}
	// This one waits for the lock on the namespace, as every read and write does.
	if _, err = client.Call(ctx, "getStoragePolicies", nil); timedOut(err) && view.duty == facts.Standby {
		return nameNodeAnswer{busy: true}, nil // It holds the lock while it takes over.
	} else if timedOut(err) {
		return answer, err
	}
	const underReplicated, missingBlocks = 4, 6
	stats, err := client.Call(ctx, "getFsStats", nil)
	answer.standby = errors.Is(err, hadooprpc.Standby)
	if wraps[hadooprpc.Exception](err) {
		return answer, nil
	}
	return nameNodeAnswer{lowRedundancy: new(stats.Uint(underReplicated)), missing: new(stats.Uint(missingBlocks))}, err
}

func (r *hdfs) askWebPort(ctx context.Context, view *hdfsView) (nameNodeAnswer, error) {
	own, err := r.bean(ctx, nameNodeStatus, nameSystem)
	state := haState(own, own)
	return nameNodeAnswer{standby: own == nil || state != "active" && state != "", safeMode: view.state.text("FSState") == "safeMode"}, err
}

// weigh adds to an active NameNode's answer what it does not know yet: which of its
// JournalNodes and DataNodes have stopped answering.
func (r *hdfs) weigh(ctx context.Context, sheet *sheet, view *hdfsView, answer nameNodeAnswer) error {
	r.journals.call(ctx, view.journals)
	journalsDown := countWhere(view.journals, r.journals.fails)
	if journalsDown > 0 && journalsDown*2 >= uint64(len(view.journals)) {
		return notServing("it cannot reach a majority of the JournalNodes")
	}
	r.dataNodes.call(ctx, view.list.addresses())
	nodes := view.list.census(view.state, &r.dataNodes)
	if nodes.changing || nodes.dead != r.dead {
		sheet.wantRead()
	}
	if r.dead = nodes.dead; nodes.known {
		sheet.count(facts.Members, nodes.inTouch)
		sheet.count(facts.DeadMembers, nodes.dead)
		sheet.count(facts.ExcusedMembers, nodes.excused)
	}
	missing := cmp.Or(answer.missing, view.figures.count("MissingBlocks"))
	stateBlocks(sheet, view, nodes, cmp.Or(answer.lowRedundancy, view.figures.count("LowRedundancyBlocks", "UnderReplicatedBlocks")), missing)
	r.stateLoss(sheet, missing != nil && *missing > 0 && nodes.known && nodes.dead == 0 && !answer.safeMode)
	warn(sheet,
		when(journalsDown > 0, "a JournalNode does not answer"),
		when(journalsDown == 0 && view.journalsLate > 0, "a JournalNode is out of step until the next log segment"),
		when(nodes.dead > 0 && nodes.atRisk, "some blocks may have no replica within reach"),
		when(view.figures.sum("CorruptBlocks") > 0, "some blocks have corrupt replicas"),
	)
	const safeMode = "the NameNode is in safe mode"
	switch sheet.trouble(facts.Alarm, answer.safeMode, safeMode); {
	case answer.safeMode:
		return notServing(safeMode)
	case answer.busy:
		return notServing("the NameNode tells clients to try again later")
	case nodes.stranded > 0 || nodes.surelyStranded && nodes.dead > 0:
		return partlyServing("some blocks are only on DataNodes that do not answer")
	case nodes.atRisk && nodes.dead > 0:
		return cannotTell(sheet, "the NameNode will say in ten minutes whether the silent DataNodes held all the replicas of a block")
	}
	return nil
}

func stateBlocks(sheet *sheet, view *hdfsView, nodes dataNodeCensus, lowRedundancy, missing *uint64) {
	sheet.countIf(facts.Partitions, view.figures.count("BlocksTotal"))
	if missing != nil && (!nodes.atRisk || nodes.dead == 0) || nodes.stranded > 0 || missing != nil && *missing > 0 {
		sheet.count(facts.Unavailable, max(*cmp.Or(missing, new(uint64)), nodes.stranded))
	}
	migrating := view.figures.count("PendingReconstructionBlocks", "PendingReplicationBlocks")
	// Blocks that are being copied off a DataNode on its way out have lost no replica.
	if lowRedundancy != nil && nodes.dead == 0 && view.state.sum("NumDecommissioningDataNodes", "NumEnteringMaintenanceDataNodes") > 0 {
		lowRedundancy, migrating = new(uint64), new(*lowRedundancy+*cmp.Or(migrating, new(uint64)))
	}
	sheet.countIf(facts.UnderReplicated, lowRedundancy)
	sheet.countIf(facts.Migrating, migrating)
	if nodes.silentReplicas > 0 {
		sheet.safe(false)
	}
}

// stateLoss takes whether blocks are missing that no DataNode's return would bring back.
func (r *hdfs) stateLoss(sheet *sheet, missing bool) {
	if !missing {
		r.missingSince = time.Time{}
	} else if r.missingSince.IsZero() {
		r.missingSince = time.Now()
	}
	sheet.trouble(facts.DataLoss, missing && time.Since(r.missingSince) > lossDelay, "blocks are missing although every DataNode is in touch")
}
