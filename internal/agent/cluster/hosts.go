package cluster

import (
	"iter"
	"unicode/utf8"

	"github.com/ganglion/ganglion/internal/gxml"
	"github.com/ganglion/ganglion/internal/model"
)

// Loopback is the address under which a machine hears itself.
const Loopback = "127.0.0.1"

// Hosts gives what a dump would list, with times on the table's clock. One Host is used again and again.
// The machine that is heard from Loopback is named self and has no address, as neither would mean anything elsewhere.
func (t *Table) Hosts(now int64, self string) iter.Seq[*model.Host] {
	return func(yield func(*model.Host) bool) {
		t.mu.Lock()
		hosts := t.order
		t.mu.Unlock()
		l := listing{table: t, now: now, self: self}
		for _, h := range hosts {
			if l.read(h) && !yield(&l.host) {
				return
			}
		}
	}
}

type listing struct {
	table *Table
	now   int64
	self  string

	host   model.Host
	values []byte
	ends   []int
}

func (l *listing) read(h *host) (listed bool) {
	t := l.table
	t.mu.Lock()
	defer t.mu.Unlock()
	isSelf := h.key == Loopback
	if !t.lists(h, l.now) && (!isSelf || h.removed) {
		return false
	}
	l.host = model.Host{
		Name: h.name, IP: gxml.Text([]byte(h.ip)), Location: gxml.Text([]byte(h.location)), Tags: t.settings.Tags,
		Reported: int64(h.heard), Heard: int64(h.heard), Started: int64(h.started), TMax: t.settings.HostTMax, DMax: t.settings.HostDMax,
		Metrics: l.host.Metrics[:0],
	}
	if isSelf {
		l.host.Name, l.host.IP = l.self, ""
	}
	l.values, l.ends = l.values[:0], l.ends[:0]
	for i := range h.series {
		s := &h.series[i]
		if !s.listed(model.Age(int64(s.updated), l.now)) {
			continue
		}
		if value := s.value(); utf8.Valid(value) {
			l.values = append(l.values, value...)
		} else {
			l.values = append(l.values, gxml.Text(value)...)
		}
		l.ends, l.host.Metrics = append(l.ends, len(l.values)), append(l.host.Metrics, model.Metric{Descriptor: s.shape.Descriptor, Updated: int64(s.updated)})
	}
	values, start := string(l.values), 0
	for i, end := range l.ends {
		l.host.Metrics[i].Value, start = values[start:end], end
	}
	return true
}

func (t *Table) lists(h *host, now int64) bool {
	return !h.removed && !t.expired(h, now) && (h.named || now >= int64(h.created)+namePatience)
}

func (s *series) listed(age int64) bool {
	return s.flags&hasValue != 0 && !model.Expired(age, s.shape.DMax) && !s.awaitsDescription(age)
}
