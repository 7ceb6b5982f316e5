package health

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/ganglion/ganglion/internal/hostlist"
)

const (
	// Together is how close in time hosts must fail to have one cause.
	Together = 60
	// SoleGroup is the name of the group in a system that has only one.
	SoleGroup = "main"
)

// Problem is one thing to see to. Hosts that failed together are one, and so are groups in the same condition.
type Problem struct {
	Kind     Kind     `json:"kind"`
	Cluster  string   `json:"cluster"`
	Instance string   `json:"instance,omitempty"`
	Groups   []string `json:"groups,omitempty"`
	Title    string   `json:"title"`
	Verdict
	Worst    State    `json:"worst"` // of it and its consequences
	Hosts    []string `json:"hosts,omitempty"`
	HostList string   `json:"host_list,omitempty"`
	// Consequences are the problems that blame nobody but those whom this one does, and the groups of a split store.
	Consequences []Problem `json:"consequences,omitempty"`

	blamed []HostName
	margin int64
}

// Problems lists what is wrong, the worst first, with consequences under their causes.
func (r Report) Problems() []Problem {
	problems := []Problem{}
	for _, nodes := range r.Nodes {
		problems = append(problems, nodes.problems()...)
	}
	file := func(p Problem) {
		if p.State == OK || p.Has(Starting) {
			return
		}
		p.Worst = p.State
		if at := slices.IndexFunc(problems, p.follows); at >= 0 {
			cause := &problems[at]
			cause.Consequences, cause.Worst = append(cause.Consequences, p), graver(cause.Worst, p.State)
		} else {
			problems = append(problems, p)
		}
	}
	for _, store := range r.Partitions {
		members := make([]Member, len(store.Members))
		for i, owner := range store.Members {
			members[i] = owner.Member
		}
		file(Problem{
			Kind: KindPartitions, Cluster: store.Cluster, Instance: store.Instance, Title: store.Cluster + " " + store.Instance,
			Verdict: store.Verdict, blamed: blamed(store.Verdict, members),
		})
	}
	for _, p := range groupProblems(r.Raft) {
		file(p)
	}
	for _, loss := range r.DataLoss {
		file(Problem{Kind: KindDataLoss, Cluster: loss.Cluster, Instance: loss.Instance, Title: loss.Cluster + " " + loss.Instance, Verdict: loss.Verdict})
	}
	slices.SortStableFunc(problems, func(a, b Problem) int { return b.Worst.Gravity() - a.Worst.Gravity() })
	return problems
}

func graver(a, b State) State { return States()[max(a.Gravity(), b.Gravity())] }

// follows reports whether another problem explains this one.
func (p Problem) follows(cause Problem) bool {
	if cause.Kind == KindNodes && cause.State == Unknown && p.State == Unknown {
		return cause.Cluster == p.Cluster
	}
	ownStore := cause.Kind == KindPartitions && cause.Cluster == p.Cluster && cause.Instance == p.Instance
	if ownStore && cause.State == Split && p.Kind == KindRaft {
		return true
	}
	if cause.Kind != KindHost && !ownStore {
		return false
	}
	return len(p.blamed) > 0 && !slices.ContainsFunc(p.blamed, func(host HostName) bool { return !slices.Contains(cause.blamed, host) })
}

func blamed(verdict Verdict, members []Member) (hosts []HostName) {
	culprits := verdict.Culprits()
	for _, member := range members {
		if _, found := slices.BinarySearch(culprits, member.Name); found {
			hosts = append(hosts, HostName{member.Cluster, member.Host})
		}
	}
	return hosts
}

// Outages parts hosts into those whose trouble began together, the latest first.
func Outages(hosts []Host) (outages [][]Host) {
	hosts = slices.SortedStableFunc(slices.Values(hosts), func(a, b Host) int { return cmp.Compare(b.Since, a.Since) })
	for len(hosts) > 0 {
		count := 1
		for count < len(hosts) && hosts[count-1].Since-hosts[count].Since <= Together {
			count++
		}
		outages, hosts = append(outages, hosts[:count:count]), hosts[count:]
	}
	return outages
}

// problems gives one for each outage of hosts, and one for whatever else is wrong with the cluster.
func (n Nodes) problems() (problems []Problem) {
	rest := slices.Clone(n.Causes)
	if n.State == Degraded && len(n.Hosts) > 0 {
		rest = slices.DeleteFunc(rest, func(c Cause) bool { return c.Kind == HostsSilent || c.Kind == HostsStopped || c.Kind == HostsStale })
		for _, outage := range Outages(kept(n.Hosts, func(h Host) bool { return h.State == Down && !h.Stopped })) {
			problems = append(problems, hostsProblem(n.Cluster, HostsSilent, outage))
		}
		for _, outage := range Outages(kept(n.Hosts, func(h Host) bool { return h.State == Down && h.Stopped })) {
			problems = append(problems, hostsProblem(n.Cluster, HostsStopped, outage))
		}
		for _, outage := range Outages(kept(n.Hosts, func(h Host) bool { return h.Stale })) {
			problems = append(problems, hostsProblem(n.Cluster, HostsStale, outage))
		}
	}
	if n.State != OK && (len(rest) > 0 || problems == nil) {
		problems = append(problems, Problem{
			Kind: KindNodes, Cluster: n.Cluster, Title: n.Cluster + " nodes", Verdict: NewVerdict(n.State, n.Since, rest...), Worst: n.State,
		})
	}
	return problems
}

func hostsProblem(cluster string, kind CauseKind, outage []Host) Problem {
	p := Problem{Kind: KindHost, Cluster: cluster, Worst: Degraded}
	for _, host := range outage {
		p.Hosts, p.blamed = append(p.Hosts, host.Name), append(p.blamed, HostName{cluster, host.Name})
	}
	slices.Sort(p.Hosts)
	p.Title, p.HostList = cluster+" "+List(p.Hosts, int64(len(p.Hosts))), hostlist.Fold(p.Hosts)
	p.Verdict = NewVerdict(Degraded, outage[len(outage)-1].Since, naming(kind, p.Hosts, "")...)
	return p
}

// groupProblems merges a system's groups that have the same reason, and puts those with the least margin first.
func groupProblems(groups []Raft) (problems []Problem) {
	place := map[[4]string]int{}
	for _, g := range groups {
		if g.State == OK {
			continue
		}
		key := [4]string{g.Cluster, g.Instance, string(g.State), g.Reason}
		if at, ok := place[key]; ok {
			problems[at].Groups, problems[at].Since = append(problems[at].Groups, g.Group), min(problems[at].Since, g.Since)
			continue
		}
		members := make([]Member, len(g.Members))
		for i, replica := range g.Members {
			members[i] = replica.Member
		}
		place[key] = len(problems)
		problems = append(problems, Problem{
			Kind: KindRaft, Cluster: g.Cluster, Instance: g.Instance, Groups: []string{g.Group},
			Verdict: g.Verdict, blamed: blamed(g.Verdict, members), margin: *cmp.Or(g.CanLose, new(int64)),
		})
	}
	for i, p := range problems {
		problems[i].Title = p.Cluster + " " + GroupsName(p.Instance, p.Groups, int64(len(p.Groups)))
	}
	slices.SortStableFunc(problems, func(a, b Problem) int {
		return cmp.Or(b.State.Gravity()-a.State.Gravity(), cmp.Compare(a.margin, b.margin))
	})
	return problems
}

// GroupsName names some groups of a system, which may be only the first of count.
func GroupsName(instance string, groups []string, count int64) string {
	switch {
	case count == 1 && groups[0] == SoleGroup:
		return instance
	case count == 1:
		return instance + " group " + groups[0]
	}
	return fmt.Sprintf("%s groups %s", instance, List(groups, count))
}
