// Package follow is what the outputs that follow the log have in common.
package follow

import (
	"log/slog"
	"sync"

	"github.com/ganglion/ganglion/internal/export"
	"github.com/ganglion/ganglion/internal/history"
	"github.com/ganglion/ganglion/internal/model"
)

// Backlog is an output's place in the log. It reports the samples that the output will never get.
type Backlog struct {
	*history.Follower
	output, remedy string
	log            *slog.Logger
	closing        bool

	mu              sync.Mutex
	reported        history.FollowerStats
	losing, damaged export.Fault
}

// NewBacklog takes the follower. The remedy is what to do when samples are dropped.
func NewBacklog(follower *history.Follower, output, remedy string, log *slog.Logger) *Backlog {
	return &Backlog{Follower: follower, output: output, remedy: remedy, log: log}
}

// Await waits for the log to grow. Once the output is closing, it allows one last look and then reports false.
func (b *Backlog) Await(closing <-chan struct{}) bool {
	select {
	case <-b.Wake():
		return true
	case <-closing:
		first := !b.closing
		b.closing = true
		return first
	}
}

// Troubles says if samples were lost lately.
func (b *Backlog) Troubles() []model.Trouble {
	b.mu.Lock()
	defer b.mu.Unlock()
	stats := b.Stats()
	if stats.Dropped > b.reported.Dropped && b.losing.Raise("Too many samples wait, and the oldest will not be sent; "+b.remedy+".") {
		b.log.Error("dropping the oldest samples for " + b.output)
	}
	if stats.Damaged > b.reported.Damaged && b.damaged.Raise("Part of the log was damaged and was not sent; unless gmetad or its machine crashed, check the disk that holds state_dir.") {
		b.log.Warn("skipping a damaged part of the log for "+b.output, "bytes", stats.Damaged-b.reported.Damaged)
	}
	b.reported = stats
	return export.Troubles(b.output, &b.losing, &b.damaged)
}
