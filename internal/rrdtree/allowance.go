package rrdtree

import (
	"strings"
	"sync/atomic"

	"github.com/ganglion/ganglion/internal/history"
	"github.com/ganglion/ganglion/internal/history/row"
	"github.com/ganglion/ganglion/internal/model"
)

// A file is large and stays for good, so a host that keeps inventing names must not get
// one for each. History has all of them meanwhile, and a late file is filled from it.
const (
	// lasting is how many seconds a name past the allowance must be sent for.
	lasting = 6 * 60 * 60
	// ordinaryFiles is more than gmond's own metrics need. A host that has or sends
	// more names is the first to be refused files when the disk runs short.
	ordinaryFiles = 100
)

// state says whether a series has a file, and why.
type state uint8

const (
	undecided   state = iota // it has had no value yet
	unwanted                 // it is an exporter's, or its type is only a guess
	waiting                  // it is past the allowance, and has yet to last
	sumWaiting               // it is the sum of series that all wait
	filed                    // it has a file, or is getting one
	filedIfRoom              // the same, unless the disk is short
	sumFiled                 // it is the sum of a series that is filed
	sumIfRoom                // or of one that is filed if there is room
)

func (s state) filed() bool { return s >= filed }

// holders counts the series of one name, on any host.
type holders struct{ waiting, filed, filedIfRoom int32 }

// allowance decides which series get files.
type allowance struct {
	history *history.Store
	view    *history.View // kept for a batch, as a flood has many names to look up
	files   int           // for each host
	names   map[string]holders
	waiting atomic.Int64
}

// judge moves on the state of a series that has a value and no file.
func (a *allowance) judge(h *host, s *series, column row.Column, now int64) {
	name := h.named(column.Name)
	switch {
	case s.state == unwanted:
		return
	case s.state != undecided:
	case h.files.has(name.Metric):
		a.move(s, name.Metric, filed)
		return
	case column.Kind == row.Guess:
		// Stock would go by the file's type for ever, so none is made while the slope is a guess.
		s.state = unwanted
		return
	}
	// A sum follows its parts, so that one host's flood costs no other name its sums.
	// A child grid sends only sums, and has an allowance like a host.
	var parts holders
	if name.IsSummary() {
		parts = a.names[name.Metric]
	}
	next := waiting
	switch {
	case parts.filed > 0:
		next = sumFiled
	case parts.filedIfRoom > 0:
		next = sumIfRoom
	case parts.waiting > 0 && s.state != waiting:
		next = sumWaiting
	case h.files.count < min(ordinaryFiles, a.files) && !h.crowded:
		next = filed
	case h.files.count < a.files || a.hasLasted(s, name, now):
		next = filedIfRoom
	}
	if next.filed() {
		h.files.count++
	}
	a.move(s, name.Metric, next)
}

func (a *allowance) hasLasted(s *series, name model.Series, now int64) bool {
	if s.state == waiting {
		return now-int64(s.since) >= lasting
	}
	s.since = uint32(now)
	return a.sentBefore(name, now-lasting)
}

// sentBefore needs a call of closeView after it.
func (a *allowance) sentBefore(series model.Series, before int64) bool {
	if a.view == nil {
		a.view = a.history.View()
	}
	return sentBefore(a.view, series, before)
}

func (a *allowance) closeView() {
	if a.view != nil {
		a.view.Close()
		a.view = nil
	}
}

// move changes a series' state, and keeps the counts.
func (a *allowance) move(s *series, name string, to state) {
	if s.state == to {
		return
	}
	held, listed := a.names[name]
	for _, change := range [...]struct {
		state state
		by    int32
	}{{s.state, -1}, {to, 1}} {
		switch change.state {
		case waiting:
			held.waiting += change.by
			a.waiting.Add(int64(change.by))
		case filed:
			held.filed += change.by
		case filedIfRoom:
			held.filedIfRoom += change.by
		default:
		}
	}
	switch s.state = to; {
	case held == holders{}:
		delete(a.names, name)
	case listed:
		a.names[name] = held
	default:
		a.names[strings.Clone(name)] = held // The name is part of a whole shape.
	}
}
