package cluster

import (
	"bytes"
	"cmp"
	"net/netip"
	"strings"

	"github.com/ganglion/ganglion/internal/gxml"
	"github.com/ganglion/ganglion/internal/model"
	"github.com/ganglion/ganglion/xdrproto"
)

// A plain packet is about the machine at its source address, which is keyed by that
// address. A spoofed one is about that machine too if it gives one of the machine's
// names. Any other name is a host of its own, keyed by address and name together.

// hostOf finds or makes the host that a packet is about.
func (t *Table) hostOf(p *xdrproto.Packet, source netip.Addr, now uint32) (*host, Refusal) {
	if p.Spoof {
		return t.spoofedHost(p, now)
	}
	t.key = source.WithZone("").AppendTo(t.key[:0])
	// A second gmond, beside one that overrides its name, is a host of its own.
	if h := t.hosts[string(t.key)]; h != nil && (h.spoof == "" || startTime(p) == 0) {
		return h, NotRefused
	}
	ip := string(t.key)
	return t.add(&host{key: ip, ip: ip, name: ip, created: now})
}

func (t *Table) spoofedHost(p *xdrproto.Packet, now uint32) (*host, Refusal) {
	ip, name := t.splitSpoof(p.Host)
	if len(ip) == 0 || len(name) == 0 {
		return nil, Nameless
	}
	machine := t.hosts[string(ip)]
	t.key = spoofKey(t.key[:0], ip, name)
	own := t.hosts[string(t.key)]
	if machine != nil && machine.answersTo(name) {
		t.merge(own, machine)
		return machine, NotRefused
	}
	if own != nil {
		return own, NotRefused
	}
	h := &host{key: string(t.key), ip: string(ip), name: gxml.Text(name), spoof: string(p.Host), created: now}
	h.named = true
	return t.add(h)
}

// spoofKey ignores letter case in the name, as DNS and gmetad do.
func spoofKey[Text string | []byte](key []byte, ip, name Text) []byte {
	key = append(append(key, ip...), 0)
	for i := range len(name) {
		letter := name[i]
		if 'A' <= letter && letter <= 'Z' {
			letter += 'a' - 'A'
		}
		key = append(key, letter)
	}
	return key
}

func (t *Table) add(h *host) (*host, Refusal) {
	h.location = model.Unspecified
	if t.hostCount >= t.settings.MaxHosts {
		return nil, TooManyHosts
	}
	if !t.reserve(h.bytes()) {
		return nil, TooMuchMemory
	}
	t.hosts[h.key] = h
	t.byAddress[h.ip] = cmp.Or(t.byAddress[h.ip], h)
	t.hostCount++
	t.order = append(t.order, h)
	return h, NotRefused
}

// remove forgets a host, but not its series. Sweep takes it out of the order.
func (t *Table) remove(h *host) {
	for _, key := range []string{h.key, h.ip} {
		if t.hosts[key] == h {
			delete(t.hosts, key)
		}
	}
	if t.byAddress[h.ip] == h {
		delete(t.byAddress, h.ip)
	}
	t.releaseName(h)
	h.removed = true
	t.hostCount--
	t.bytes -= h.bytes()
}

// splitSpoof reads "ip:name". It splits at the first colon, as stock does, unless
// that would cut an IPv6 address.
func (t *Table) splitSpoof(spoof []byte) (ip, name []byte) {
	ip, name, _ = bytes.Cut(spoof, []byte(":"))
	last, middle := bytes.LastIndexByte(spoof, ':'), len(spoof)/2
	switch {
	case last <= len(ip):
		return ip, name
	case spoof[middle] == ':' && bytes.Equal(spoof[:middle], spoof[middle+1:]):
		last = middle // the address is the name too
	}
	if t.byAddress[string(spoof[:last])] == nil {
		if _, err := netip.ParseAddr(string(spoof[:last])); err != nil {
			return ip, name
		}
	}
	return spoof[:last], spoof[last+1:]
}

// answersTo reports whether a name is the host's address, its name, or what its
// gmond calls it. Either name may lack the domain.
func (h *host) answersTo(name []byte) bool {
	short, _, _ := bytes.Cut(name, []byte("."))
	for _, own := range [...]string{h.name, h.hostname} {
		ownShort, _, _ := strings.Cut(own, ".")
		if equalFold(own, name) || own != h.ip && (equalFold(ownShort, name) || equalFold(own, short)) {
			return true
		}
	}
	return h.ip == string(name)
}

func equalFold(a string, b []byte) bool {
	return len(a) == len(b) && len(a) > 0 && bytes.EqualFold([]byte(a), b)
}

// introduce learns from a gmond's heartbeat who the machine at the source address is.
func (t *Table) introduce(h *host, p *xdrproto.Packet, source netip.Addr) {
	if !p.Spoof {
		if len(p.Host) <= longestHostname && h.hostname != string(p.Host) {
			h.hostname = string(p.Host)
			t.mergeNamesakes(h)
		}
		return
	}
	// A gmond that overrides its name and keeps its address also stands for the plain
	// senders on its machine, such as Hadoop.
	t.key = source.WithZone("").AppendTo(t.key[:0])
	if plain := t.hosts[h.ip]; h.ip == string(t.key) && (plain == nil || plain.started == 0) {
		t.merge(plain, h)
		t.hosts[h.ip] = h
	}
}

// mergeNamesakes gives a machine what was spoofed under its names before they were known.
func (t *Table) mergeNamesakes(h *host) {
	for _, name := range []string{h.name, h.hostname, h.ip} {
		short, _, _ := strings.Cut(name, ".")
		for _, candidate := range []string{name, short} {
			if h.answersTo([]byte(candidate)) {
				t.merge(t.hosts[string(spoofKey(nil, h.ip, candidate))], h)
			}
		}
	}
}

// merge moves a host's series to another that has turned out to be the same, and forgets it.
func (t *Table) merge(from, to *host) {
	if from == nil || from == to {
		return
	}
	for _, s := range from.series {
		held := to.find([]byte(s.shape.name))
		if held == nil {
			to.series = append(to.series, s)
			to.indexFrom(len(to.series) - 1)
			continue
		}
		if s.updated > held.updated {
			s, *held = *held, s
		}
		t.drop(&s)
	}
	to.heard, from.series = max(to.heard, from.heard), nil
	t.remove(from)
}

// sharesName returns another host that has been heard under this one's name since this
// one last was. A host that has moved to a new address does not take turns so.
func (t *Table) sharesName(h *host) *host {
	name := strings.ToLower(h.name)
	other := t.byName[name]
	t.byName[name] = h
	if other == nil || other == h || h.heard == 0 {
		return nil
	}
	return other
}

func (t *Table) releaseName(h *host) {
	if name := strings.ToLower(h.name); t.byName[name] == h {
		delete(t.byName, name)
	}
}
