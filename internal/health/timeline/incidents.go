package timeline

import (
	"cmp"
	"context"

	"github.com/ganglion/ganglion/internal/health"
	"github.com/ganglion/ganglion/internal/health/timeline/statelog"
)

const (
	// briefGap is a restart, which the lanes show but nobody needs telling of.
	briefGap = 30
	// briefStep is a lesser trouble that is only a step into or out of another, as members notice a fault one by one.
	briefStep = 3
)

// Incidents tells in sentences what went wrong in a range. Each has its true
// start and end, even if those lie outside.
func (t *Tracker) Incidents(ctx context.Context, r health.Range) (health.Incidents, error) {
	answer := health.Incidents{Incidents: []health.Incident{}}
	if r = t.recorded(r); r.From == r.To {
		return answer, nil
	}
	scope, err := t.scope(ctx, r)
	if err != nil {
		return answer, err
	}
	all := &episodes{latest: latest[*episode]{limit: mostIncidents, compare: compareEpisodes}, recent: map[likeness]*episode{}}
	hosts := hostScan{episodeScan: newEpisodeScan(all, r), hasHosts: map[string]bool{}}
	if err := hosts.run(ctx, t.hosts.Log, t.hostQuery(r, ""), &hosts); err != nil {
		return answer, err
	}
	verdicts := verdictScan{episodeScan: newEpisodeScan(all, r), hasHosts: hosts.hasHosts, lastLed: map[string][]byte{}}
	if err := verdicts.run(ctx, t.verdicts.Log, verdictQuery(r, scope), &verdicts); err != nil {
		return answer, err
	}
	for _, e := range all.trim() {
		answer.Incidents = append(answer.Incidents, e.incident())
	}
	answer.Omitted = all.omitted
	return answer, nil
}

// episodeScan follows the episodes in one log from their start to their end.
type episodeScan struct {
	*episodes
	health.Range
	open     map[topic]*openEpisode
	gapStart int64
	finished func() // ends the scan; set once it is past the range
}

// topic is what can have one episode at a time.
type topic struct {
	key    string
	aspect aspect
}

type aspect uint8

const (
	ofTrouble aspect = iota
	ofBackups
	ofSight
)

// openEpisode is an episode whose end has not been reached.
type openEpisode struct {
	episode
	adjoins bool  // another came just before or after it
	hidden  int64 // since when its subject is out of sight, or 0
	// The latest verdict and when it came, and how long the episode's own lasted.
	latest         []byte
	since, longest int64
}

// change notes that the latest verdict ends, and which follows.
func (e *openEpisode) change(time int64, next []byte) {
	if time-e.since > e.longest {
		e.value, e.longest = e.latest, time-e.since
	}
	e.latest, e.since = next, time
}

func newEpisodeScan(all *episodes, r health.Range) episodeScan {
	return episodeScan{episodes: all, Range: r, open: map[topic]*openEpisode{}}
}

func (t *episodeScan) Gap(start, _ int64) { t.gapStart = start }

// run scans the range, and then reads on for as long as episodes from it last.
func (t *episodeScan) run(ctx context.Context, log *statelog.Log, query statelog.Query, visitor statelog.Visitor) error {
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

// follow ends the topic's episode unless the change continues it, and opens
// the next. A start of 0 means that there is none.
func (t *episodeScan) follow(s topic, c statelog.Change, start int64, how ending, next func() episode) {
	adjoins := false
	if e, ok := t.open[s]; ok {
		switch {
		case e.start == start:
			e.hidden = 0
			e.change(c.Time, c.New)
			return
		case c.Unseen:
			t.close(s, t.gapStart, unseen)
		default:
			e.adjoins, adjoins = e.adjoins || start != 0, true
			t.close(s, c.Time, how)
		}
	}
	if start != 0 && start < t.To && t.finished == nil {
		e := next()
		e.start = start
		t.open[s] = &openEpisode{episode: e, latest: e.value, since: c.Time, adjoins: adjoins}
	}
}

// hide notes that a topic's subject has passed out of sight. Its episode goes on if it is found unchanged.
func (t *episodeScan) hide(s topic, c statelog.Change) {
	if e := t.open[s]; e != nil && e.hidden == 0 {
		if e.hidden = c.Time; c.Unseen {
			e.hidden = t.gapStart
		}
	}
}

func (t *episodeScan) close(s topic, end int64, how ending) {
	e := t.open[s]
	delete(t.open, s)
	if e.hidden != 0 {
		end, how = e.hidden, unseen
	}
	e.change(end, nil)
	e.end, e.ending = max(e.start, end), how
	if step := e.adjoins && e.state == health.Degraded && e.end-e.start < briefStep; !step || e.Kind == health.KindHost {
		t.file(e.episode)
	}
	if len(t.open) == 0 && t.finished != nil {
		t.finished()
	}
}

type hostScan struct {
	episodeScan
	hasHosts map[string]bool // by cluster
}

func (h *hostScan) Change(c statelog.Change) {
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
	h.follow(topic{key: c.Key}, c, start, how, func() episode { return about(health.KindHost, health.Degraded) })
	if at := after.rebootSince(before); at >= h.From && at < h.To && h.finished == nil {
		e := about(health.KindReboot, health.OK)
		e.start, e.end = at, at
		h.file(e)
	}
}

type verdictScan struct {
	episodeScan
	hasHosts map[string]bool
	lastLed  map[string][]byte // the last verdict that had a leader
}

func (v *verdictScan) Gap(start, end int64) {
	v.gapStart = start
	if end-start > briefGap && v.finished == nil {
		v.file(episode{Subject: health.Subject{Kind: health.KindGap}, state: health.Unknown, start: start, end: end})
	}
}

func (v *verdictScan) Change(c statelog.Change) {
	subject, after := subjectOf(c.Key), digestOf(c.New)
	about := func(kind health.Kind) episode {
		e := episode{Subject: subject, state: after.state, value: c.New, name: subject.Group}
		e.Kind = cmp.Or(kind, e.Kind)
		return e
	}
	verdict, exposure, blindness := topic{c.Key, ofTrouble}, topic{c.Key, ofBackups}, topic{c.Key, ofSight}
	if after.state == health.Unknown && len(c.New) > 0 {
		v.hide(verdict, c)
		v.hide(exposure, c)
		v.follow(blindness, c, after.began, exact, func() episode { return about("") })
		return
	}
	v.follow(blindness, c, 0, exact, nil)
	start, how := after.began, exact
	coveredByHosts := subject.Kind == health.KindNodes && after.state == health.Degraded && v.hasHosts[subject.Cluster]
	if after.state == health.OK || coveredByHosts || (after.exposed != 0 && onlyExposed(c)) {
		start = 0
	}
	if len(c.New) == 0 && subject.Kind != health.KindDataLoss {
		how = unseen
	}
	// Two states in one second begin at the same time.
	if e, ok := v.open[verdict]; ok && e.state != after.state {
		v.follow(verdict, c, 0, how, nil)
	}
	v.follow(verdict, c, start, how, func() episode { return about("") })
	if subject.Kind == health.KindPartitions {
		v.follow(exposure, c, after.exposed, how, func() episode { return about(health.KindBackups) })
	}
	if before := v.formerLeader(c, after); before != nil && v.finished == nil {
		e := about(health.KindElection)
		e.state, e.start, e.end, e.before = health.OK, c.Time, c.Time, before
		if c.Unseen {
			e.ending = unseen
		}
		v.file(e)
	}
}

func onlyExposed(c statelog.Change) bool {
	rest, _ := decodeEntry(c.Key, c.New).partCauses()
	return rest == nil
}

// formerLeader returns the verdict before an election, if the change is one.
func (v *verdictScan) formerLeader(c statelog.Change, after digest) []byte {
	if len(c.New) == 0 {
		delete(v.lastLed, c.Key)
	}
	if after.leadership == 0 {
		return nil
	}
	before := v.lastLed[c.Key]
	if before == nil && digestOf(c.Old).state == health.Unavailable { // the range began without a leader
		before = c.Old
	}
	if v.lastLed[c.Key] = c.New; digestOf(before).leadership == after.leadership {
		return nil
	}
	return before
}
