package grid

import (
	"context"
	"net"
	"net/http"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/ganglion/ganglion/internal/model/facts"
)

// Serf's member statuses.
const (
	consulAlive  = 1
	consulFailed = 4
)

// consulMemberCost spaces out the member list, which has every client agent in it.
// With a thousand members it is read every ten seconds.
const consulMemberCost = 10 * time.Millisecond

// consul reads a Consul agent's own view, and probes with a consistent read.
// Autopilot's health report is no use: it needs a leader, and is healthy again
// once a dead server has been dropped.
type consul struct {
	*endpoint
	isServer  atomic.Bool
	leader    string // as the probe last found
	voters    int    // likewise
	wasListed bool   // in the Raft configuration; if it no longer is, it has left
	members   []consulMember
	membersAt time.Time
}

// consulServer is an entry in the Raft configuration.
type consulServer struct {
	address string
	voter   bool
}

type consulMember struct {
	Name   string
	Addr   string
	Status int
	Tags   struct{ Port, Role string }
}

// is reports whether a member has this Raft address.
func (m consulMember) is(address string) bool {
	return m.Tags.Role == "consul" && address == net.JoinHostPort(m.Addr, m.Tags.Port)
}

func consulSystem() system {
	return system{name: "consul", url: "http://127.0.0.1:8500", params: tokenParams(), voter: true, open: openConsul, discover: discoverConsul}
}

func openConsul(e *endpoint, _ params) (reader, error) {
	e.authorize = func(request *http.Request) error {
		token, err := e.token.Reveal()
		if token != "" {
			request.Header.Set("X-Consul-Token", token)
		}
		return err
	}
	return &consul{endpoint: e}, nil
}

func (r *consul) probe(ctx context.Context, sheet *sheet) error {
	if !r.isServer.Load() { // A site may have thousands of client agents, which would all ask the leader.
		return errNoAnswerHere
	}
	var leader string
	if err := r.getJSON(ctx, "/v1/status/leader", &leader); timedOut(err) {
		return down("no answer") // This needs no other member.
	} else if status(err) == http.StatusInternalServerError {
		return notServing("it cannot name a leader")
	} else if err != nil {
		return err
	}
	var voters []string
	_ = r.getJSON(ctx, "/v1/status/peers", &voters) // It only shows when to read again.
	if leader != r.leader || len(voters) != r.voters {
		r.leader, r.voters = leader, len(voters)
		sheet.wantRead()
	}
	if leader == "" {
		return notServing("it has no leader")
	}
	// The leader answers only after a majority has confirmed it. ACLs filter the reply, and never refuse it.
	err := hedged(ctx, func(ctx context.Context) error {
		_, err := r.getBytes(ctx, "/v1/catalog/node/ganglion-probe?consistent", nil)
		return err
	})
	if status(err) >= http.StatusInternalServerError {
		return notServing("it cannot get an answer from a leader")
	}
	return err
}

// greet connects to a server's RPC port and hangs up. Consul logs a connection that
// stays silent, and one that says the wrong thing, but not this.
func (r *consul) greet(ctx context.Context, peer *endpoint) error {
	conn, err := (&net.Dialer{Timeout: connectLimit - slack}).DialContext(ctx, "tcp", peer.base.Host)
	if err == nil {
		_ = conn.Close()
	}
	return err
}

func (r *consul) read(ctx context.Context, sheet *sheet) error {
	var self struct {
		Member consulMember
		Stats  struct{ Raft, Consul map[string]string }
	}
	if err := r.getJSON(ctx, "/v1/agent/self", &self); status(err) == http.StatusForbidden {
		return unreadable("access denied; give token_file a token with agent:read and node:read", nil)
	} else if err != nil {
		return err
	}
	if self.Member.Name == "" {
		return unexpected("Consul's")
	}
	stats := self.Stats.Raft
	if r.isServer.Store(stats != nil); stats == nil {
		return nil
	}
	var voters []string
	var listed bool
	for _, server := range consulServers(stats["latest_configuration"]) {
		listed = listed || self.Member.is(server.address)
		if sheet.peer(server.address); server.voter {
			voters = append(voters, server.address)
		}
	}
	sheet.self(net.JoinHostPort(self.Member.Addr, self.Member.Tags.Port))
	raft, leader := sheet.group(mainGroup), self.Stats.Consul["leader_addr"]
	switch {
	case stats["state"] == "Shutdown":
		return down("its Raft has shut down")
	case stats["state"] == "Leader":
		raft.word(facts.Role, facts.Leader)
	case len(voters) == 0: // It has neither been bootstrapped nor joined.
		raft.word(facts.Role, facts.Candidate)
		sheet.word(facts.Phase, facts.Starting)
	case !listed && r.wasListed:
		raft.word(facts.Role, facts.None)
	case !slices.ContainsFunc(voters, self.Member.is):
		raft.word(facts.Role, facts.Learner)
	case leader == "":
		raft.word(facts.Role, facts.Candidate)
	default:
		raft.word(facts.Role, facts.Follower)
	}
	r.wasListed = r.wasListed || listed
	raft.word(facts.LeaderName, facts.None)
	raft.word(facts.LeaderName, leader)
	raft.parsed(facts.Term, stats["term"])
	raft.parsed(facts.CommitIndex, stats["commit_index"])
	raft.parsed(facts.AppliedIndex, stats["applied_index"])
	if len(voters) > 0 {
		raft.count(facts.Voters, uint64(len(voters)))
	}
	if sheet.partialErr = r.readMembers(ctx); sheet.partialErr == nil {
		r.stateMembers(sheet, voters, leader)
	}
	return nil
}

func (r *consul) readMembers(ctx context.Context) error {
	if len(r.members) > 100 && time.Since(r.membersAt) < time.Duration(len(r.members))*consulMemberCost {
		return nil
	}
	r.members, r.membersAt = nil, time.Now()
	if err := r.getJSON(ctx, "/v1/agent/members", &r.members); err != nil {
		r.members = nil
		return err
	}
	if len(r.members) == 0 { // ACLs filter the list rather than refuse it
		return unreadable("no member is listed; give the token node:read", nil)
	}
	return nil
}

func (r *consul) stateMembers(sheet *sheet, voters []string, leader string) {
	sheet.count(facts.DeadMembers, countWhere(r.members, func(m consulMember) bool { return m.Status == consulFailed }))
	sheet.count(facts.Members, countWhere(r.members, func(m consulMember) bool { return m.Status == consulAlive }))
	var living uint64
	for _, address := range voters {
		if slices.ContainsFunc(r.members, func(m consulMember) bool { return m.Status == consulAlive && m.is(address) }) {
			living++
			sheet.inTouchWith(address)
		}
	}
	raft := sheet.group(mainGroup)
	if len(voters) > 0 {
		raft.count(facts.VotersUp, living)
	}
	if at := slices.IndexFunc(r.members, func(m consulMember) bool { return m.is(leader) }); at >= 0 {
		raft.word(facts.LeaderName, r.members[at].Name)
	}
}

// consulServers reads "[{Suffrage:Voter ID:a Address:b} ...]".
func consulServers(configuration string) (servers []consulServer) {
	for _, entry := range strings.Split(configuration, "{Suffrage:")[1:] {
		_, address, _ := strings.Cut(entry, " Address:")
		address, _, _ = strings.Cut(address, "}")
		servers = append(servers, consulServer{address, strings.HasPrefix(entry, "Voter ")})
	}
	return servers
}
