package cluster

import (
	"cmp"

	"github.com/ganglion/ganglion/internal/gxml"
)

// In seconds.
const (
	// A new host is kept out of the XML this long at most while its name is looked
	// up. gmetad files history by name, and would keep the address as a second host.
	namePatience = 5
	// While DNS does not answer, the pause grows with the host's age between these.
	lookupRetry, slowestRetry = 30, 600
	lookupPeriod              = 3600
)

// naming is the progress of a host's reverse lookup.
type naming struct {
	named     bool // a lookup has ended, or none is needed
	lookingUp bool
	lookupAt  uint32
}

func (t *Table) queueLookup(h *host, now uint32) bool {
	if now < h.lookupAt || h.lookingUp || h.spoof != "" {
		return false
	}
	h.lookingUp = true
	t.unnamed = append(t.unnamed, h)
	return true
}

// NextUnnamed returns an address whose name should be looked up, if there is one.
// The caller must then call Name.
func (t *Table) NextUnnamed() (ip string, ok bool) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if len(t.unnamed) == 0 {
		t.unnamed = nil
		return "", false
	}
	ip, t.unnamed = t.unnamed[0].ip, t.unnamed[1:]
	return ip, true
}

// Name ends a lookup. An empty name leaves the host the one it has, which at
// first is its address. If DNS did not answer, the lookup is soon tried again.
func (t *Table) Name(ip, name string, answered bool, now int64) {
	t.mu.Lock()
	defer t.mu.Unlock()
	h := t.hosts[ip]
	if h == nil || !h.lookingUp {
		return
	}
	h.naming = naming{named: true, lookupAt: uint32(now) + min(max(uint32(now)-h.created, lookupRetry), slowestRetry)}
	if answered {
		h.lookupAt = uint32(now) + lookupPeriod
	}
	if name != "" {
		t.releaseName(h)
		h.name = gxml.Text([]byte(name))
	}
	t.mergeNamesakes(h)
}

// NameOf returns the name of the host with the given address, or "" if there is none.
func (t *Table) NameOf(ip string) string {
	t.mu.Lock()
	defer t.mu.Unlock()
	if h := cmp.Or(t.hosts[ip], t.byAddress[ip]); h != nil {
		return h.name
	}
	return ""
}
