package timeline

import (
	"cmp"
	"context"

	"github.com/ganglion/ganglion/internal/health"
	"github.com/ganglion/ganglion/internal/health/timeline/statelog"
)

// briefGap is a restart, which the lanes show but nobody needs telling of.
const briefGap = 30

// Incidents tells in sentences what went wrong in a range. Each has its true
// start and end, even if those lie outside.
func (t *Tracker) Incidents(ctx context.Context, r health.Range) (health.Incidents, error) {
	answer := health.Incidents{Incidents: []health.Incident{}}
	if r = t.recorded(r); r.From == r.To {
		return answer, nil
	}
	all := &episodes{latest[*episode]{limit: mostIncidents, compare: compareEpisodes}, map[likeness]*episode{}}
	hosts := hostTeller{teller: newTeller(all, r), hasHosts: map[string]bool{}}
	if err := hosts.tell(ctx, t.hosts.Log, t.hostQuery(r, ""), &hosts); err != nil {
		return answer, err
	}
	verdicts := verdictTeller{teller: newTeller(all, r), hasHosts: hosts.hasHosts, reigns: map[string][]byte{}}
	if err := verdicts.tell(ctx, t.verdicts.Log, verdictQuery(r), &verdicts); err != nil {
		return answer, err
	}
	for _, e := range all.trim() {
		answer.Incidents = append(answer.Incidents, e.incident())
	}
	answer.Omitted = all.omitted
	return answer, nil
}

// teller follows the episodes in one log from their start to their end.
type teller struct {
	*episodes
	health.Range
	open     map[strand]episode
	gapStart int64
	finished func() // ends the scan; set once it is past the range
}

// strand is what can have one episode at a time.
type strand struct {
	key     string
	backups bool
}

func newTeller(all *episodes, r health.Range) teller {
	return teller{episodes: all, Range: r, open: map[strand]episode{}}
}

func (t *teller) Gap(start, _ int64) { t.gapStart = start }

// tell scans the range, and then reads on for as long as episodes from it last.
func (t *teller) tell(ctx context.Context, log *statelog.Log, query statelog.Query, visitor statelog.Visitor) error {
	if err := log.Scan(ctx, query, visitor); err != nil {
		return err
	}
	_, last := log.Extent()
	if len(t.open) > 0 && query.To < last {
		keys := map[string]bool{}
		for s := range t.open {
			keys[s.key] = true
		}
		onward, stop := context.WithCancel(ctx)
		defer stop()
		t.finished = stop
		_ = log.Scan(onward, statelog.Query{From: query.To - 1, To: last, Match: func(key []byte) bool { return keys[string(key)] }}, visitor)
	}
	for s := range t.open {
		t.close(s, last, ongoing)
	}
	return ctx.Err()
}

// follow ends the strand's episode unless the change continues it, and opens
// the next. A start of 0 means that there is none.
func (t *teller) follow(s strand, c statelog.Change, start int64, how ending, next func() episode) {
	if e, ok := t.open[s]; ok {
		switch {
		case e.start == start:
			return
		case c.Unseen:
			t.close(s, t.gapStart, unseen)
		default:
			t.close(s, c.Time, how)
		}
	}
	if start != 0 && start < t.To && t.finished == nil {
		e := next()
		e.start = start
		t.open[s] = e
	}
}

func (t *teller) close(s strand, end int64, how ending) {
	e := t.open[s]
	delete(t.open, s)
	e.end, e.ending = max(e.start, end), how
	t.file(e)
	if len(t.open) == 0 && t.finished != nil {
		t.finished()
	}
}

type hostTeller struct {
	teller
	hasHosts map[string]bool // by cluster
}

func (h *hostTeller) Change(c statelog.Change) {
	name, before, after := hostOf(c.Key), decodeHost(c.Old), decodeHost(c.New)
	if name.Host == "" {
		h.hasHosts[name.Cluster] = true
		return
	}
	about := func(kind health.Kind, state health.State) episode {
		return episode{Subject: health.Subject{Kind: kind, Cluster: name.Cluster}, state: state, name: name.Host}
	}
	start, how := int64(0), unseen
	switch after.state {
	case health.Down:
		start = after.since
	case health.Up:
		how = exact
	}
	h.follow(strand{key: c.Key}, c, start, how, func() episode { return about(health.KindHost, health.Degraded) })
	if at := after.rebootSince(before); at >= h.From && at < h.To && h.finished == nil {
		e := about(health.KindReboot, health.OK)
		e.start, e.end = at, at
		h.file(e)
	}
}

type verdictTeller struct {
	teller
	hasHosts map[string]bool
	reigns   map[string][]byte // the last verdict that had a leader
}

func (v *verdictTeller) Gap(start, end int64) {
	v.gapStart = start
	if end-start > briefGap && v.finished == nil {
		v.file(episode{Subject: health.Subject{Kind: health.KindGap}, state: health.Unknown, start: start, end: end})
	}
}

func (v *verdictTeller) Change(c statelog.Change) {
	subject, after := subjectOf(c.Key), digestOf(c.New)
	about := func(kind health.Kind) episode {
		e := episode{Subject: subject, state: after.state, value: c.New, name: subject.Group}
		e.Kind = cmp.Or(kind, e.Kind)
		return e
	}
	start, how := after.began, exact
	toldByHost := subject.Kind == health.KindNodes && after.state == health.Degraded && v.hasHosts[subject.Cluster]
	if after.state == health.OK || toldByHost || (after.exposed != 0 && onlyExposed(c)) {
		start = 0
	}
	if after.state == health.Unknown && digestOf(c.Old).state != health.Unknown {
		how = unseen
	}
	// Two states in one second begin at the same time.
	if e, ok := v.open[strand{key: c.Key}]; ok && e.state != after.state {
		v.follow(strand{key: c.Key}, c, 0, how, nil)
	}
	v.follow(strand{key: c.Key}, c, start, how, func() episode { return about("") })
	if subject.Kind == health.KindPartitions {
		v.follow(strand{c.Key, true}, c, after.exposed, how, func() episode { return about(health.KindBackups) })
	}
	if before := v.formerReign(c, after); before != nil && v.finished == nil {
		e := about(health.KindElection)
		e.state, e.start, e.end, e.before = health.OK, c.Time, c.Time, before
		if c.Unseen {
			e.ending = unseen
		}
		v.file(e)
	}
}

func onlyExposed(c statelog.Change) bool {
	rest, _ := decodeEntry(c.Key, c.New).splitReason()
	return rest == ""
}

// formerReign returns the verdict before an election, if the change is one.
func (v *verdictTeller) formerReign(c statelog.Change, after digest) []byte {
	if len(c.New) == 0 {
		delete(v.reigns, c.Key)
	}
	if after.reign == 0 {
		return nil
	}
	before := v.reigns[c.Key]
	if before == nil && digestOf(c.Old).state == health.Unavailable { // the range began without a leader
		before = c.Old
	}
	if v.reigns[c.Key] = c.New; digestOf(before).reign == after.reign {
		return nil
	}
	return before
}
