package health

import (
	"cmp"
	"slices"

	"github.com/ganglion/ganglion/internal/health/state"
	"github.com/ganglion/ganglion/internal/model"
)

const (
	// A host flaps while it has gone down or come up flapChanges times in flapWindow seconds.
	flapChanges = 4
	flapWindow  = 15 * 60
	// returnGrace is the time that hosts get to reappear in a gmond that restarted.
	returnGrace = 80
)

// hostRoster is the hosts expected in a cluster.
type hostRoster struct {
	hosts   []*expectedHost // by name
	dmax    uint32          // the gmond's host_dmax
	verdict Nodes
	// incomplete means that the snapshots list only some hosts.
	incomplete bool
	amendment  *amendment // nil when it must be worked out again
}

type expectedHost struct {
	Host
	known   Presence // the last state that was not Unseen
	heard   int64
	missing timer
	// transient hosts come and go, and are expected only while they are listed.
	transient bool
	changes   []int64
	// retiredAt is when it was retired, or 0. That is in effect unless it is still heard.
	retiredAt int64
	retired   bool
}

func (r *hostRoster) retire(name string, now int64) bool {
	at, listed := slices.BinarySearchFunc(r.hosts, name, func(h *expectedHost, name string) int { return cmp.Compare(h.Name, name) })
	if listed {
		r.hosts[at].retiredAt, r.hosts[at].retired = now, true
	}
	return listed
}

// update takes in a poll that succeeded.
func (r *hostRoster) update(snapshot *model.Cluster, unwatched []string, now int64) {
	expected := r.hosts
	r.hosts = make([]*expectedHost, 0, len(snapshot.Hosts))
	for _, host := range snapshot.Hosts {
		for ; len(expected) > 0 && expected[0].Name < host.Name; expected = expected[1:] {
			r.miss(expected[0], now)
		}
		var h *expectedHost
		if len(expected) > 0 && expected[0].Name == host.Name {
			h, expected = expected[0], expected[1:]
		} else {
			h = &expectedHost{Host: Host{Name: host.Name}}
		}
		h.hear(snapshot, host, now)
		r.hosts, r.dmax = append(r.hosts, h), host.DMax
	}
	for _, h := range expected {
		r.miss(h, now)
	}
	r.judge(snapshot.Name, unwatched, now)
}

func (h *expectedHost) hear(cluster *model.Cluster, host *model.Host, now int64) {
	h.heard, h.missing, h.transient, h.Stopped = host.Heard, timer{}, host.Transient, host.Stopped && !host.Up
	if h.retiredAt != 0 {
		h.retired = !host.Up || host.Heard <= h.retiredAt+jitter
		if !h.retired && (h.known != Up || host.Heard > h.retiredAt+retireWindow) {
			h.retiredAt = 0 // it has come back, or was never stopped
		}
	}
	condition, since := state.Of(cluster, host)
	if !condition.Live() {
		h.become(Down, now)
		return
	}
	wasStale := h.Stale
	h.become(Up, now)
	if h.Stale = condition == state.Stale; h.Stale && !wasStale {
		h.Since = since
	} else if wasStale && !h.Stale {
		h.Since = now
	}
}

// miss keeps a host that the gmond no longer lists, until its host_dmax passes.
func (r *hostRoster) miss(h *expectedHost, now int64) {
	h.heard = cmp.Or(h.heard, now)
	if h.retiredAt != 0 || h.transient || model.Expired(now-h.heard, cmp.Or(r.dmax, forgetAfter)) {
		return
	}
	if !r.incomplete && h.missing.held(true, returnGrace, now) || h.known == Down {
		h.become(Down, now)
	} else {
		h.become(Unseen, now)
	}
	r.hosts = append(r.hosts, h)
}

func (h *expectedHost) become(presence Presence, now int64) {
	if presence != h.State {
		h.State, h.Since, h.Stale = presence, now, false
		if presence == Down {
			h.Since = h.heard
		}
	}
	if presence != Unseen && presence != h.known {
		if h.known != "" {
			h.changes = append(h.changes[max(0, len(h.changes)-flapChanges+1):], now)
		}
		h.known = presence
	}
	h.Flapping = len(h.changes) == flapChanges && now-h.changes[0] <= flapWindow
}

func (r *hostRoster) judge(cluster string, unwatched []string, now int64) {
	r.publish(cluster)
	var up int64
	var down, stopped, unseen, flapping, stale []string
	for _, host := range r.verdict.Hosts {
		switch host.State {
		case Up:
			up++
		case Down:
			if host.Stopped {
				stopped = append(stopped, host.Name)
			} else {
				down = append(down, host.Name)
			}
		default:
			unseen = append(unseen, host.Name)
		}
		if host.Flapping {
			flapping = append(flapping, host.Name)
		}
		if host.Stale {
			stale = append(stale, host.Name)
		}
	}
	r.verdict.Up, r.verdict.Down, r.verdict.Flapping = &up, new(int64(len(down)+len(stopped))), new(int64(len(flapping)))
	why := naming(HostsSilent, down, "").and(naming(HostsStopped, stopped, ""), naming(HostsStale, stale, ""), naming(HostsFlapping, flapping, ""),
		naming(HostsUnlisted, unseen, ""), naming(HostsUnwatched, unwatched, ""))
	switch {
	case up == 0:
		r.verdict.become(Unknown, causes{{Kind: NoHostHeard, Detail: "gmond"}}.and(why), now)
	case len(down)+len(stopped)+len(flapping)+len(stale) > 0:
		r.verdict.become(Degraded, why, now)
	case len(unseen)+len(unwatched) > 0:
		r.verdict.become(Unknown, why, now)
	default:
		r.verdict.become(OK, nil, now)
	}
}

// blind records that the cluster cannot be seen.
func (r *hostRoster) blind(cluster string, why CauseKind, now int64) {
	for _, h := range r.hosts {
		h.missing = timer{}
		h.become(Unseen, now)
	}
	r.publish(cluster)
	r.verdict.Up, r.verdict.Down, r.verdict.Flapping = nil, nil, nil
	r.verdict.become(Unknown, because(why), now)
}

// publish lists the hosts in the verdict, in the same slice as before if nothing changed.
func (r *hostRoster) publish(cluster string) {
	r.verdict.Cluster, r.amendment = cluster, nil
	hosts := make([]Host, 0, len(r.hosts))
	for _, h := range r.hosts {
		if !h.retired {
			hosts = append(hosts, h.Host)
		}
	}
	if !slices.Equal(hosts, r.verdict.Hosts) {
		r.verdict.Hosts = hosts
	}
}

// addOutside adds verdicts on what has no hosts of its own here: child grids,
// and sources that have never answered.
func (j *Judge) addOutside(report *Report, grid *model.Grid, now int64) {
	earlier := j.outside
	j.outside = map[string]Verdict{}
	add := func(nodes Nodes, state State, why causes) {
		if _, taken := j.outside[nodes.Cluster]; taken || j.clusters[nodes.Cluster] != nil {
			return
		}
		nodes.Verdict = earlier[nodes.Cluster]
		nodes.become(state, why, now)
		j.outside[nodes.Cluster] = nodes.Verdict
		report.Nodes = append(report.Nodes, nodes)
	}
	for _, child := range grid.Grids {
		up, down := int64(child.Summary.Up), int64(child.Summary.Down)
		counted := Nodes{Cluster: child.Name, Up: &up, Down: &down}
		switch {
		case !current(child.Origin, now):
			add(Nodes{Cluster: child.Name}, Unknown, because(SourceDown))
		case up == 0:
			add(counted, Unknown, causes{{Kind: NoHostHeard, Detail: "gmetad"}})
		case down > 0:
			add(counted, Degraded, counting(HostsSilent, down, up+down))
		default:
			add(counted, OK, nil)
		}
	}
	for _, source := range grid.Sources {
		neverHeard := source.Since != 0 && source.Polled == 0
		if neverHeard && !slices.ContainsFunc(j.order, func(c *cluster) bool { return c.source == source.Label }) {
			add(Nodes{Cluster: source.Label}, Unknown, because(NeverPolled))
		}
	}
	if len(j.outside) > 0 {
		slices.SortFunc(report.Nodes, func(a, b Nodes) int { return cmp.Compare(a.Cluster, b.Cluster) })
	}
}
