package timeline

import (
	"context"
	"maps"
	"slices"

	"github.com/ganglion/ganglion/internal/health"
	"github.com/ganglion/ganglion/internal/health/timeline/statelog"
)

const (
	// pointBudget is shared by all the lanes of an answer, down to fewestPoints each.
	pointBudget  = 12000
	fewestPoints = 50
	// mostOwners is the largest store whose ownership is drawn member by member.
	mostOwners = 48
	mostDown   = 16
)

// recorded narrows a range to the time since history began.
func (t *Tracker) recorded(r health.Range) health.Range {
	first, last := t.verdicts.Extent()
	r.From, r.To = max(r.From, first), min(r.To, last)
	r.To = max(r.From, r.To)
	return r
}

// scope finds what concerns a range's cluster, by where the members are now and were at the range's ends.
func (t *Tracker) scope(ctx context.Context, r health.Range) (health.Scope, error) {
	reports := []health.Report{t.Current()}
	if r.Cluster != "" {
		for _, second := range []int64{r.From, r.To - 1} {
			then, err := momentOf(ctx, t.verdicts.Log, second)
			if err != nil {
				return health.Scope{}, err
			}
			reports = append(reports, reportOf(second, then.entries()))
		}
	}
	return health.ScopeOf(r.Cluster, reports...), nil
}

// verdictQuery selects the verdicts of a range, which leaves out the networks.
func verdictQuery(r health.Range, scope health.Scope) statelog.Query {
	return statelog.Query{From: r.From, To: r.To, Match: func(key []byte) bool {
		subject := subjectOf(string(key))
		return subject.Kind != health.KindNetwork && scope.Has(subject.Cluster, subject.Instance)
	}}
}

// Lanes returns the history of each verdict, and of the hosts that were in
// trouble. A span keeps its exact times unless its neighbours too are too short to see.
func (t *Tracker) Lanes(ctx context.Context, r health.Range) (health.Lanes, error) {
	answer := health.Lanes{Lanes: []health.Lane{}, Hosts: []health.HostLane{}}
	settled := t.settled.Load() // before the log is read, which then has all that came before it
	answer.First, answer.Last = t.verdicts.Extent()
	answer.Settled = min(settled, answer.Last)
	if r = t.recorded(r); r.From == r.To {
		return answer, nil
	}
	scope, err := t.scope(ctx, r)
	if err != nil {
		return answer, err
	}
	count := 1
	for subject := range t.Current().Verdicts() {
		if scope.Has(subject.Cluster, subject.Instance) {
			count++
		}
	}
	resolution := (r.To - r.From) / int64(max(1, min(r.Points, max(fewestPoints, pointBudget/count))))
	lanes := laneSet{resolution: resolution, lanes: map[string]*lane{}}
	if err := t.verdicts.Scan(ctx, verdictQuery(r, scope), &lanes); err != nil {
		return answer, err
	}
	for _, key := range slices.Sorted(maps.Keys(lanes.lanes)) {
		if spans := lanes.lanes[key].finish(key, r.To); len(spans) > 0 {
			answer.Lanes = append(answer.Lanes, health.Lane{Subject: subjectOf(key), Spans: spans})
		}
	}
	answer.Hosts, answer.MoreHosts, err = t.hostLanes(ctx, r, resolution)
	return answer, err
}

// piece is a span whose verdict is still in the log's form.
type piece struct {
	start, end int64
	gravity    int
	value      []byte // nil in a gap
	shown      int64  // how long that value lasted
	merged     int
	mixed      bool
	elections  int64
}

// strip collects pieces, merging runs of those shorter than its resolution.
type strip struct {
	resolution int64
	pieces     []piece
}

func (s *strip) add(p piece) {
	p.shown = p.end - p.start
	if len(s.pieces) > 0 && p.shown < s.resolution {
		if last := &s.pieces[len(s.pieces)-1]; last.end == p.start && last.end-last.start < s.resolution {
			last.end, last.merged, last.elections = p.end, max(last.merged, 1)+1, last.elections+p.elections
			last.mixed = last.mixed || p.gravity != last.gravity
			if p.gravity > last.gravity || (p.gravity == last.gravity && p.shown > last.shown) {
				last.gravity, last.value, last.shown = p.gravity, p.value, p.shown
			}
			return
		}
	}
	s.pieces = append(s.pieces, p)
}

// rank says which of several verdicts a merged span shows.
func (d digest) rank() int { return 2*d.state.Gravity() + int(min(max(d.exposed, 0), 1)) }

type lane struct {
	strip
	value     []byte // empty while the subject does not exist
	since     int64
	elections int64 // not yet in a piece
}

func (l *lane) reach(time int64) {
	if len(l.value) > 0 && time > l.since {
		l.add(piece{start: l.since, end: time, gravity: digestOf(l.value).rank(), value: l.value, elections: l.elections})
		l.elections = 0
	}
	l.since = time
}

type laneSet struct {
	resolution int64
	lanes      map[string]*lane
}

func (s *laneSet) Change(c statelog.Change) {
	l := s.lanes[c.Key]
	if l == nil {
		l = &lane{strip: strip{resolution: s.resolution}}
		s.lanes[c.Key] = l
	}
	l.reach(c.Time)
	l.value = c.New
	if len(c.Old) > 0 && len(c.New) > 0 {
		l.elections += max(0, int64(int32(digestOf(c.New).elections-digestOf(c.Old).elections)))
	}
}

func (s *laneSet) Gap(start, end int64) {
	for _, l := range s.lanes {
		if len(l.value) > 0 {
			l.reach(start)
			l.add(piece{start: start, end: end, gravity: digest{state: health.Unknown}.rank()})
			l.since = end
		}
	}
}

func (l *lane) finish(key string, end int64) []health.Span {
	l.reach(end)
	spans := make([]health.Span, len(l.pieces))
	for i, p := range l.pieces {
		span := spanOf(entry{Verdict: new(notWatching(0))})
		if p.value != nil {
			span = spanOf(decodeEntry(key, p.value))
		}
		span.Start, span.End, span.Merged, span.Mixed, span.Elections = p.start, p.end, p.merged, p.mixed, p.elections
		spans[i] = span
	}
	return spans
}

func spanOf(e entry) health.Span {
	span := health.Span{State: e.State, Reason: e.Reason, Causes: e.Causes}
	for _, member := range e.members() {
		if member.State == health.Down && len(span.Down) < mostDown {
			span.Down = append(span.Down, member.Name)
		}
	}
	switch v := e.body.(type) {
	case *health.Nodes:
		span.HostsUp, span.HostsDown = v.Up, v.Down
	case *health.Partitions:
		span.UnderReplicated, span.Unavailable, span.Migrating = v.UnderReplicated, v.Unavailable, v.Migrating
		_, backups := e.partCauses()
		span.Backups = wordsOf(backups)
		span.Total, span.Owned = v.Total, map[string]int64{}
		for _, owner := range v.Members {
			if owner.Owned != nil && len(v.Members) <= mostOwners {
				span.Owned[owner.Name] = *owner.Owned
			}
		}
	case *health.Raft:
		span.Leader, span.Term, span.CanLose = v.Leader, v.Term, v.CanLose
		for _, replica := range v.Members {
			if replica.Lag != nil && *replica.Lag >= valueOf(span.Lag) {
				span.Lag = replica.Lag
			}
		}
	}
	return span
}
