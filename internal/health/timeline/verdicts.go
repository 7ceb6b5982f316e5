package timeline

import (
	"cmp"
	"reflect"
	"regexp"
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
	// earlier holds the last run's verdicts until this run has seen their subjects.
	earlier    map[string]logged
	earlierEnd int64
}

type logged struct {
	entry
	onsets
}

type track struct {
	logged
	drift *rate.Limiter
	// While the judge says judged, the state really dates from since.
	judged, since int64
}

func newVerdictLog(log *statelog.Log) *verdictLog {
	l := &verdictLog{Log: log, tracks: map[string]*track{}, earlier: map[string]logged{}}
	_, l.earlierEnd = log.Extent()
	for key, value := range log.All() {
		l.earlier[key] = logged{decodeEntry(key, value), digestOf(value).onsets}
	}
	return l
}

// record logs a report, and returns it with each since as far back as is known.
func (l *verdictLog) record(report health.Report) health.Report {
	entries := entriesOf(report)
	present := make(map[string]bool, len(entries))
	for _, e := range entries {
		key := keyOf(e.Subject)
		present[key] = true
		l.recordEntry(key, e, report)
	}
	for key := range l.All() {
		if !present[key] {
			l.Set(key, nil)
			delete(l.tracks, key)
		}
	}
	return reportOf(report.Time, entries)
}

func (l *verdictLog) recordEntry(key string, e entry, report health.Report) {
	t := l.tracks[key]
	if t == nil {
		t = &track{drift: rate.NewLimiter(rate.Every(driftRefill), driftBurst)}
		l.tracks[key] = t
	}
	previous := t.logged
	if before, ok := l.earlier[key]; ok {
		if continues(before.entry, e, l.earlierEnd, report) {
			t.judged, t.since, previous = e.Since, min(e.Since, before.Since), before
		}
		if e.State != health.Unknown || before.State == health.Unknown {
			delete(l.earlier, key)
		}
	}
	if e.Since == t.judged && t.since != 0 {
		e.Since = t.since
	}
	same := t.body != nil && *t.Verdict == *e.Verdict && reflect.DeepEqual(shape(t.entry), shape(e))
	if !same || (drifted(t.entry, e) && t.drift.AllowN(time.Unix(report.Time, 0), 1)) {
		t.logged = logged{e, previous.onsetsOf(e, report.Time)}
		l.Set(key, e.encode(t.onsets))
	}
}

// onsetsOf dates the troubles of the verdict that follows this one.
func (l logged) onsetsOf(next entry, now int64) onsets {
	times := onsets{began: now}
	if l.body != nil && l.State == next.State && gist(l.entry) == gist(next) {
		times.began = l.began
	}
	if _, backups := next.splitReason(); backups != "" {
		times.exposed = cmp.Or(l.exposed, now)
	}
	return times
}

var numbers = regexp.MustCompile(`\b\d+\b`)

// gist is a reason without its counts: 90 hosts silent and then 60 are one trouble.
func gist(e entry) string {
	rest, _ := e.splitReason()
	return numbers.ReplaceAllString(rest, "")
}

// continues reports whether a state can be taken to have held while gmetad was
// down. There must have been no election, and either the gap was brief or a host
// that the verdict depends on was silent all through.
func continues(before, after entry, gapStart int64, report health.Report) bool {
	if before.State != after.State || before.reign() != after.reign() {
		return false
	}
	if after.State == health.Unknown || report.Time-gapStart <= maxSilence {
		return true
	}
	members := after.members()
	for _, nodes := range report.Nodes {
		for _, host := range nodes.Hosts {
			if host.State != health.Down || host.Since > gapStart {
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
	default:
		s := *e.body.(*health.Nodes)
		s.Verdict, s.Hosts = health.Verdict{}, nil
		return s
	}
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
