// Package link is the connection that a gmond, or a child gmetad, makes to a gmetad: its
// protocol, its tokens, and the side that dials. docs/contributing/link-protocol.md has the bytes.
//
// A sender's state goes as frames, each of which holds what has changed since the one before.
// A connection carries two streams of them: the present, and when gmetad asks, the backlog.
//
// No wall clock crosses the link. A frame's time is on a clock of the sender's that never
// steps, and gmetad moves it onto its own.
package link

import "time"

const (
	// Protocol is the name, with its version, that both sides offer in the TLS handshake.
	Protocol = "ganglion-link/1"
	// Step is the time between samples.
	Step = 15 * time.Second
	// BeatEvery is the longest that a sender says nothing.
	BeatEvery = Step / 2
	// Silence is how long gmetad waits for a word before it takes the sender for gone.
	Silence = 13 * time.Second
	// AckEvery is how often gmetad says what it has recorded, which also shows that it is there.
	AckEvery = 2 * Step
	// LongestPause is the most that a sender waits before it dials again.
	LongestPause = 4 * time.Second
)

// Clock tells Unix time as it would be had nobody set the machine's clock since the given moment.
type Clock struct {
	Started time.Time
	// Ahead makes it wrong on purpose.
	Ahead time.Duration
}

// Now returns milliseconds.
func (c Clock) Now() int64 { return c.Started.Add(c.Ahead + time.Since(c.Started)).UnixMilli() }

// Skew returns the seconds by which the machine's clock has been set forward since then.
func (c Clock) Skew() int64 {
	return int64((time.Duration(time.Now().UnixMilli()-c.Now()) * time.Millisecond).Round(time.Second) / time.Second)
}
