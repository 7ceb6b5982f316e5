package grid

import (
	"context"
	"encoding/json"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/ganglion/ganglion/internal/collect/grid/hzclient"
	"github.com/ganglion/ganglion/internal/model/facts"
)

const cpPath = "/hazelcast/rest/cp-subsystem/"

// hazelcastRESTGroups follows CP groups through REST, which tells who is in each but
// not who leads. The lists come from the METADATA group and hang when that has
// no leader, so the last ones are kept.
type hazelcastRESTGroups struct {
	groups    map[string][]string // members' UUIDs, by group; nil until first listed
	ids       map[string]int64
	pending   []string // groups still to be read in this round
	refreshed time.Time
	hangs     int // polls in a row
	offUntil  time.Time
}

type hazelcastID struct{ UUID string }

// read asks for the UUIDs of the live members too, unless it is given them.
func (cp *hazelcastRESTGroups) read(ctx context.Context, e *endpoint, live map[string]bool, sheet *sheet) (err error) {
	sheet.groupsUnknown = true
	if time.Now().Before(cp.offUntil) {
		return nil
	}
	var self hazelcastID
	switch err := e.getJSON(ctx, cpPath+"members/local", &self); {
	case status(err) == http.StatusNotFound: // not a CP member
		sheet.groupsUnknown = false
		return nil
	case timedOut(err):
		return err
	case err != nil: // the CP Subsystem is off, or its paths are
		if cp.groups == nil {
			cp.offUntil = time.Now().Add(hazelcastRetry)
		}
		return nil
	}
	if len(live) == 0 {
		if live, err = hazelcastMembers(ctx, e); err != nil {
			return err
		}
	}
	err = cp.refresh(ctx, e, live)
	sheet.groupsUnknown = cp.groups == nil || len(cp.pending) > 0
	for name, members := range cp.groups {
		if slices.Contains(members, self.UUID) {
			raft := sheet.group(name)
			raft.word(facts.Role, facts.Voter)
			raft.count(facts.Voters, uint64(len(members)))
			raft.count(facts.VotersUp, countWhere(members, func(id string) bool { return live[id] }))
		}
	}
	// With no list to go by, a METADATA group that keeps hanging must not pass unnoticed.
	// One hang is normal during an election.
	if raft := sheet.group(metadataGroup); cp.groups == nil && cp.hangs == 1 {
		raft.word(facts.Role, facts.Unknown)
	} else if cp.groups == nil && cp.hangs > 1 {
		raft.word(facts.Role, facts.Voter)
		raft.word(facts.LeaderName, facts.None)
	}
	return err
}

// refresh reads the groups again if they are old, or are short of a member that may have been replaced.
func (cp *hazelcastRESTGroups) refresh(ctx context.Context, e *endpoint, live map[string]bool) error {
	ctx, cancel := halfOf(ctx)
	defer cancel()
	err := cp.list(ctx, e, live)
	for err == nil && len(cp.pending) > 0 {
		var group struct {
			Status  string
			Members []hazelcastID
		}
		name := cp.pending[0]
		err = e.getJSON(ctx, cpPath+"groups/"+url.PathEscape(name), &group)
		if err != nil && status(err) != http.StatusNotFound {
			break
		}
		delete(cp.groups, name)
		for _, member := range group.Members {
			if group.Status == "ACTIVE" {
				cp.groups[name] = append(cp.groups[name], member.UUID)
			}
		}
		cp.pending, err = cp.pending[1:], nil
	}
	if err == nil {
		cp.hangs = 0
		return nil
	}
	cp.hangs++
	return unreadable("its METADATA group does not answer", err)
}

func (cp *hazelcastRESTGroups) list(ctx context.Context, e *endpoint, live map[string]bool) error {
	age := hazelcastRetry / 4
	for _, members := range cp.groups {
		if len(members) < smallestHazelcastGroup || slices.ContainsFunc(members, func(id string) bool { return !live[id] }) {
			age = surveyGap
		}
	}
	if len(cp.pending) > 0 || time.Since(cp.refreshed) < age {
		return nil
	}
	listed, err := listHazelcastGroups(ctx, e)
	if err != nil {
		return err
	}
	if cp.groups == nil {
		cp.groups = map[string][]string{}
	}
	cp.ids = map[string]int64{}
	for _, group := range listed {
		cp.pending, cp.ids[group.Name] = append(cp.pending, group.Name), group.ID
	}
	maps.DeleteFunc(cp.groups, func(name string, _ []string) bool { return !slices.Contains(cp.pending, name) })
	cp.refreshed = time.Now()
	return nil
}

func listHazelcastGroups(ctx context.Context, e *endpoint) (groups []hzclient.Group, err error) {
	err = e.getJSON(ctx, cpPath+"groups", &groups)
	return groups, err
}

// identify returns the IDs of the named groups.
func (cp *hazelcastRESTGroups) identify(names []string) map[string]int64 {
	ids := map[string]int64{}
	for _, name := range names {
		if id, listed := cp.ids[name]; listed {
			ids[name] = id
		}
	}
	return ids
}

// hazelcastMembers returns the UUIDs of the cluster's members.
func hazelcastMembers(ctx context.Context, e *endpoint) (map[string]bool, error) {
	reply, err := e.getBytes(ctx, "/hazelcast/rest/cluster", nil)
	if err != nil {
		return nil, err
	}
	var cluster struct{ Members []hazelcastID }
	if json.Unmarshal(reply, &cluster) != nil {
		for line := range strings.Lines(string(reply)) { // Member [127.0.0.11]:5701 - UUID this
			if words := strings.Fields(line); len(words) > 3 && words[0] == "Member" {
				cluster.Members = append(cluster.Members, hazelcastID{words[3]})
			}
		}
	}
	live := map[string]bool{}
	for _, member := range cluster.Members {
		live[member.UUID] = true
	}
	if len(live) == 0 {
		return nil, unexpected("Hazelcast's member list")
	}
	return live, nil
}
