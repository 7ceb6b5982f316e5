package grid

import (
	"context"
	"net"
	"net/http"
	"slices"
	"strings"

	"github.com/ganglion/ganglion/internal/model/facts"
)

// Serf's member statuses.
const (
	consulAlive  = 1
	consulFailed = 4
)

// consul reads a Consul agent's own view. Autopilot's health report is no use:
// it needs a leader, and is healthy again once a dead server has been dropped.
type consul struct{ *endpoint }

type consulMember struct {
	Name   string
	Addr   string
	Status int
	Tags   struct{ ID, Port, Role string }
}

// is reports whether a server has this Raft ID, which in old protocols is its address.
func (m consulMember) is(id string) bool {
	return m.Tags.Role == "consul" && (id == m.Tags.ID || id == net.JoinHostPort(m.Addr, m.Tags.Port))
}

func consulSystem() system {
	return system{name: "consul", url: "http://127.0.0.1:8500", params: tokenParams(), voter: true, open: openConsul}
}

func openConsul(e *endpoint, _ params) (reader, error) {
	e.authorize = func(request *http.Request) error {
		token, err := e.token.Reveal()
		if token != "" {
			request.Header.Set("X-Consul-Token", token)
		}
		return err
	}
	return consul{e}, nil
}

func (r consul) read(ctx context.Context, sheet *sheet) error {
	var self struct {
		Member consulMember
		Stats  struct{ Raft, Consul map[string]string }
	}
	if err := r.getJSON(ctx, "/v1/agent/self", &self); err != nil {
		return err
	}
	if self.Member.Name == "" {
		return unexpected("Consul's")
	}
	stats := self.Stats.Raft
	if stats == nil { // a client agent
		return nil
	}
	voters, leader := consulVoters(stats["latest_configuration"]), self.Stats.Consul["leader_addr"]
	raft := sheet.group(mainGroup)
	switch {
	case stats["state"] == "Shutdown":
		return down("its Raft has shut down")
	case stats["state"] == "Leader":
		raft.word(facts.Role, facts.Leader)
	case len(voters) > 0 && !slices.ContainsFunc(voters, self.Member.is):
		raft.word(facts.Role, facts.Learner)
	case leader == "":
		raft.word(facts.Role, facts.Candidate)
	default:
		raft.word(facts.Role, facts.Follower)
	}
	raft.word(facts.LeaderName, facts.None)
	raft.word(facts.LeaderName, leader)
	raft.parsed(facts.Term, stats["term"])
	raft.parsed(facts.CommitIndex, stats["commit_index"])
	raft.parsed(facts.AppliedIndex, stats["applied_index"])
	if len(voters) > 0 {
		raft.count(facts.Voters, uint64(len(voters)))
	}
	sheet.lapse = r.readMembers(ctx, sheet, voters, leader)
	return nil
}

func (r consul) readMembers(ctx context.Context, sheet *sheet, voters []string, leader string) error {
	var members []consulMember
	if err := r.getJSON(ctx, "/v1/agent/members", &members); err != nil {
		return err
	}
	if len(members) == 0 { // ACLs filter the list rather than refuse it
		return blind("no member is listed; give the token node:read", nil)
	}
	sheet.count(facts.DeadMembers, tally(members, func(m consulMember) bool { return m.Status == consulFailed }))
	alive := slices.DeleteFunc(members, func(m consulMember) bool { return m.Status != consulAlive })
	sheet.count(facts.Members, uint64(len(alive)))
	raft := sheet.group(mainGroup)
	if len(voters) > 0 {
		raft.count(facts.VotersUp, tally(voters, func(id string) bool {
			return slices.ContainsFunc(alive, func(m consulMember) bool { return m.is(id) })
		}))
	}
	if at := slices.IndexFunc(alive, func(m consulMember) bool { return leader != "" && m.is(leader) }); at >= 0 {
		raft.word(facts.LeaderName, alive[at].Name)
	}
	return nil
}

// consulVoters finds the IDs in "[{Suffrage:Voter ID:a Address:b} ...]".
func consulVoters(configuration string) (ids []string) {
	for _, server := range strings.Split(configuration, "Suffrage:Voter ID:")[1:] {
		id, _, _ := strings.Cut(server, " ")
		ids = append(ids, id)
	}
	return ids
}
