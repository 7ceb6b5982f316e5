package channel

import (
	"cmp"
	"errors"
	"time"

	"github.com/ganglion/ganglion/conf"
)

// A burst is paced so that it fits a stock gmond's receive buffer, which holds
// about 250 datagrams.
const (
	burstSize  = 96
	burstPause = 3 * time.Millisecond
)

// Fanout sends each datagram on every channel. One goroutine at a time may use
// it, but copies may share the senders.
type Fanout struct {
	Senders []*Sender
	burst   int
	began   time.Time
}

// NewFanout returns a fanout of senders that are not yet connected.
func NewFanout(channels []conf.SendChannel) Fanout {
	var f Fanout
	for _, settings := range channels {
		f.Senders = append(f.Senders, NewSender(settings))
	}
	return f
}

// Write sends a datagram, and returns the errors of the channels that failed.
func (f *Fanout) Write(datagram []byte) (int, error) {
	if f.burst++; f.burst%burstSize == 1 {
		time.Sleep(burstPause - time.Since(f.began))
		f.began = time.Now()
	}
	var failures error
	for _, sender := range f.Senders {
		if err := sender.Write(datagram); err != nil {
			failures = errors.Join(failures, err)
		}
	}
	return len(datagram), failures
}

// Override returns the "ip:name" that override_hostname asks for, or "".
func Override(settings *conf.Gmond) string {
	if settings.OverrideHostname == "" {
		return ""
	}
	return cmp.Or(settings.OverrideIP, settings.OverrideHostname) + ":" + settings.OverrideHostname
}
