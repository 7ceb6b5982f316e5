package timeline

import (
	"cmp"
	"slices"

	"github.com/ganglion/ganglion/internal/health"
)

const (
	mostIncidents = 300
	mostNames     = 8 // that an incident lists
	// mostMerged is how many names an episode keeps, for a host list.
	mostMerged = 4096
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
	value          []byte // the verdict that lasted longest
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
		health.KindBackups, health.KindPartitions, health.KindElection, health.KindRaft, health.KindDataLoss}, kind)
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
	causes            uint32
	ending            ending
	start, end        int64
}

func (all *episodes) file(e episode) {
	like := likeness{e.Kind, e.Cluster, e.Instance, e.state, 0, e.ending, e.start, e.end}
	switch e.Kind {
	case health.KindHost, health.KindReboot:
		like = all.nearest(like)
	case health.KindRaft:
		like.causes = digestOf(e.value).causes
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
	if e.name != "" && len(first.names) < mostMerged {
		i, _ := slices.BinarySearch(first.names, e.name)
		first.names = slices.Insert(first.names, i, e.name)
	}
}

// nearest rounds the times of what befell a host. It takes a neighbouring
// round time if others are filed there, so that no boundary parts a rack.
func (all *episodes) nearest(exact likeness) likeness {
	own := exact
	own.start, own.end = exact.start/health.Together, exact.end/health.Together
	for _, start := range []int64{0, -1, 1} {
		for _, end := range []int64{0, -1, 1} {
			like := own
			like.start, like.end = own.start+start, own.end+end
			if e := all.recent[like]; e != nil && exact.start <= e.start+health.Together && exact.start >= e.start-health.Together && max(exact.end-e.end, e.end-exact.end) <= health.Together {
				return like
			}
		}
	}
	return own
}
