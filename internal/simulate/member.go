package simulate

import (
	"cmp"
	"maps"
	"slices"
	"strconv"
	"time"

	"github.com/ganglion/ganglion/internal/model/facts"
)

// sheet is what an agent knows of its member at one moment.
type sheet map[facts.Name]string

func (s sheet) word(group string, fact facts.Fact, value string) {
	s[facts.Name{Group: group, Fact: fact}] = value
}

func (s sheet) number(group string, fact facts.Fact, value int64) {
	s.word(group, fact, strconv.FormatInt(value, 10))
}

// system is the story of a grid system.
type system struct {
	instance string
	hosts    []*host
	port     string
	// turns are all the moments at which a timed fact changes, in any order.
	turns []int64
	// reach is what one member's agent finds on trying another.
	reach func(from, to int, t int64) facts.Reach
	read  func(s sheet, member int, t int64)
}

// install makes the hosts send the facts and their recent changes, as a module does.
func (sys *system) install(m *metrics, groups ...string) {
	m.defineFacts(sys.instance, groups...)
	slices.Sort(sys.turns)
	for i, h := range sys.hosts {
		h.more = func(r *report, t int64, _ activity) {
			var recorder facts.Recorder
			windowStart := t - int64(facts.Window/time.Second) - 1
			now := sys.sheet(i, t)
			if !slices.ContainsFunc(sys.turns, span{windowStart, t + 1}.has) {
				recorder.Observe(time.Unix(windowStart, 0), nil)
			} else {
				for _, turn := range slices.Concat([]int64{windowStart}, sys.turns, []int64{t}) {
					if turn >= windowStart && turn <= t {
						recorder.Observe(time.Unix(turn, 0), sys.sheet(i, turn))
					}
				}
			}
			now.word("", facts.Changes, recorder.Changes(time.Unix(t, 0))[0])
			for _, name := range slices.SortedFunc(maps.Keys(now), func(a, b facts.Name) int {
				return cmp.Or(cmp.Compare(a.Group, b.Group), cmp.Compare(a.Fact, b.Fact))
			}) {
				r.text(facts.Name{Instance: sys.instance, Group: name.Group, Fact: name.Fact}.String(), now[name])
			}
		}
	}
}

func (sys *system) sheet(member int, t int64) sheet {
	s, peers := sheet{}, map[string]facts.Reach{}
	for i, h := range sys.hosts {
		if i != member {
			peers[h.name+":"+sys.port] = sys.reach(member, i, t)
		}
	}
	s.word("", facts.Address, sys.hosts[member].name+":"+sys.port)
	s.word("", facts.Peers, facts.FormatPeers(peers))
	sys.read(s, member, t)
	return s
}

// raftGroup is the story of one consensus group.
type raftGroup struct {
	name    string
	members []int // hosts, by index
	terms   []term
	writes  int64 // entries a second
}

// term lasts from its start until the next one's.
type term struct {
	start  int64
	leader int // or nobody
	number int64
}

const nobody = -1

// raft reports on a group, if the member is in it. lag is in seconds.
func (sys *system) raft(s sheet, g raftGroup, member int, t int64, lag float64) {
	if !slices.Contains(g.members, member) {
		return
	}
	current := g.terms[0]
	for _, next := range g.terms {
		if next.start <= t {
			current = next
		}
	}
	role, serving, committed := facts.Follower, facts.Served, t%(1000*day)*g.writes
	switch {
	case current.leader == member:
		role, lag = facts.Leader, 0
	case current.leader == nobody || sys.reach(member, current.leader, t) != facts.Answers:
		role, serving, committed = facts.Candidate, facts.Hangs, current.start%(1000*day)*g.writes
	}
	s.word(g.name, facts.Role, role)
	s.word(g.name, facts.GroupServing, serving)
	s.number(g.name, facts.Term, current.number)
	s.number(g.name, facts.CommitIndex, committed-int64(lag*float64(g.writes)))
	s.number(g.name, facts.Voters, int64(len(g.members)))
}
