package health

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/ganglion/ganglion/internal/model"
)

const (
	// A host flaps while it has gone down or come up flapChanges times in flapWindow seconds.
	flapChanges = 4
	flapWindow  = 15 * 60
	// returnGrace is the time that hosts get to reappear in a gmond that restarted.
	returnGrace = 80

	notPolled = "its data source does not answer"
)

// roll is the hosts expected in a cluster.
type roll struct {
	hosts   []*node // by name
	dmax    uint32  // the gmond's host_dmax
	verdict Nodes
}

type node struct {
	Host
	known   Presence // the last state that was not Unseen
	heard   int64
	missing spell
	changes []int64
	retired bool
}

func (r *roll) find(name string) (int, bool) {
	return slices.BinarySearchFunc(r.hosts, name, func(n *node, name string) int { return cmp.Compare(n.Name, name) })
}

// call takes the roll from a poll that succeeded.
func (r *roll) call(snapshot *model.Cluster, now int64) {
	expected := r.hosts
	r.hosts = make([]*node, 0, len(snapshot.Hosts))
	for _, host := range snapshot.Hosts {
		for ; len(expected) > 0 && expected[0].Name < host.Name; expected = expected[1:] {
			r.miss(expected[0], now)
		}
		var n *node
		if len(expected) > 0 && expected[0].Name == host.Name {
			n, expected = expected[0], expected[1:]
		} else {
			n = &node{Host: Host{Name: host.Name}}
		}
		n.heard, n.missing, n.retired = host.Heard, spell{}, n.retired && !host.Up
		if host.Up {
			n.become(Up, now)
		} else {
			n.become(Down, now)
		}
		r.hosts, r.dmax = append(r.hosts, n), host.DMax
	}
	for _, n := range expected {
		r.miss(n, now)
	}
	r.judge(snapshot.Name, now)
}

// miss keeps a host that the gmond no longer lists, until its host_dmax passes.
func (r *roll) miss(n *node, now int64) {
	n.heard = cmp.Or(n.heard, now)
	if n.retired || model.Expired(now-n.heard, cmp.Or(r.dmax, forgetAfter)) {
		return
	}
	if n.missing.held(true, returnGrace, now) || n.known == Down {
		n.become(Down, now)
	} else {
		n.become(Unseen, now)
	}
	r.hosts = append(r.hosts, n)
}

func (n *node) become(state Presence, now int64) {
	if state != n.State {
		n.State, n.Since = state, now
		if state == Down {
			n.Since = n.heard
		}
	}
	if state != Unseen && state != n.known {
		if n.known != "" {
			n.changes = append(n.changes[max(0, len(n.changes)-flapChanges+1):], now)
		}
		n.known = state
	}
	n.Flapping = len(n.changes) == flapChanges && now-n.changes[0] <= flapWindow
}

func (r *roll) judge(cluster string, now int64) {
	r.publish(cluster)
	var up int64
	var down, unseen, flapping []string
	for _, host := range r.verdict.Hosts {
		switch host.State {
		case Up:
			up++
		case Down:
			down = append(down, host.Name)
		default:
			unseen = append(unseen, host.Name)
		}
		if host.Flapping {
			flapping = append(flapping, host.Name)
		}
	}
	r.verdict.Up, r.verdict.Down, r.verdict.Flapping = &up, new(int64(len(down))), new(int64(len(flapping)))
	reason := sentence(are(down, "silent"), are(flapping, "flapping"), are(unseen, "no longer listed"))
	switch {
	case up == 0:
		r.verdict.become(Unknown, sentence("its gmond answers but hears no host", reason), now)
	case len(down)+len(flapping) > 0:
		r.verdict.become(Degraded, reason, now)
	case len(unseen) > 0:
		r.verdict.become(Unknown, reason, now)
	default:
		r.verdict.become(OK, "", now)
	}
}

// blind records that the cluster cannot be seen. The snapshot is its last, or nil.
func (r *roll) blind(cluster string, snapshot *model.Cluster, now int64) {
	for _, n := range r.hosts {
		n.missing = spell{}
		n.become(Unseen, now)
	}
	r.publish(cluster)
	r.verdict.Up, r.verdict.Down, r.verdict.Flapping = nil, nil, nil
	reason := notPolled
	if snapshot == nil {
		reason = "it has not been polled since gmetad started"
	}
	r.verdict.become(Unknown, reason, now)
}

// publish lists the hosts in the verdict, in the same slice as before if nothing changed.
func (r *roll) publish(cluster string) {
	r.verdict.Cluster = cluster
	hosts := make([]Host, 0, len(r.hosts))
	for _, n := range r.hosts {
		if !n.retired {
			hosts = append(hosts, n.Host)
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
	add := func(nodes Nodes, state State, reason string) {
		if _, taken := j.outside[nodes.Cluster]; taken || j.clusters[nodes.Cluster] != nil {
			return
		}
		nodes.Verdict = earlier[nodes.Cluster]
		nodes.become(state, reason, now)
		j.outside[nodes.Cluster] = nodes.Verdict
		report.Nodes = append(report.Nodes, nodes)
	}
	for _, child := range grid.Grids {
		up, down := int64(child.Summary.Up), int64(child.Summary.Down)
		counted := Nodes{Cluster: child.Name, Up: &up, Down: &down}
		switch {
		case !current(child.Origin, now):
			add(Nodes{Cluster: child.Name}, Unknown, notPolled)
		case up == 0:
			add(counted, Unknown, "its gmetad answers but hears no host")
		case down > 0:
			add(counted, Degraded, fmt.Sprintf("%d of %d hosts silent", down, up+down))
		default:
			add(counted, OK, "")
		}
	}
	for _, source := range grid.Sources {
		neverHeard := source.Since != 0 && source.Polled == 0
		if neverHeard && !slices.ContainsFunc(j.order, func(c *cluster) bool { return c.source == source.Label }) {
			add(Nodes{Cluster: source.Label}, Unknown, "this data source has never answered")
		}
	}
	if len(j.outside) > 0 {
		slices.SortFunc(report.Nodes, func(a, b Nodes) int { return cmp.Compare(a.Cluster, b.Cluster) })
	}
}
