package health

import (
	"cmp"
	"slices"
	"strings"

	"github.com/ganglion/ganglion/internal/model/facts"
)

// safeFor is how long a store must say that it is safe before its earlier losses of members are behind it.
const safeFor = 3

// dataLoss keeps the news that a system may have lost data, until it is acknowledged.
type dataLoss struct {
	pending []Cause // nil if there is no news
	since   int64
	// reported is the members' last word of a loss. It is news once, however long they repeat it.
	reported string
	told     int64 // the last second at which such a word was weighed

	// Of a store that keeps its data in memory, when it was last safe.
	backups int64
	holders int64           // 0 if it is not known to have been safe
	gone    map[string]bool // since then: false for a member that left in good order
	safe    timer
	listed  int64 // members, while that timer has run
}

func (l *dataLoss) verdict(head *systemPart) DataLoss {
	return DataLoss{Cluster: head.cluster, Instance: head.instance, Verdict: NewVerdict(Lost, l.since, slices.Clone(l.pending)...)}
}

// judge reports whether there is news.
func (l *dataLoss) judge(view *systemView) bool {
	news := l.fromMembers(view).and(l.fromCount(view))
	if len(news) == 0 {
		return false
	}
	if l.pending == nil {
		l.since = view.now
	}
	for _, cause := range news {
		l.pending = append(slices.DeleteFunc(l.pending, func(c Cause) bool { return c.Kind == cause.Kind }), cause)
	}
	return true
}

func (l *dataLoss) fromMembers(view *systemView) causes {
	found := view.troubles(facts.DataLoss, LossReported)
	if found == nil {
		if slices.ContainsFunc(view.members, func(m *memberState) bool { return m.view.word(facts.DataLoss) == facts.None }) {
			l.reported = ""
		}
		return l.missed(view)
	}
	repeated := found[0].Detail == l.reported
	l.reported, l.told = found[0].Detail, view.now
	return found.when(!repeated)
}

// missed finds a loss that members reported, and stopped reporting, while they were out of sight.
func (l *dataLoss) missed(view *systemView) causes {
	var first string
	var names []string
	for _, m := range view.members {
		if !m.wasUnheard || m.poll == nil {
			continue
		}
		if words := m.poll.lossBetween(l.told+jitter, view.now); words != "" && words == cmp.Or(first, words) {
			first, names = words, append(names, m.Name)
		}
	}
	if names != nil {
		l.told = view.now
	}
	return naming(LossReported, names, first)
}

// lossBetween returns the words of a loss that the member began to report after one second and by another.
func (p *memberPoll) lossBetween(after, until int64) string {
	t := p.tracks[factKey{fact: facts.DataLoss}]
	for _, change := range t.changes {
		if at := t.sent - change.Age; at > after && at <= until && change.Value != "" && !strings.EqualFold(change.Value, facts.None) {
			return change.Value
		}
	}
	return ""
}

// fromCount finds that more members went than there are backups, before the store was safe again.
// Survivors call themselves safe afterwards, since what is left has its backups.
func (l *dataLoss) fromCount(view *systemView) causes {
	if backups, ok := view.most(facts.Backups); ok {
		l.backups = backups
	} else if l.holders == 0 {
		return nil
	}
	listed, counted := view.most(facts.Members)
	running, down := l.noteDepartures(view, listed, counted)
	var crashed, left int64
	for _, lost := range l.gone {
		if lost {
			crashed++
		} else {
			left++
		}
	}
	if counted { // this covers members without an agent
		crashed = max(crashed, l.holders-max(listed, running)-left)
	}
	if l.holders > 0 && crashed > l.backups {
		l.holders, l.gone, l.safe = 0, nil, timer{}
		return counting(LossPastBackup, crashed, l.backups)
	}
	// Its word that it is safe is out of date while it still lists a member that is down.
	current := counted && (down == 0 || listed <= running) && view.service.outage() == nil
	if listed != l.listed {
		l.listed, l.safe = listed, timer{}
	}
	if safe := safety(view); l.safe.held(current && safe != nil && *safe, safeFor, view.now) || l.holders == 0 && l.safe.on {
		l.holders, l.gone = listed, nil
		for _, m := range view.members {
			m.holder = m.State != Down && m.holdsData()
		}
		l.noteDepartures(view, listed, counted)
	}
	return nil
}

// confirming reports whether the store has said that it is safe, but not yet for long enough.
func (l *dataLoss) confirming(now int64) bool { return l.safe.on && now-l.safe.since < safeFor }

// noteDepartures records the holders whose memory is gone: those that started afresh,
// and those that the store has dropped. One that only hangs keeps its data until then.
func (l *dataLoss) noteDepartures(view *systemView, listed int64, counted bool) (running, down int64) {
	for _, m := range view.members {
		switch {
		case m.State == Up && m.holdsData():
			running++
		case m.State == Down && m.holder:
			down++
		}
	}
	for _, m := range view.members {
		_, noted := l.gone[m.Name]
		leaving := m.says.word(facts.Phase) == facts.Leaving
		dropped := m.State == Down && counted && down <= l.holders-listed
		if m.holder && !noted && (leaving || dropped || m.Fault == StillStarting) {
			if l.gone == nil {
				l.gone = map[string]bool{}
			}
			l.gone[m.Name] = !leaving
		}
	}
	return running, down
}
