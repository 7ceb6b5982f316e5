package alert

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"iter"
	"maps"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/singleflight"

	"github.com/ganglion/ganglion/internal/health/timeline/statelog"
	"github.com/ganglion/ganglion/internal/model"
)

const (
	// recordVersion is the first byte of each value in the log. JSON follows.
	recordVersion = 1
	separator     = "\x00"
	// diskPatience is how long news waits for the disk. A disk that hangs must not stop the pager.
	diskPatience = 2 * time.Second
)

// journal keeps the records in a log of changes, which is both what a restart
// resumes from and the alerts' history.
type journal struct {
	log      *statelog.Log
	flushing sync.Mutex
	writes   singleflight.Group
	failure  atomic.Pointer[model.Trouble]
	skipped  int // records that could not be restored
	opened   int64
}

func openJournal(dir string, retention int64) (*journal, error) {
	log, err := statelog.Open(dir, statelog.Limits{Retention: retention, MaxBytes: 1 << 30, MaxUnwritten: 16 << 20, MaxSilence: 5 * minute})
	return &journal{log: log, opened: time.Now().Unix()}, err
}

// keyOf leads with the cluster and host, so that a search need not decode the others.
// A resolved alert has a key of its own, as its trouble may be pending again.
func keyOf(r *record) string {
	key := r.Cluster() + separator + strings.ToLower(r.Host()) + separator + r.ID
	if r.State == Resolved {
		key += separator
	}
	return key
}

func (j *journal) put(r *record) {
	text, _ := json.Marshal(r) // its only number that could be refused is kept finite
	j.log.Set(keyOf(r), slices.Concat([]byte{recordVersion}, text))
}

func (j *journal) remove(r *record) { j.log.Set(keyOf(r), nil) }

func decode(value []byte, into any) bool {
	return len(value) > 0 && value[0] == recordVersion && json.Unmarshal(value[1:], into) == nil
}

func (j *journal) restore() iter.Seq[*record] {
	return func(yield func(*record) bool) {
		for key, value := range j.log.All() {
			r := new(record)
			if !decode(value, r) {
				j.skipped++
				j.log.Set(key, nil)
			} else if !yield(r) {
				return
			}
		}
	}
}

func (j *journal) flush() {
	patience := time.NewTimer(diskPatience)
	defer patience.Stop()
	select {
	case <-j.writes.DoChan("", j.write):
	case <-patience.C:
	}
}

func (j *journal) write() (any, error) {
	err := j.log.Flush(false)
	if err == nil {
		j.failure.Store(nil)
		return nil, nil
	}
	j.failure.CompareAndSwap(nil, &model.Trouble{Part: "alerts", Since: time.Now().Unix(), Message: fmt.Sprintf(
		"The alerts' states cannot be written: %v. Alerts are still told, but a restart would begin them afresh; check state_dir.", err)})
	return nil, err
}

func (j *journal) close() error {
	<-j.writes.DoChan("", j.write) // one that was given up on may still run
	return j.log.Flush(true)
}

func (j *journal) troubles() (troubles []model.Trouble) {
	if failure := j.failure.Load(); failure != nil {
		troubles = append(troubles, *failure)
	}
	if j.skipped > 0 {
		troubles = append(troubles, model.Trouble{Part: "alerts", Since: j.opened, Message: fmt.Sprintf(
			"%d alerts were written by a later release, and have begun afresh.", j.skipped)})
	}
	damaged := j.log.Stats().Damaged
	for _, path := range slices.Sorted(maps.Keys(damaged)) {
		troubles = append(troubles, model.Trouble{Part: "alerts", Since: j.opened, Message: fmt.Sprintf(
			"Part of the alerts' history cannot be read: %s: %v. Restore the file, or remove it.", path, damaged[path])})
	}
	return troubles
}

// Search selects past alerts.
type Search struct {
	From, To      int64
	Cluster, Host string            // "" is any
	Keep          func(*Alert) bool // nil keeps all
	Limit         int
}

// History returns the latest alerts that fired and touch a span of time, newest
// first, and whether there were more.
func (e *Engine) History(ctx context.Context, search Search) (alerts []*Alert, more bool, err error) {
	found := &occurrences{Search: search, all: map[occurrence]*Alert{}}
	// An alert is logged as fired some time after it began, and as resolved any time after that.
	_, end := e.journal.log.Extent()
	query := statelog.Query{From: search.From, To: min(search.To+day, end), Match: search.matches}
	if err = e.journal.log.Scan(ctx, query, found); err == nil && query.To < end && found.anyOpen() {
		query.From, query.To, found.onlyKnown = query.To-1, end, true
		err = e.journal.log.Scan(ctx, query, found)
	}
	alerts = found.trim()
	return alerts, found.more, err
}

func (s Search) matches(key []byte) bool {
	cluster, rest, _ := strings.Cut(string(key), separator)
	host, _, _ := strings.Cut(rest, separator)
	return (s.Cluster == "" || s.Cluster == cluster) && (s.Host == "" || strings.EqualFold(s.Host, host))
}

type occurrence struct {
	id    string
	since int64
}

// occurrences keeps the last word on each of the newest alerts, in bounded memory.
type occurrences struct {
	Search
	all       map[occurrence]*Alert
	onlyKnown bool
	more      bool
	dropped   int64 // the newest Since that did not fit
}

func (*occurrences) Gap(_, _ int64) {}

func (o *occurrences) Change(change statelog.Change) {
	a := new(Alert)
	if !decode(change.New, a) || a.Fired == 0 || a.Since > o.To {
		return
	}
	key := occurrence{a.ID, a.Since}
	known := o.all[key]
	switch {
	case known == nil && (o.onlyKnown || o.more && a.Since <= o.dropped):
	case a.State == Resolved && a.Ended < o.From || o.Keep != nil && !o.Keep(a):
		delete(o.all, key)
	default:
		if o.all[key] = a; len(o.all) > 2*o.Limit {
			o.trim()
		}
	}
}

func (o *occurrences) anyOpen() bool {
	return slices.ContainsFunc(o.trim(), func(a *Alert) bool { return a.State != Resolved })
}

// trim drops all but the newest, and returns those.
func (o *occurrences) trim() []*Alert {
	alerts := slices.SortedFunc(maps.Values(o.all), func(a, b *Alert) int { return cmp.Or(cmp.Compare(b.Since, a.Since), cmp.Compare(a.ID, b.ID)) })
	kept := min(len(alerts), o.Limit)
	for _, a := range alerts[kept:] {
		delete(o.all, occurrence{a.ID, a.Since})
		o.more, o.dropped = true, max(o.dropped, a.Since)
	}
	return alerts[:kept]
}
