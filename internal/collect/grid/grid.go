// Package grid holds the gmond modules that watch a grid system on this node and
// state what they find as facts (see package facts). They do not judge.
//
// A module works in three lanes, so that none can hold up another. The probe asks
// every second what only a serving system can answer. The read asks, every few
// seconds, what the member can say of itself without a quorum. The survey makes
// the costly calls, rarely. Beside them, the member's peers are tried every second.
//
// No module stores anything in the system that it watches. Neither facts nor
// errors ever quote a credential or a reply's body.
package grid

import (
	"context"
	"slices"
	"time"

	"github.com/ganglion/ganglion/internal/collect"
)

// mainGroup names the consensus group of a system that has only one.
const mainGroup = "main"

// reader reads one member of a system. It may also be a prober, a surveyor, a
// greeter or a closer. A method never overlaps itself, but may overlap the others.
type reader interface {
	// read's error decides the member's state, and its sheet is then ignored.
	read(ctx context.Context, sheet *sheet) error
}

type prober interface {
	// probe returns nil if the system serves. Otherwise it returns notServing,
	// partlyServing, errNoAnswerHere, or the error that it met. Its sheet is kept.
	probe(ctx context.Context, sheet *sheet) error
}

type surveyor interface {
	// survey's error costs only its own facts.
	survey(ctx context.Context, sheet *sheet) error
}

type greeter interface {
	// greet asks a peer something cheap that needs no login. Any reply will do.
	// It is called for several peers at once.
	greet(ctx context.Context, peer *endpoint) error
}

type closer interface {
	// close is called once, when all lanes have ended.
	close()
}

// system describes a module.
type system struct {
	name   string
	url    string   // the default
	params []string // beyond the common ones
	// voter is set if a member that has never answered is presumed to be in mainGroup.
	voter bool
	open  func(*endpoint, params) (reader, error)
	// discover returns how to watch a process, or nil if it is not a member.
	discover func(process) []finding

	// These are optional.
	readEvery, surveyEvery time.Duration
	patience               time.Duration // how long a probe may hang before that is evidence
}

func systems() []system {
	return []system{
		etcdSystem(),
		zooKeeperSystem(),
		consulSystem(),
		hazelcastSystem(),
		elasticsearchSystem(),
		kafkaSystem(),
		hbaseSystem(),
		hdfsSystem(),
		yarnSystem(),
		scaleOutSystem(),
	}
}

// New makes the module that a block names, or returns nil if it names none of
// ours. It opens nothing.
func New(block collect.Settings) (*Poller, error) {
	all := systems()
	at := slices.IndexFunc(all, func(s system) bool { return s.name+"_module" == block.Name })
	if at < 0 {
		return nil, nil
	}
	given, err := readParams(block, all[at])
	if err != nil {
		return nil, err
	}
	return newPoller(all[at], given)
}
