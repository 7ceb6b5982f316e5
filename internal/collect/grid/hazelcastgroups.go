package grid

import (
	"context"
	"errors"
	"maps"
	"slices"
	"strconv"
	"sync"

	"github.com/ganglion/ganglion/internal/collect/grid/hzclient"
	"github.com/ganglion/ganglion/internal/model/facts"
)

const (
	metadataGroup          = "METADATA"
	smallestHazelcastGroup = 3
	// mostGroupsAsked bounds the reads that one member is given each second.
	mostGroupsAsked = 16
)

// hazelcastGroups reads each CP group of the member every second.
//
// A read names its group with a seed, which changes when the CP Subsystem is reset, and
// one with the wrong seed hangs just as if the group had no majority. Only Hazelcast 5.4
// and later tell the seed. Before that, groups are read only if the first seed, 0, still works.
type hazelcastGroups struct {
	mu     sync.Mutex
	hosted map[string]int64 // the IDs of the groups that the metrics or REST place here
	// shape changes whenever the METADATA group's lists do. It is 0 if this member is not in that group.
	shape int64
	seed  *int64
	// implied are all the groups, if there are so few CP members that each is in every one.
	// The metrics take up to a minute to show a new group.
	implied  map[string]int64
	voters   int
	unlisted *hzclient.Session // one that cannot list groups

	answered map[hzclient.Group]bool // only the probe uses it
}

// noteMetrics takes the groups from the metrics, and adds those that they do not show yet.
func (g *hazelcastGroups) noteMetrics(metrics []hzclient.Metric, sheet *sheet) {
	hosted, shape, keepsLists := map[string]int64{}, int64(0), false
	for _, m := range metrics {
		if id, err := strconv.ParseInt(m.Tags["groupId"], 10, 64); err == nil && m.Prefix == "raft.group" {
			hosted[m.Tags["name"]] = id
		}
		if m.Prefix == "raft.metadata" {
			shape += m.Value
			keepsLists = keepsLists || m.Name == "activeMembers" && m.Value > 0
		}
	}
	g.setHosted(hosted, shape, sheet)
	g.mu.Lock()
	defer g.mu.Unlock()
	for name := range g.implied {
		switch raft := sheet.group(name); {
		case sheet.mentions(name):
		case keepsLists:
			raft.word(facts.Role, facts.Voter)
			raft.count(facts.Voters, uint64(g.voters))
		default: // it has restarted, and has no part in CP until it is promoted
			raft.word(facts.Role, facts.None)
		}
	}
}

func (g *hazelcastGroups) setHosted(hosted map[string]int64, shape int64, sheet *sheet) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if shape != g.shape || !maps.Equal(hosted, g.hosted) {
		sheet.wantSurvey()
	}
	g.hosted, g.shape = hosted, shape
}

// identify finds the seed. It needs the METADATA group, and changes nothing without it.
func (g *hazelcastGroups) identify(ctx context.Context, session *hzclient.Session, rest *endpoint) {
	g.mu.Lock()
	inCP, lists := len(g.hosted)+len(g.implied) > 0 || g.shape != 0, !session.Legacy() && g.unlisted != session
	g.mu.Unlock()
	if !inCP {
		return
	}
	var voters int
	var err error
	if session.Legacy() {
		_, err = listHazelcastGroups(ctx, rest)
	} else {
		voters, err = session.CPMembers(ctx)
	}
	groups := []hzclient.Group{{Name: metadataGroup}}
	if err == nil && lists {
		var listed []hzclient.Group
		if listed, err = session.Groups(ctx); err == nil {
			groups = listed
		} else if errors.Is(err, hzclient.ErrUnsupported) {
			lists, err = false, nil
		}
	}
	if err != nil || len(groups) == 0 {
		return
	}
	seedWorks := lists || session.ReadGroup(ctx, groups[0]) == nil

	g.mu.Lock()
	defer g.mu.Unlock()
	g.seed, g.implied, g.voters = nil, map[string]int64{}, voters
	if seedWorks {
		g.seed = &groups[0].Seed
	}
	if !lists {
		g.unlisted = session
	}
	if voters <= smallestHazelcastGroup && voters > 0 {
		for _, group := range groups {
			g.implied[group.Name] = group.ID
		}
	}
}

// errNotAsked is the answer of a group that cannot be read.
var errNotAsked = errors.New("the group was not read")

// ask reads the groups, all at once.
func (g *hazelcastGroups) ask(ctx context.Context, session *hzclient.Session) map[string]error {
	g.mu.Lock()
	ids, seed := map[string]int64{}, g.seed
	maps.Copy(ids, g.hosted)
	maps.Copy(ids, g.implied)
	g.mu.Unlock()

	names := slices.Sorted(maps.Keys(ids))
	errs := slices.Repeat([]error{errNotAsked}, len(names))
	var asking sync.WaitGroup
	group := func(name string) hzclient.Group { return hzclient.Group{Name: name, Seed: *seed, ID: ids[name]} }
	for i, name := range names {
		if seed != nil && i < mostGroupsAsked {
			asking.Go(func() { errs[i] = session.ReadGroup(ctx, group(name)) })
		}
	}
	asking.Wait()

	answers, answered := map[string]error{}, map[hzclient.Group]bool{}
	for i, name := range names {
		if answers[name] = errs[i]; errors.Is(errs[i], errNotAsked) {
			continue
		}
		if answered[group(name)] = errs[i] == nil || g.answered[group(name)]; !answered[group(name)] {
			answers[name] = errNotAsked
		}
	}
	g.answered = answered
	return answers
}

// state puts the answers on a sheet. A group that gave none is judged by its members'
// roles while they all answer each other, and is otherwise unknown.
func (g *hazelcastGroups) state(answers map[string]error, membersAnswer bool, sheet *sheet) {
	for name, err := range answers {
		switch raft := sheet.group(name); {
		case err == nil:
			raft.word(facts.GroupServing, facts.Served)
		case timedOut(err):
			raft.word(facts.GroupServing, facts.Hangs)
		case !membersAnswer:
			raft.word(facts.GroupServing, facts.Unknown)
		}
		if err != nil && !errors.Is(err, errNotAsked) {
			sheet.wantSurvey() // it may have been reset
		}
	}
}
