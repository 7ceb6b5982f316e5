package timeline

import (
	"cmp"
	"slices"

	"github.com/ganglion/ganglion/internal/health"
)

const (
	mostIncidents = 300
	mostNames     = 8
	// together is how close in time hosts must fail to make one incident.
	together = 60
)

// ending says how much is known of an episode's end.
type ending uint8

const (
	exact   ending = iota
	unseen         // it passed out of sight
	ongoing        // it still lasts
)

// episode is an incident whose verdict is still in the log's form.
type episode struct {
	health.Subject // of the first to whom it happened
	state          health.State
	start, end     int64
	ending         ending
	value          []byte
	before         []byte // for an election, the verdict under the last leader
	name           string // of the group or host
	count          int
	names          []string // groups or hosts
}

func compareEpisodes(a, b *episode) int {
	return cmp.Or(cmp.Compare(a.start, b.start), cmp.Compare(kindOrder(a.Kind), kindOrder(b.Kind)),
		cmp.Compare(a.Cluster, b.Cluster), cmp.Compare(a.Instance, b.Instance), cmp.Compare(a.end, b.end), cmp.Compare(a.Group, b.Group))
}

// kindOrder puts causes before their effects.
func kindOrder(kind health.Kind) int {
	return slices.Index([]health.Kind{health.KindGap, health.KindHost, health.KindReboot, health.KindNodes,
		health.KindBackups, health.KindPartitions, health.KindElection, health.KindRaft}, kind)
}

// episodes gathers episodes, and makes one of those that are alike.
type episodes struct {
	latest[*episode]
	recent map[likeness]*episode
}

type likeness struct {
	kind              health.Kind
	cluster, instance string
	state             health.State
	ending            ending
	start, end        int64
}

func (all *episodes) file(e episode) {
	like := likeness{e.Kind, e.Cluster, e.Instance, e.state, e.ending, e.start, e.end}
	if e.Kind == health.KindHost || e.Kind == health.KindReboot {
		like.start, like.end = e.start/together, e.end/together
	}
	first := all.recent[like]
	if first == nil {
		if len(all.recent) >= 4*mostIncidents {
			clear(all.recent)
		}
		first = new(e)
		all.recent[like] = first
		all.add(first)
	} else if e.Group < first.Group { // so that the answer does not depend on the order of the log
		first.Subject, first.value, first.before = e.Subject, e.value, e.before
	}
	first.start, first.end = min(first.start, e.start), max(first.end, e.end)
	first.count++
	if i, _ := slices.BinarySearch(first.names, e.name); e.name != "" && i < mostNames {
		first.names = slices.Insert(first.names, i, e.name)[:min(len(first.names)+1, mostNames)]
	}
}
