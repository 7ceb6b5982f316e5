// Package source fetches the state of gmetad's sources: by asking for XML, or in package hub, from
// those that link to it. Either way a state is a gxml.Document, which intake takes as a poll.
package source

import (
	"errors"
	"time"

	"github.com/ganglion/ganglion/internal/budget"
	"github.com/ganglion/ganglion/internal/gxml"
	"github.com/ganglion/ganglion/internal/link"
	"github.com/ganglion/ganglion/internal/model"
)

// Poll is the outcome of asking a source.
type Poll struct {
	Document *gxml.Document
	Err      error
	Address  string
	Time     int64
	Uptime   int64 // seconds on a clock that never steps
	Took     time.Duration
}

// Linked is a poll of a source that comes by the link. All the lone nodes of a cluster are one source.
type Linked struct {
	Poll
	Label string
	Name  string // of the cluster or grid
	// Held means that a backlog is on its way, which history must get before this.
	Held bool
	// Recorded are the hosts, in a poll of the past, that are listed only for the sake of later rates.
	// Owed means that there is more to it than those.
	Recorded map[*model.Host]bool
	Owed     bool
}

// Plainly says why a source failed, and what to do if a limit is the cause.
func Plainly(err error) string {
	switch {
	case errors.Is(err, budget.ErrExceeded):
		return err.Error() + "; look for runaway names in the source, or give gmetad more"
	case errors.Is(err, gxml.ErrTooLarge):
		return err.Error() + "; see max_poll_mb, max_hosts and max_series in gmetad.conf"
	}
	return link.Plainly(err)
}
