package alert

import (
	"cmp"
	"maps"
	"slices"
)

const (
	minute = 60
	hour   = 60 * minute
	day    = 24 * hour

	// Resolved alerts stay in the Feed for a day, or until there are too many.
	keepResolved = day
	maxResolved  = 20_000
)

// record is an alert with what the engine needs to carry it on. The exported fields outlast a restart.
type record struct {
	Alert
	// Owner is the rule's key, or a native alert's name. Key tells it from the owner's other alerts.
	Owner string `json:"owner"`
	Key   string `json:"key"`
	// Hold is how long good news must last.
	Hold int64 `json:"hold,omitempty"`
	// Source is the data_source of its cluster.
	Source string `json:"source,omitempty"`
	// Evidence is the rule's selectors that had series for it. Only while they all do can it be seen to be over.
	Evidence []string `json:"evidence,omitempty"`
	// Sender is a host that those came from, if the labels name none.
	Sender sender `json:"sender,omitzero"`
	// Extent is how much of a cluster is lost, where its verdict names no hosts.
	Extent int64 `json:"extent,omitempty"`
	// Found is when its rule last gave it. That is logged only with other changes.
	Found int64 `json:"found,omitempty"`

	shown     *Alert // nil once it is out of date
	explained bool
	quietened bool
	graverIDs []string // of the alerts that would mute it
	pass      int      // the last in which its trouble was found

	verdict verdictState
	ruled   ruledState
}

type sender struct {
	Cluster string `json:"cluster"`
	Host    string `json:"host"`
	Sole    bool   `json:"sole,omitempty"` // as when a rule keeps only an exporter's instance label
}

// place returns the cluster and host whose loss would hide the trouble. Either may be "".
func (r *record) place() (cluster, host string) {
	if r.Sender.Host != "" {
		return r.Sender.Cluster, r.Sender.Host
	}
	return r.Cluster(), r.Host()
}

func (r *record) show() *Alert {
	if r.shown == nil {
		r.shown = new(r.Alert)
	}
	return r.shown
}

// ledger is the alerts' states, and the steps between them.
type ledger struct {
	journal  *journal
	byOwner  map[string]map[string]*record // pending or firing, by Key
	active   map[string]*record            // the same, by ID
	resolved map[string]*record            // by ID

	unlogged   map[*record]bool
	reworded   bool // an alert shows other figures, which are not worth a write
	nextForget int64
	pass       int
}

func newLedger(journal *journal) *ledger {
	l := &ledger{
		journal: journal, byOwner: map[string]map[string]*record{},
		active: map[string]*record{}, resolved: map[string]*record{}, unlogged: map[*record]bool{},
	}
	for r := range journal.restore() {
		r.explained, r.quietened, r.ruled.blinded = r.Fired != 0, true, true
		if r.State == Resolved {
			l.resolved[r.ID] = r
		} else {
			l.insert(r)
		}
	}
	return l
}

func (l *ledger) insert(r *record) {
	if l.byOwner[r.Owner] == nil {
		l.byOwner[r.Owner] = map[string]*record{}
	}
	l.byOwner[r.Owner][r.Key], l.active[r.ID] = r, r
}

func (l *ledger) disown(r *record) {
	if delete(l.byOwner[r.Owner], r.Key); len(l.byOwner[r.Owner]) == 0 {
		delete(l.byOwner, r.Owner)
	}
}

// beginPass returns a mark for the alerts that a look at the grid finds again.
func (l *ledger) beginPass() int {
	l.pass++
	return l.pass
}

// open adds a pending alert. It returns nil if another owner has one with the same labels.
func (l *ledger) open(owner, key string, labels map[string]string, since int64) *record {
	id := Fingerprint(labels)
	if l.active[id] != nil {
		return nil
	}
	if last := l.resolved[id]; last != nil {
		since = max(since, last.Since+1)
	}
	r := &record{Alert: Alert{ID: id, Labels: labels, State: Pending, Since: since}, Owner: owner, Key: key}
	l.insert(r)
	l.touch(r)
	return r
}

// touch notes that a record has changed.
func (l *ledger) touch(r *record) { r.shown, l.unlogged[r] = nil, true }

// set changes one field of a record.
func set[T comparable](l *ledger, r *record, field *T, value T) {
	if *field != value {
		*field = value
		l.touch(r)
	}
}

// persist notes that the trouble is there, and fires the alert if it has lasted.
func (l *ledger) persist(r *record, lasted bool, now int64) {
	set(l, r, &r.Unseen, 0)
	set(l, r, &r.Ended, 0)
	if r.State == Pending && lasted {
		r.State, r.Fired = Firing, now
		l.touch(r)
	}
}

// loseSight keeps an alert as it is. Good news that was seen before still counts.
func (l *ledger) loseSight(r *record, now int64) {
	if r.Ended != 0 {
		l.lapse(r, Recovered, now)
	} else {
		set(l, r, &r.Unseen, cmp.Or(r.Unseen, now))
	}
}

// lapse notes that the trouble is over, and resolves the alert once that has held.
func (l *ledger) lapse(r *record, why Ending, now int64) {
	if r.Ended == 0 && r.verdict.chiefReason != "" {
		r.Annotations = with(r.Annotations, Description, r.verdict.longestReason(now))
	}
	set(l, r, &r.Unseen, 0)
	set(l, r, &r.Ended, min(cmp.Or(r.Ended, now), now))
	if r.State == Pending || now-r.Ended >= r.Hold {
		l.end(r, why, now)
	}
}

// end resolves an alert at once. One that never fired leaves no trace.
func (l *ledger) end(r *record, why Ending, now int64) {
	delete(l.active, r.ID)
	l.disown(r)
	l.journal.remove(r)
	l.touch(r)
	if r.State == Firing {
		r.State, r.Ending, r.Ended, r.Unseen = Resolved, why, max(cmp.Or(r.Ended, now), r.Since), 0
		r.Evidence, r.verdict = nil, verdictState{}
		if last := l.resolved[r.ID]; last != nil && l.unlogged[last] {
			l.journal.put(last) // or history would never have it
		}
		l.resolved[r.ID] = r
	}
}

// forget drops the resolved alerts that are too old or too many.
func (l *ledger) forget(now int64) {
	if len(l.resolved) <= maxResolved && now < l.nextForget {
		return
	}
	l.nextForget = now + 10*minute
	oldestFirst := slices.SortedFunc(maps.Values(l.resolved), func(a, b *record) int { return cmp.Compare(a.Ended, b.Ended) })
	for _, r := range oldestFirst {
		if l.unlogged[r] || len(l.resolved) <= maxResolved && now-r.Ended < keepResolved {
			break
		}
		delete(l.resolved, r.ID)
		l.journal.remove(r)
		l.reworded = true
	}
}

func (l *ledger) stirred() bool { return len(l.unlogged) > 0 }

// commit logs the changes, and reports whether anything shows otherwise than before.
func (l *ledger) commit(now int64) (news bool) {
	news, l.reworded = l.stirred() || l.reworded, false
	for r := range l.unlogged {
		if l.active[r.ID] == r || l.resolved[r.ID] == r {
			l.journal.put(r)
		}
	}
	if l.stirred() {
		l.unlogged = map[*record]bool{} // clearing would keep a storm's room
	}
	l.journal.log.Commit(now)
	return news
}

func (l *ledger) snapshot() *snapshot {
	s := &snapshot{active: make([]*Alert, 0, len(l.active))}
	for id, r := range l.active {
		s.active = append(s.active, r.show())
		if r.State == Firing || l.resolved[id] == nil {
			s.feed = append(s.feed, r.show())
		}
	}
	// A trouble that may be returning does not yet hide that it was resolved.
	for id, r := range l.resolved {
		if again := l.active[id]; again == nil || again.State == Pending {
			s.feed = append(s.feed, r.show())
		}
	}
	byID := func(a, b *Alert) int { return cmp.Compare(a.ID, b.ID) }
	slices.SortFunc(s.active, byID)
	slices.SortFunc(s.feed, byID)
	return s
}

// with returns a changed copy of a map that published alerts share.
func with(shared map[string]string, name, value string) map[string]string {
	changed := make(map[string]string, len(shared)+1)
	maps.Copy(changed, shared)
	changed[name] = value
	return changed
}

// reword notes that a record shows other figures. They are logged with its next real change.
func (l *ledger) reword(r *record) { r.shown, l.reworded = nil, true }
