package inventory

import (
	"hash/maphash"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/ganglion/ganglion/internal/model"
)

const (
	// DefaultMaxBytes allows about 100,000 different metrics, on any number of hosts that are alike.
	DefaultMaxBytes = 64 << 20
	entryBytes      = 8
	descriptorBytes = 600
)

// list is descriptors sorted by name, which hosts that are alike share. nil is empty.
type list struct {
	descriptors []*model.Descriptor
	identity    uint64
	users       int
}

func (l *list) all() []*model.Descriptor {
	if l == nil {
		return nil
	}
	return l.descriptors
}

// lists holds each list once, and counts the memory that they keep alive.
type lists struct {
	seed       maphash.Seed
	byIdentity map[uint64]*list
	uses       map[*model.Descriptor]int
	nameOnly   map[string]*model.Descriptor
	bytes      *atomic.Int64
}

func newLists() lists {
	return lists{maphash.MakeSeed(), map[uint64]*list{}, map[*model.Descriptor]int{}, map[string]*model.Descriptor{}, new(atomic.Int64)}
}

// hash is added up over a list's descriptors, in any order, to give its identity.
func (s lists) hash(descriptor *model.Descriptor) uint64 {
	return maphash.Comparable(s.seed, descriptor)
}

// named returns the one descriptor for metrics of which only this name is known.
func (s lists) named(name string) *model.Descriptor {
	if s.nameOnly[name] == nil {
		s.nameOnly[name] = model.NameOnly(name)
	}
	return s.nameOnly[name]
}

// take returns the list of these descriptors, to be released later.
func (s lists) take(descriptors []*model.Descriptor) *list {
	if len(descriptors) == 0 {
		return nil
	}
	var identity uint64
	for _, descriptor := range descriptors {
		identity += s.hash(descriptor)
	}
	l := s.byIdentity[identity]
	if l == nil {
		l = &list{descriptors: slices.Clone(descriptors), identity: identity}
		slices.SortFunc(l.descriptors, func(a, b *model.Descriptor) int { return strings.Compare(a.Name, b.Name) })
		s.byIdentity[identity] = l
		s.count(l, 1)
	}
	l.users++
	return l
}

func (s lists) release(taken ...*list) {
	for _, l := range taken {
		if l == nil {
			continue
		}
		if l.users--; l.users == 0 {
			delete(s.byIdentity, l.identity)
			s.count(l, -1)
		}
	}
}

func (s lists) count(l *list, by int) {
	before := len(s.uses)
	for _, descriptor := range l.descriptors {
		if s.uses[descriptor] += by; s.uses[descriptor] == 0 {
			if delete(s.uses, descriptor); s.nameOnly[descriptor.Name] == descriptor {
				delete(s.nameOnly, descriptor.Name)
			}
		}
	}
	s.bytes.Add(int64(by*len(l.descriptors)*entryBytes + (len(s.uses)-before)*descriptorBytes))
}
