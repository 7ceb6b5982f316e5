package grid

import (
	"context"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/ganglion/ganglion/internal/collect/grid/hadooprpc"
	"github.com/ganglion/ganglion/internal/model/facts"
)

const (
	// censusEvery is how often the regions are counted while nothing happens.
	censusEvery = time.Minute
	// regionsPerSecond bounds the work of counting while something does.
	regionsPerSecond = 5000
	// longestBlink is the longest gap between looks in which no server can have restarted unseen.
	longestBlink = 4 * time.Second
	// A region is closed while it moves. That is routine for a moment, and HBase itself
	// calls it stuck after a minute.
	slowMove, stuckMove = 5 * time.Second, time.Minute
)

// regionWatch finds out whether every region is open on a region server that answers.
//
// The master cannot tell: it takes a dead server's regions to be open until that
// server's ZooKeeper session has expired and its log has been split. So each second
// the servers are asked whether they are there. When one is lost, the others are asked
// for their regions, until they have all that the master counts.
type regionWatch struct {
	master  rollCall[string] // of one, so that a hung master holds nothing up
	servers rollCall[hadooprpc.Server]

	listed     []hadooprpc.Server
	answering  map[hadooprpc.Server]bool
	recovering bool   // a server was lost, and the regions have not all been found since
	missing    uint64 // at the last census
	metaOpen   bool
	counted    bool
	judged     time.Time // when the census began that those come from
	everServed bool
	lookedAt   time.Time
	cutOffAt   time.Time
	moved      bool // since the last census began

	mu          sync.Mutex // The calls fill in the rest.
	censusBegan time.Time
	status      *hadooprpc.Status
	wanted      regionCount
	open        map[hadooprpc.Server]regionCount
}

// regionCount is a number of regions for each table.
type regionCount struct {
	tables map[string]uint64
	asked  time.Time
}

func newRegionWatch() *regionWatch {
	w := &regionWatch{open: map[hadooprpc.Server]regionCount{}}
	w.master.open = func(address string) (func(context.Context) error, func()) {
		client := hadooprpc.HBase(address, hadooprpc.MasterService)
		return func(ctx context.Context) error { return w.askMaster(ctx, client) }, client.Close
	}
	w.servers.open = func(server hadooprpc.Server) (func(context.Context) error, func()) {
		client := hadooprpc.HBase(server.Address, hadooprpc.RegionServerService)
		return func(ctx context.Context) error { return w.askServer(ctx, client, server) }, client.Close
	}
	return w
}

func (w *regionWatch) close() {
	w.master.close()
	w.servers.close()
}

func (w *regionWatch) askMaster(ctx context.Context, client *hadooprpc.Client) error {
	w.mu.Lock()
	asked, count := time.Now(), w.wanted.asked.Before(w.censusBegan)
	w.mu.Unlock()
	status, err := hadooprpc.ClusterStatus(ctx, client, count)
	if err != nil {
		return err
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.status = status; status.Regions != nil {
		w.wanted = regionCount{status.Regions, asked}
	}
	return nil
}

func (w *regionWatch) askServer(ctx context.Context, client *hadooprpc.Client, server hadooprpc.Server) error {
	w.mu.Lock()
	asked, count := time.Now(), w.open[server].asked.Before(w.censusBegan)
	w.mu.Unlock()
	if !count {
		return hadooprpc.Ping(ctx, client)
	}
	tables, err := hadooprpc.OpenRegions(ctx, client)
	if err == nil {
		w.mu.Lock()
		defer w.mu.Unlock()
		w.open[server] = regionCount{tables, asked}
	}
	return err
}

func (w *regionWatch) addresses() (addresses []string) {
	for _, server := range w.listed {
		addresses = append(addresses, server.Address)
	}
	return addresses
}

// look is the probe. Only the active master's agent states the counts.
func (w *regionWatch) look(ctx context.Context, sheet *sheet, master string, isActive bool) error {
	if time.Since(w.lookedAt) > longestBlink {
		w.counted = false
		w.beginRecovery()
	}
	w.lookedAt = time.Now()
	w.master.call(ctx, slices.DeleteFunc([]string{master}, func(address string) bool { return address == "" }))
	status := w.list()
	if status == nil {
		if w.master.fails(master) && isActive {
			return cannotTell(sheet, "the master does not give the cluster's status")
		}
		return errNoAnswerHere
	}
	w.servers.call(ctx, w.listed)
	if w.noteLosses() {
		// They have only been asked whether they are there.
		w.servers.call(ctx, w.listed)
	}
	moves := status.Transitions
	if !w.master.answers(master) {
		moves = nil
	}
	total := w.census(uint64(len(moves)))
	outOfReach := countWhere(w.listed, w.servers.outOfReach)
	if outOfReach*2 > uint64(len(w.listed)) {
		w.cutOffAt = time.Now()
	}
	switch {
	case outOfReach > 0 && time.Since(w.cutOffAt) < greetingLimit+time.Second: // Calls that were made during a cut outlast it.
		// This machine may be the one that is cut off, so another's word counts for more.
		return notServing("it cannot reach most of the region servers")
	case !w.counted:
		return errNoAnswerHere
	}
	unavailable := max(w.missing, countWhere(moves, func(move hadooprpc.Transition) bool {
		// Only the master's own machine has the clock that dates a move.
		return move.Failed || isActive && time.Since(move.Since) > stuckMove
	}))
	if isActive && total > 0 {
		w.stateCounts(sheet, status, moves)
		sheet.count(facts.Partitions, total)
		sheet.count(facts.Unavailable, unavailable)
	}
	switch {
	case !w.metaOpen:
		return partlyServing(metaOffline)
	case unavailable > 0:
		return partlyServing("some regions are not open on any region server that answers")
	case total == 0:
		return cannotTell(sheet, "the master has not finished starting")
	}
	w.everServed = true
	return nil
}

// list takes the servers from the master's latest status, and begins a census if one is due.
func (w *regionWatch) list() *hadooprpc.Status {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.status == nil {
		return nil
	}
	// A master that has just taken over has not heard from every server yet.
	listed := map[string]hadooprpc.Server{}
	for _, server := range w.listed {
		if w.answering[server] && !slices.Contains(w.status.Dead, server) {
			listed[server.Address] = server
		}
	}
	for _, server := range w.status.Live {
		if server.Started >= listed[server.Address].Started {
			listed[server.Address] = server
		}
	}
	w.listed = slices.Collect(maps.Values(listed))
	maps.DeleteFunc(w.open, func(server hadooprpc.Server, _ regionCount) bool { return listed[server.Address] != server })
	gap := censusEvery
	// Transitions that have ended may have made or removed regions.
	if w.moved = w.moved || len(w.status.Transitions) > 0; w.recovering || w.missing > 0 || w.moved && len(w.status.Transitions) == 0 {
		gap = time.Duration(sum(w.wanted.tables)) * time.Second / regionsPerSecond
	}
	if time.Since(w.censusBegan) >= gap && w.censusComplete() {
		w.censusBegan, w.moved = time.Now(), len(w.status.Transitions) > 0
	}
	return w.status
}

// noteLosses begins a recovery, and reports so, if a server no longer answers or is no longer listed.
func (w *regionWatch) noteLosses() (lost bool) {
	answering := map[hadooprpc.Server]bool{}
	for _, server := range w.listed {
		if !w.servers.fails(server) {
			answering[server] = true
		}
	}
	for server := range w.answering {
		lost = lost || !answering[server]
	}
	if w.answering = answering; lost {
		w.beginRecovery()
	}
	return lost
}

func (w *regionWatch) beginRecovery() {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.recovering, w.censusBegan = true, time.Now()
}

// censusComplete reports whether all that answer have been counted. It needs the lock.
func (w *regionWatch) censusComplete() bool {
	return !slices.ContainsFunc(w.listed, func(server hadooprpc.Server) bool {
		return w.answering[server] && w.open[server].asked.Before(w.censusBegan)
	})
}

// census compares the regions that are open with those that should be, once every
// server has told. It returns how many there should be, or 0 if that is not known.
func (w *regionWatch) census(moving uint64) (total uint64) {
	w.mu.Lock()
	defer w.mu.Unlock()
	wanted := map[string]uint64{hadooprpc.MetaTable: 1}
	if maps.Copy(wanted, w.wanted.tables); w.wanted.tables != nil {
		total = sum(wanted)
	}
	// Counts of different ages would show a new table as missing, or a dropped one.
	if !w.censusComplete() || !w.recovering && (w.wanted.asked.Before(w.censusBegan) || w.missing == 0 && w.judged.Equal(w.censusBegan)) {
		return total
	}
	w.counted, w.metaOpen, w.judged = true, false, w.censusBegan
	for server := range w.answering {
		for table, open := range w.open[server].tables {
			wanted[table], w.metaOpen = less(wanted[table], open), w.metaOpen || table == hadooprpc.MetaTable
		}
	}
	if w.missing = sum(wanted); !w.recovering {
		w.missing = less(w.missing, moving)
		w.metaOpen = w.metaOpen || w.missing == 0
	}
	w.recovering = w.recovering && (w.missing > 0 || total == 0)
	return total
}

func (w *regionWatch) stateCounts(sheet *sheet, status *hadooprpc.Status, moves []hadooprpc.Transition) {
	// The master lists a server as dead until a new one on its port has registered.
	dead := map[string]bool{}
	for _, server := range slices.Concat(status.Dead, w.listed) {
		dead[server.Address] = !w.answering[server]
	}
	sheet.count(facts.Members, uint64(len(w.answering)))
	sheet.count(facts.DeadMembers, countWhere(slices.Collect(maps.Values(dead)), func(isDead bool) bool { return isDead }))
	sheet.count(facts.Migrating, uint64(len(moves)))
	sheet.safe(true) // A region that moves leaves its files where they are.
	slow := slices.ContainsFunc(moves, func(move hadooprpc.Transition) bool { return time.Since(move.Since) > slowMove })
	warn(sheet, when(slow, "some regions have been in transition for more than 5 s"))
}

func sum(counts map[string]uint64) (total uint64) {
	for _, count := range counts {
		total += count
	}
	return total
}
