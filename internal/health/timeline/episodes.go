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
	recent      map[likeness]*episode // of verdicts
	recentHosts []*episode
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
	var first *episode
	if e.Kind == health.KindHost || e.Kind == health.KindReboot {
		first = all.withOtherHosts(&e)
	} else {
		first = all.withOtherGroups(&e)
	}
	if first.count == 0 {
		all.add(first)
	}
	first.start, first.end = min(first.start, e.start), max(first.end, e.end)
	first.count++
	if e.name != "" && len(first.names) < mostMerged {
		i, _ := slices.BinarySearch(first.names, e.name)
		first.names = slices.Insert(first.names, i, e.name)
	}
}

// withOtherGroups returns the episode that befell other groups in just the same way, or else its argument.
func (all *episodes) withOtherGroups(e *episode) *episode {
	like := likeness{e.Kind, e.Cluster, e.Instance, e.state, 0, e.ending, e.start, e.end}
	if e.Kind == health.KindRaft {
		like.causes = digestOf(e.value).causes
	}
	first := all.recent[like]
	if first == nil {
		if len(all.recent) >= 4*mostIncidents {
			clear(all.recent)
		}
		all.recent[like] = e
		return e
	}
	if e.Group < first.Group { // so that the answer does not depend on the order of the log
		first.Subject, first.value, first.before = e.Subject, e.value, e.before
	}
	return first
}

// withOtherHosts returns the episode that befell other hosts at about the same time, or else its argument.
func (all *episodes) withOtherHosts(e *episode) *episode {
	for _, other := range slices.Backward(all.recentHosts) {
		if other.Kind == e.Kind && other.Cluster == e.Cluster && other.ending == e.ending &&
			within(other.start, e.start, health.Together) && within(other.end, e.end, returnSlack(e.end-e.start)) {
			if _, repeated := slices.BinarySearch(other.names, e.name); !repeated {
				return other
			}
		}
	}
	all.recentHosts = append(all.recentHosts[max(0, len(all.recentHosts)-mostIncidents):], e)
	return e
}

// returnSlack is how far apart hosts may come back from one outage. They fail at once, but boot at their own pace.
func returnSlack(length int64) int64 { return max(health.Together, length/4) }

func within(a, b, slack int64) bool { return max(a-b, b-a) <= slack }
