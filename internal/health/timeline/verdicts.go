package timeline

import (
	"cmp"
	"reflect"
	"slices"
	"time"

	"golang.org/x/time/rate"

	"github.com/ganglion/ganglion/internal/health"
	"github.com/ganglion/ganglion/internal/health/timeline/statelog"
)

// Figures that move all the time are logged only when they have moved far, and
// each verdict has an allowance for that, so that they cannot swell the log.
const (
	lagFloor       = 100 // entries; any less is as good as none
	lagFactor      = 3
	partitionShare = 50 // a count has moved far at one part in this many
	driftBurst     = 60
	driftRefill    = time.Hour
)

// verdictLog decides which verdicts are news, and logs them.
type verdictLog struct {
	*statelog.Log
	tracks map[string]*track
	// interrupted holds the verdicts that passed out of sight, by a restart or
	// otherwise, until their subjects are seen again.
	interrupted map[string]interruption
}

type logged struct {
	entry
	onsets
}

type interruption struct {
	logged
	at int64
}

type track struct {
	logged
	drift *rate.Limiter
	// While the judge says judged, the state really dates from since.
	judged, since int64
}

func newVerdictLog(log *statelog.Log) *verdictLog {
	l := &verdictLog{Log: log, tracks: map[string]*track{}, interrupted: map[string]interruption{}}
	_, end := log.Extent()
	for key, value := range log.All() {
		l.interrupted[key] = interruption{logged{decodeEntry(key, value), digestOf(value).onsets}, end}
	}
	return l
}

// record logs the replayed verdicts where they belong, and then what else the
// report has. It returns the report with each since as far back as is known.
func (l *verdictLog) record(replayed []health.Report, report health.Report) health.Report {
	for _, past := range replayed {
		for _, e := range entriesOf(past) {
			l.recordEntry(keyOf(e.Subject), e, past.Time, report.Nodes)
		}
	}
	entries := entriesOf(report)
	present := make(map[string]bool, len(entries))
	for _, e := range entries {
		key := keyOf(e.Subject)
		present[key] = true
		if t := l.tracks[key]; t == nil || e.Kind == health.KindNodes {
			l.recordEntry(key, e, report.Time, report.Nodes)
		} else {
			t.backdate(e)
		}
	}
	for key := range l.All() {
		if !present[key] {
			l.Set(key, nil)
			delete(l.tracks, key)
		}
	}
	return reportOf(report.Time, entries)
}

func (t *track) backdate(e entry) {
	if e.Since == t.judged && t.since != 0 {
		e.Since = t.since
	}
}

func (l *verdictLog) recordEntry(key string, e entry, second int64, nodes []health.Nodes) {
	t := l.tracks[key]
	if t == nil {
		t = &track{drift: rate.NewLimiter(rate.Every(driftRefill), driftBurst)}
		l.tracks[key] = t
	}
	previous := t.logged
	if t.body != nil && e.State == health.Unknown && t.State.Gravity() > e.State.Gravity() {
		l.interrupted[key] = interruption{previous, second}
	}
	if before, ok := l.interrupted[key]; ok {
		if before.continues(e, second, nodes) {
			t.judged, t.since, previous = e.Since, min(e.Since, before.Since), before.logged
		}
		if e.State != health.Unknown || before.State == health.Unknown {
			delete(l.interrupted, key)
		}
	}
	t.backdate(e)
	same := t.body != nil && t.State == e.State && t.Since == e.Since && t.Reason == e.Reason && reflect.DeepEqual(shape(t.entry), shape(e))
	if !same || (drifted(t.entry, e) && t.drift.AllowN(time.Unix(second, 0), 1)) {
		t.logged = logged{e, previous.onsetsOf(e, second)}
		l.SetAt(second, key, e.encode(t.onsets))
	}
}

// onsetsOf dates the troubles of the verdict that follows this one.
func (l logged) onsetsOf(next entry, now int64) onsets {
	if next.Has(health.Starting) {
		return onsets{}
	}
	times := onsets{began: now}
	if l.body != nil && l.began != 0 && sameTrouble(l.entry, next) {
		times.began = l.began
	}
	if _, backups := next.partCauses(); backups != nil {
		times.exposed = cmp.Or(l.exposed, now)
	}
	return times
}

// sameTrouble reports whether one verdict only carries on what another began. An outage is
// one while anybody stays to blame, and a lesser trouble while nobody new is: 90 hosts silent and then 60 are one.
func sameTrouble(before, after entry) bool {
	was, is := before.Culprits(), after.Culprits()
	if after.State == health.Degraded {
		was, is = before.Faulty(), after.Faulty()
	}
	blamedBefore := func(name string) bool { return slices.Contains(was, name) }
	wasRest, _ := before.partCauses()
	isRest, _ := after.partCauses()
	switch {
	case before.State != after.State:
		return false
	case after.State != health.Degraded:
		return len(was) == 0 || len(is) == 0 || slices.ContainsFunc(is, blamedBefore)
	case len(wasRest) == 0 || len(isRest) == 0:
		return len(wasRest) == len(isRest)
	case len(was) > 0 && len(is) > 0:
		return !slices.ContainsFunc(is, func(name string) bool { return !blamedBefore(name) })
	}
	return slices.ContainsFunc(isRest, func(c health.Cause) bool { return before.Has(c.Kind) })
}

// continues reports whether a state can be taken to have held while it was out of
// sight. There must have been no election, and either the gap was brief or a host
// that the verdict depends on was silent all through.
func (i interruption) continues(after entry, now int64, clusters []health.Nodes) bool {
	if i.State != after.State || i.leadership() != after.leadership() {
		return false
	}
	if after.State == health.Unknown || after.State == health.Lost || now-i.at <= maxSilence {
		return true
	}
	members := after.members()
	for _, nodes := range clusters {
		for _, host := range nodes.Hosts {
			if host.State != health.Down || host.Since > i.at {
				continue
			}
			named := slices.ContainsFunc(members, func(m health.Member) bool { return m.Cluster == nodes.Cluster && m.Host == host.Name })
			if named || (after.Kind == health.KindNodes && after.Cluster == nodes.Cluster) {
				return after.State == health.Degraded
			}
		}
	}
	return false
}

// shape is what is logged on any change, beside the verdict. Of the moving
// figures it keeps only whether they are unknown, zero or more.
func shape(e entry) any {
	switch v := e.body.(type) {
	case *health.Partitions:
		s := *v
		s.Verdict, s.Skew, s.Members = health.Verdict{}, nil, append([]health.Owner(nil), v.Members...)
		s.Total, s.UnderReplicated, s.Unavailable, s.Migrating = sign(s.Total), sign(s.UnderReplicated), sign(s.Unavailable), sign(s.Migrating)
		for i := range s.Members {
			s.Members[i].Owned = sign(s.Members[i].Owned)
		}
		return s
	case *health.Raft:
		s := *v
		s.Verdict, s.Members = health.Verdict{}, append([]health.Replica(nil), v.Members...)
		for i := range s.Members {
			s.Members[i].Lag = nil
		}
		return s
	case *health.Nodes:
		s := *v
		s.Verdict, s.Hosts = health.Verdict{}, nil
		return s
	}
	return e.body
}

func sign(count *int64) *int64 {
	if count == nil {
		return nil
	}
	return new(min(*count, 1))
}

// drifted reports whether figures have moved far between two entries of one shape.
func drifted(before, after entry) bool {
	switch b := before.body.(type) {
	case *health.Raft:
		return !slices.EqualFunc(b.Members, after.body.(*health.Raft).Members, func(x, y health.Replica) bool {
			low, high := min(valueOf(x.Lag), valueOf(y.Lag)), max(valueOf(x.Lag), valueOf(y.Lag))
			return (x.Lag == nil) == (y.Lag == nil) && (high < lagFloor || high/lagFactor < low)
		})
	case *health.Partitions:
		a := after.body.(*health.Partitions)
		return !near(b.Total, a.Total) || !near(b.UnderReplicated, a.UnderReplicated) ||
			!near(b.Unavailable, a.Unavailable) || !near(b.Migrating, a.Migrating) ||
			!slices.EqualFunc(b.Members, a.Members, func(x, y health.Owner) bool { return near(x.Owned, y.Owned) })
	}
	return false
}

func near(a, b *int64) bool {
	low, high := min(valueOf(a), valueOf(b)), max(valueOf(a), valueOf(b))
	return high-low <= high/partitionShare
}
