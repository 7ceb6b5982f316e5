package cluster

import (
	"cmp"
	"slices"

	"github.com/ganglion/ganglion/internal/model"
)

// expired goes by the age of the value. Stock goes by the age of the metadata,
// and so drops metrics whose values keep coming.
func (s *series) expired(now int64) bool {
	life := s.shape.DMax
	if s.flags&hasValue == 0 {
		life = cmp.Or(life, orphanLife)
	}
	return model.Expired(model.Age(int64(s.updated), now), life)
}

func (t *Table) expired(h *host, now int64) bool {
	return model.Expired(model.Age(int64(h.heard), now), t.settings.HostDMax)
}

// Sweep frees the hosts and metrics that are past their DMAX, which dumps already
// leave out. It must not be called concurrently with itself.
func (t *Table) Sweep(now int64) {
	t.mu.Lock()
	hosts := t.order
	t.mu.Unlock()
	for _, h := range hosts {
		t.sweepHost(h, now)
	}

	t.mu.Lock()
	defer t.mu.Unlock()
	if len(t.order) > t.hostCount {
		gone := func(h *host) bool { return h.removed }
		t.order = slices.DeleteFunc(slices.Clone(t.order), gone)
		t.unnamed = slices.DeleteFunc(t.unnamed, gone)
	}
}

func (t *Table) sweepHost(h *host, now int64) {
	t.mu.Lock()
	defer t.mu.Unlock()
	gone := !h.removed && t.expired(h, now)
	if gone {
		t.remove(h)
	} else if !slices.ContainsFunc(h.series, func(s series) bool { return s.expired(now) }) {
		return
	}
	var kept []series
	for _, s := range h.series {
		if !gone && !s.expired(now) {
			kept = append(kept, s)
			continue
		}
		t.drop(&s)
	}
	h.series, h.index = kept, nil
	h.indexFrom(0)
}

// drop gives back the room of a series that no host holds any more.
func (t *Table) drop(s *series) {
	t.release(s.shape)
	t.series--
	t.bytes -= seriesBytes + s.longBytes()
}
