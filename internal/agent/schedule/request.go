package schedule

import (
	"bytes"
	"strings"

	"github.com/ganglion/ganglion/xdrproto"
)

// Request notes a request for metadata. The answer waits until the scheduler next
// wakes, which spreads out the answers of a multicast group's many hosts.
func (s *Scheduler) Request(p *xdrproto.Packet) {
	name := p.Name
	if bytes.IndexByte(name, ':') >= 0 {
		name = []byte(requestKey(string(name)))
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, e := range s.byName[string(name)] {
		if !p.Spoof || e.Host == string(p.Host) {
			e.requested.Store(true)
		}
	}
}

// requestKey is the same for a name before and after a receiver has replaced its colons.
func requestKey(name string) string { return strings.ReplaceAll(name, ":", "_") }

func (s *Scheduler) index() {
	byName := map[string][]*entry{}
	for _, g := range s.groups {
		for _, e := range g.entries {
			key := requestKey(e.Name)
			byName[key] = append(byName[key], e)
		}
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.byName = byName
}

func (s *Scheduler) answerRequests() {
	for _, g := range s.groups {
		for _, e := range g.entries {
			if !e.requested.Swap(false) {
				continue
			}
			g.owe(e)
			// Whoever lacks this has missed our start, and would otherwise wait up to
			// an hour for the constants.
			s.greetingOwed = s.greetingOwed || e.Name == "heartbeat"
		}
	}
	if s.greetingOwed && s.now >= s.greetAt {
		s.greetingOwed, s.greetAt = false, s.now+greetingPeriod
		s.oweEverything()
	}
}
