package statelog

import (
	"cmp"
	"context"
	"maps"
	"math"
	"slices"
)

// Never is the second from which an Amendment replaces a key that it leaves alone.
const Never = math.MaxInt64

// Amendment is a second account of some of the past.
type Amendment struct {
	Account  *Log
	From, To int64 // To is not included
	// Replaces returns the second from which the account of a key is better than the log's own.
	// Where the log has a gap, the account of every key is taken.
	Replaces func(key string) int64
}

// Draft returns a log that is only ever in memory, in which to make an account.
func (l *Log) Draft() *Log {
	limits := l.limits
	limits.MaxUnwritten, limits.MaxSilence = math.MaxInt64, math.MaxInt64
	return &Log{limits: limits, values: map[string][]byte{}, changedAt: map[string]int64{}, damaged: map[string]error{}}
}

// Amend writes history again from the amendment's start, in new segments, which hold over the older ones
// that they overlap. The latest values stay as they are. It is called by the goroutine that calls Commit.
func (l *Log) Amend(ctx context.Context, a Amendment) error {
	_, end := l.Extent()
	if l.active != nil {
		a.To = min(a.To, l.active.end-1)
	}
	if end = max(end, a.To); a.To <= a.From {
		return nil
	}
	m := merger{Amendment: a, out: l.Draft(), replaced: map[string]int64{}}
	m.own, m.other = newAccount(&m), newAccount(&m)
	if err := cmp.Or(l.Scan(ctx, Query{From: a.From, To: end}, m.own), a.Account.Scan(ctx, Query{From: a.From, To: a.To}, m.other)); err != nil {
		return err
	}
	m.other.Gap(a.To, end+1)
	m.merge(end)

	l.mu.Lock()
	defer l.mu.Unlock()
	for _, s := range m.out.segments {
		l.serial++
		s.serial, l.segments = l.serial, append(l.segments, s)
	}
	if l.active != nil {
		l.active, l.recent, l.changedAt = m.out.active, m.out.recent, m.out.changedAt
	}
	return nil
}

// merger makes one history of two.
type merger struct {
	Amendment
	own, other *account
	events     []event
	replaced   map[string]int64
	out        *Log
}

// account is one of the two, as it stands at the second being merged.
type account struct {
	*merger
	values map[string][]byte
	gaps   int // that the second lies in
}

// event is a change in an account, or with no key a moment at which every key must be looked at again.
type event struct {
	time  int64
	of    *account
	key   string
	value []byte
	gaps  int
}

func newAccount(m *merger) *account { return &account{merger: m, values: map[string][]byte{}} }

func (a *account) Change(c Change) {
	a.events = append(a.events, event{time: c.Time, of: a, key: c.Key, value: c.New})
	if _, asked := a.replaced[c.Key]; !asked {
		a.replaced[c.Key] = a.Replaces(c.Key)
	}
}

func (a *account) Gap(start, end int64) {
	a.events = append(a.events, event{time: start, of: a, gaps: 1}, event{time: end, of: a, gaps: -1})
}

func (m *merger) merge(end int64) {
	for _, time := range slices.Compact(slices.Sorted(maps.Values(m.replaced))) {
		m.events = append(m.events, event{time: max(time, m.From), of: m.own})
	}
	m.events = append(m.events, event{time: m.From, of: m.own})
	slices.SortStableFunc(m.events, func(x, y event) int { return cmp.Compare(x.time, y.time) })
	for events := m.events; len(events) > 0 && events[0].time < end; {
		now, all := events[0].time, false
		var touched []string
		for ; len(events) > 0 && events[0].time == now; events = events[1:] {
			if e := events[0]; e.key == "" {
				e.of.gaps, all = e.of.gaps+e.gaps, true
			} else {
				setValue(e.of.values, e.key, e.value)
				touched = append(touched, e.key)
			}
		}
		if all {
			touched = slices.Collect(maps.Keys(m.replaced))
		}
		m.commit(now, touched)
	}
	if m.out.active != nil {
		m.out.active.end = end
	}
}

func (m *merger) commit(now int64, keys []string) {
	if m.own.gaps > 0 && m.other.gaps > 0 {
		if m.out.active != nil {
			m.out.active.end, m.out.active = now, nil
		}
		return
	}
	for _, key := range keys {
		value := m.own.values[key]
		if better := m.other.values[key]; m.own.gaps > 0 || m.other.gaps == 0 && better != nil && now >= m.replaced[key] {
			value = better
		}
		m.out.Set(key, value)
	}
	m.out.Commit(now)
}
