package aggregate

import (
	"context"
	"errors"
	"fmt"
	"hash/crc32"
	"net"
	"os"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/ganglion/ganglion/internal/gxml"
	"github.com/ganglion/ganglion/internal/model"
)

const (
	connectTimeout = 5 * time.Second
	silenceTimeout = 10 * time.Second
	// answerTimeout ends an answer that trickles on for ever.
	answerTimeout = 2 * time.Minute
)

// source is the state of one data_source.
type source struct {
	scanner *gxml.Scanner // used only by the goroutine that polls

	status  *model.Source // replaced, never changed, as views share it
	parts   []*part
	removed bool
}

func (s *source) amend(change func(*model.Source)) {
	s.status = new(*s.status)
	change(s.status)
}

// poll is the outcome of asking a source.
type poll struct {
	document *gxml.Document
	err      error
	address  string
	time     int64
	took     time.Duration
}

// Run polls every source until ctx ends.
func (a *Aggregator) Run(ctx context.Context) {
	for ctx.Err() == nil {
		select {
		case <-a.reconfigured:
		default:
		}
		round, stop := context.WithCancel(ctx)
		var pollers sync.WaitGroup
		a.mu.Lock()
		for _, s := range a.sources {
			s.scanner.Limits = a.settings.pollLimits()
			status := *s.status
			pollers.Go(func() { a.keepPolling(round, s, status) })
		}
		a.mu.Unlock()

		select {
		case <-ctx.Done():
		case <-a.reconfigured:
		}
		stop()
		pollers.Wait()
	}
}

func (a *Aggregator) keepPolling(ctx context.Context, s *source, status model.Source) {
	step := time.Duration(status.Step) * time.Second
	addresses := slices.Clone(status.Addresses)
	for preferred := status.Address; ; {
		began := time.Now()
		result := s.ask(ctx, preferFirst(addresses, preferred))
		if ctx.Err() != nil {
			return
		}
		a.commit(s, result)
		if result.err == nil {
			preferred = result.address
		}
		a.counters.missed.Add(int64(time.Since(began) / step))

		select {
		case <-ctx.Done():
			return
		case <-time.After(untilNextPoll(status.Label, step, time.Now())):
		}
	}
}

// untilNextPoll gives each source a fixed second of its step, which levels the load.
// Those of one second go together, since waking costs more than a small poll does.
func untilNextPoll(label string, step time.Duration, now time.Time) time.Duration {
	// Mid-second, so that a little delay never changes the source's LOCALTIME.
	hash := time.Duration(crc32.ChecksumIEEE([]byte(label)))
	phase := hash%(step/time.Second)*time.Second + 300*time.Millisecond
	return step - (time.Duration(now.UnixNano())-phase)%step
}

func preferFirst(addresses []string, preferred string) []string {
	i := slices.Index(addresses, preferred)
	if i <= 0 {
		return addresses
	}
	return slices.Concat(addresses[i:i+1], addresses[:i], addresses[i+1:])
}

// ask tries the addresses in turn until one gives a whole document.
func (s *source) ask(ctx context.Context, addresses []string) poll {
	var failures []string
	for _, address := range addresses {
		result := s.askAddress(ctx, address)
		if result.err == nil {
			return result
		}
		failures = append(failures, address+": "+plainly(result.err))
	}
	return poll{err: errors.New(strings.Join(failures, "; ")), time: time.Now().Unix()}
}

func (s *source) askAddress(ctx context.Context, address string) poll {
	ctx, cancel := context.WithTimeout(ctx, answerTimeout)
	defer cancel()
	conn, err := (&net.Dialer{Timeout: connectTimeout, KeepAlive: -1}).DialContext(ctx, "tcp", address)
	if err != nil {
		return poll{err: err}
	}
	defer conn.Close()
	defer context.AfterFunc(ctx, func() { _ = conn.Close() })()

	began := time.Now()
	document, err := s.scanner.Scan(readInBulk(conn.(*net.TCPConn)), began.Unix())
	if err != nil && ctx.Err() != nil {
		err = fmt.Errorf("the answer had not ended after %v", answerTimeout)
	}
	return poll{document: document, err: err, address: address, time: began.Unix(), took: time.Since(began)}
}

// plainly drops the parts of a network error that mean nothing to an operator.
func plainly(err error) string {
	if lookup, ok := errors.AsType[*net.DNSError](err); ok {
		return "cannot look up the name: " + lookup.Err
	}
	if call, ok := errors.AsType[*os.SyscallError](err); ok {
		return call.Err.Error()
	}
	if network, ok := errors.AsType[net.Error](err); ok && network.Timeout() {
		return "no answer in time"
	}
	if errors.Is(err, gxml.ErrMemory) {
		return err.Error() + ", which is half of what gmetad has; check the source, or give gmetad more"
	}
	if errors.Is(err, gxml.ErrTooLarge) {
		return err.Error() + "; see max_poll_mb, max_hosts and max_series in gmetad.conf"
	}
	return err.Error()
}
