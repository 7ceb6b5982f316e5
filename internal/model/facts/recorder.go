package facts

import (
	"cmp"
	"maps"
	"slices"
	"time"
)

// Window is how long a change is repeated. It outlasts several of gmetad's polls.
const Window = 120 * time.Second

// Recorder keeps one member's recent changes, to be sent as its Changes fact.
// It measures only the time between calls, so the machine's date does not matter.
// The zero Recorder is ready. It is not safe for concurrent use.
type Recorder struct {
	started time.Time
	values  map[Name]string // as last recorded
	recent  map[Name][]timedValue
}

type timedValue struct {
	at    time.Time
	value string
}

// Observe takes all that is known of the member at a moment. The names lack the
// instance and member. A fact that is left out is recorded as no longer known.
func (r *Recorder) Observe(at time.Time, values map[Name]string) {
	if r.values == nil {
		r.started, r.values, r.recent = at, map[Name]string{}, map[Name][]timedValue{}
	}
	for name := range r.values {
		if values[name] == "" {
			r.record(name, at, "")
			delete(r.values, name)
		}
	}
	for name, value := range values {
		if value != "" && name.Fact.Changed(r.values[name], value) {
			r.record(name, at, value)
			r.values[name] = value
		}
	}
	for name, track := range r.recent {
		r.recent[name] = slices.DeleteFunc(track, func(v timedValue) bool { return at.Sub(v.at) > Window })
		if len(r.recent[name]) == 0 {
			delete(r.recent, name)
		}
	}
}

// Timed reports whether the fact's changes are recorded. The others move all the time.
func (f Fact) Timed() bool {
	return f != Changes && f != CommitIndex && f != AppliedIndex && f != Partitions && f != Owned
}

// Changed reports whether a new value is worth a place among the changes.
func (f Fact) Changed(from, to string) bool {
	if f == UnderReplicated || f == UnderMinimum || f == Unavailable || f == Migrating {
		return from == "" || (from == "0") != (to == "0")
	}
	return f.Timed() && from != to
}

func (r *Recorder) record(name Name, at time.Time, value string) {
	r.recent[name] = append(r.recent[name], timedValue{at, value})
	r.keepOrder(name)
}

// Backdate moves a fact's latest change back to when it really happened, such as
// when a question that hangs was asked. It never moves a change forward, or before the one before it.
func (r *Recorder) Backdate(name Name, at time.Time) {
	if track := r.recent[name]; len(track) > 0 && at.Before(track[len(track)-1].at) {
		track[len(track)-1].at = at
		r.keepOrder(name)
	}
}

func (r *Recorder) keepOrder(name Name) {
	track := r.recent[name]
	if last := len(track) - 1; last > 0 && track[last].at.Before(track[last-1].at) {
		track[last].at = track[last-1].at
	}
}

// Changes returns the values to send now, by Name.Part. There is always one. What
// does not fit is left out: a fact's oldest changes first, and groups before the member.
func (r *Recorder) Changes(now time.Time) []string {
	age := func(at time.Time) int64 { return int64(max(now.Sub(at), 0).Round(time.Second) / time.Second) }
	var header ChangeLog
	if r.values != nil {
		header.Watched = min(age(r.started), int64(Window/time.Second))
	}
	parts := []string{header.String()}
	room := maxPart - len(parts[0]) - len(";")
	for _, name := range slices.SortedFunc(maps.Keys(r.recent), func(a, b Name) int {
		return cmp.Or(cmp.Compare(a.Group, b.Group), cmp.Compare(a.Fact, b.Fact))
	}) {
		track := Track{Fact: name.Fact, Group: name.Group}
		for _, v := range r.recent[name] {
			track.Changes = append(track.Changes, Change{Age: min(age(v.at), maxAge), Value: v.value})
		}
		text := track.within(room)
		if text == "" {
			continue
		}
		if len(parts[len(parts)-1])+len(";")+len(text) > maxPart {
			if len(parts) == MaxParts {
				break
			}
			parts = append(parts, header.String())
		}
		parts[len(parts)-1] += ";" + text
	}
	return parts
}

// within writes as many of the newest changes as fit, or nothing if none does.
func (t Track) within(room int) string {
	for ; len(t.Changes) > 0; t.Changes = t.Changes[1+len(t.Changes)/8:] {
		if text := t.String(); len(text) <= room {
			return text
		}
	}
	return ""
}
