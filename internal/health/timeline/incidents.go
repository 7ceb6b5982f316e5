package timeline

import (
	"cmp"
	"context"
	"slices"

	"github.com/ganglion/ganglion/internal/health"
	"github.com/ganglion/ganglion/internal/health/timeline/statelog"
)

const (
	mostIncidents = 300
	mostNames     = 8
	// together is how close in time hosts must fail to make one incident.
	together = 60
	// briefGap is a restart, which the lanes show but nobody needs telling of.
	briefGap = 30
)

// ending says how much is known of an episode's end.
type ending uint8

const (
	exact   ending = iota
	unseen         // it passed out of sight
	cutOff         // it outlasted a range in the past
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
		health.KindPartitions, health.KindElection, health.KindRaft}, kind)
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

func (all *episodes) file(e episode, name string) {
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
	if i, _ := slices.BinarySearch(first.names, name); name != "" && i < mostNames {
		first.names = slices.Insert(first.names, i, name)[:min(len(first.names)+1, mostNames)]
	}
}

// Incidents tells in sentences what went wrong in a range.
func (t *Tracker) Incidents(ctx context.Context, r health.Range) (health.Incidents, error) {
	answer := health.Incidents{Incidents: []health.Incident{}}
	if r = t.recorded(r); r.From == r.To {
		return answer, nil
	}
	atEnd := cutOff
	if _, last := t.verdicts.Extent(); r.To+briefGap >= last {
		atEnd = ongoing
	}
	all := &episodes{latest[*episode]{limit: mostIncidents, compare: compareEpisodes}, map[likeness]*episode{}}
	hosts := hostEpisodes{episodes: all, Range: r, down: map[string]int64{}, hasHosts: map[string]bool{}}
	if err := t.hosts.Scan(ctx, t.hostQuery(r, ""), &hosts); err != nil {
		return answer, err
	}
	for key, since := range hosts.down {
		hosts.close(hostOf(key), since, r.To, atEnd)
	}
	verdicts := verdictEpisodes{episodes: all, hasHosts: hosts.hasHosts, open: map[string][]byte{}, reigns: map[string][]byte{}}
	if err := t.verdicts.Scan(ctx, verdictQuery(r), &verdicts); err != nil {
		return answer, err
	}
	for key := range verdicts.open {
		verdicts.close(key, r.To, atEnd)
	}
	for _, e := range all.trim() {
		answer.Incidents = append(answer.Incidents, e.incident())
	}
	answer.Omitted = all.omitted
	return answer, nil
}

type hostEpisodes struct {
	*episodes
	health.Range
	down     map[string]int64 // since when
	hasHosts map[string]bool  // by cluster
	gapStart int64
}

func (h *hostEpisodes) Gap(start, _ int64) { h.gapStart = start }

func (h *hostEpisodes) Change(c statelog.Change) {
	name, after := hostOf(c.Key), decodeHost(c.New)
	h.hasHosts[name.Cluster] = true
	if since, wasDown := h.down[c.Key]; wasDown && (after.state != health.Down || after.since != since) {
		delete(h.down, c.Key)
		switch {
		case c.Unseen:
			h.close(name, since, h.gapStart, unseen)
		case after.state != health.Up:
			h.close(name, since, c.Time, unseen)
		default:
			h.close(name, since, c.Time, exact)
		}
	}
	if after.state == health.Down {
		h.down[c.Key] = after.since
	}
	eventScan(func(e health.HostEvent) {
		if e.Kind == health.HostRebooted && e.Time >= h.From && e.Time < h.To {
			h.file(episode{Subject: health.Subject{Kind: health.KindReboot, Cluster: e.Cluster}, state: health.OK, start: e.Time, end: e.Time}, e.Host)
		}
	}).Change(c)
}

func (h *hostEpisodes) close(name health.HostName, start, end int64, how ending) {
	if start < h.To {
		h.file(episode{Subject: health.Subject{Kind: health.KindHost, Cluster: name.Cluster},
			state: health.Degraded, start: start, end: max(start, end), ending: how}, name.Host)
	}
}

type verdictEpisodes struct {
	*episodes
	hasHosts map[string]bool
	open     map[string][]byte // the first verdict of each episode under way
	reigns   map[string][]byte // the last verdict that had a leader
	gapStart int64
}

func (v *verdictEpisodes) Gap(start, end int64) {
	v.gapStart = start
	if end-start > briefGap {
		v.file(episode{Subject: health.Subject{Kind: health.KindGap}, state: health.Unknown, start: start, end: end}, "")
	}
}

func (v *verdictEpisodes) Change(c statelog.Change) {
	after := digestOf(c.New)
	if value := v.open[c.Key]; value != nil && (digestOf(value).state != after.state || digestOf(value).began != after.began) {
		if c.Unseen {
			v.close(c.Key, v.gapStart, unseen)
		} else {
			v.close(c.Key, c.Time, exact)
		}
	}
	if len(c.New) == 0 {
		delete(v.reigns, c.Key)
		return
	}
	if after.state != health.OK && v.open[c.Key] == nil {
		v.open[c.Key] = c.New
	}
	if after.reign == 0 {
		return
	}
	before := v.reigns[c.Key]
	if before == nil && digestOf(c.Old).state == health.Unavailable { // the range began without a leader
		before = c.Old
	}
	if v.reigns[c.Key] = c.New; before != nil && digestOf(before).reign != after.reign {
		e := episode{Subject: subjectOf(c.Key), state: health.OK, start: c.Time, end: c.Time, value: c.New, before: before}
		if e.Kind = health.KindElection; c.Unseen {
			e.ending = unseen
		}
		v.file(e, e.Group)
	}
}

func (v *verdictEpisodes) close(key string, end int64, how ending) {
	value, subject := v.open[key], subjectOf(key)
	delete(v.open, key)
	d := digestOf(value)
	if subject.Kind == health.KindNodes && d.state == health.Degraded && v.hasHosts[subject.Cluster] {
		return // told host by host
	}
	v.file(episode{Subject: subject, state: d.state, start: d.began, end: max(d.began, end), ending: how, value: value}, subject.Group)
}
