package remotewrite

import (
	"context"
	"errors"
	"fmt"
	"hash/maphash"
	"log/slog"
	"net/http"
	"sync/atomic"
	"time"

	"github.com/klauspost/compress/s2"

	"github.com/ganglion/ganglion/internal/export"
	"github.com/ganglion/ganglion/internal/export/remote"
)

// sender makes one request at a time, which keeps every series in order.
type sender struct {
	log     *slog.Logger
	client  atomic.Pointer[remote.Client]
	changed chan struct{} // the client is new

	strikes strikes
	packed  []byte

	oldest                           atomic.Int64 // milliseconds; 0 when idle
	sent, refused, requests, retries atomic.Int64
	unreachable, refusing            export.Fault
}

func newSender(log *slog.Logger) *sender {
	return &sender{log: log, strikes: strikes{maphash.MakeSeed(), map[uint64]uint8{}}, changed: make(chan struct{}, 1)}
}

func (s *sender) setClient(client *remote.Client) {
	if s.client.Swap(client) != nil {
		select {
		case s.changed <- struct{}{}:
		default:
		}
	}
}

func (s *sender) lag() time.Duration {
	if oldest := s.oldest.Load(); oldest != 0 {
		return max(time.Since(time.UnixMilli(oldest)), 0)
	}
	return 0
}

// insist repeats a request until the store takes it, refuses its samples, or ctx
// ends. With doubt, a refusal is believed only if an empty request is taken, since
// VictoriaMetrics answers a wrong path just as it answers a bad sample.
func (s *sender) insist(ctx context.Context, request []byte, doubt bool) error {
	for failures := 1; ; failures++ {
		err := s.post(ctx, request)
		if ctx.Err() != nil {
			return ctx.Err()
		}
		if err == nil || blamesSamples(err) && (!doubt || s.post(ctx, nil) == nil) {
			if s.unreachable.Clear() {
				s.log.Info("the remote store takes samples again")
			}
			return err
		}
		s.retries.Add(1)
		if s.unreachable.Raise(fmt.Sprintf("Samples cannot be sent (%v) and are being kept; check the store, remote_write_url and the credentials.", err)) {
			s.log.Warn("cannot write to the remote store", "error", err)
		}
		pause := export.Backoff(failures)
		if answer, ok := errors.AsType[*remote.Refusal](err); ok {
			pause = max(pause, answer.RetryAfter)
		}
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-s.changed:
		case <-time.After(pause):
		}
	}
}

// blamesSamples is false of the 4xx answers that are about the address or the
// credentials. Dropping samples for those would turn a typing error into data loss.
func blamesSamples(err error) bool {
	answer, ok := errors.AsType[*remote.Refusal](err)
	if !ok {
		return false
	}
	switch answer.Status {
	case http.StatusUnauthorized, http.StatusForbidden, http.StatusNotFound, http.StatusMethodNotAllowed,
		http.StatusProxyAuthRequired, http.StatusRequestTimeout, http.StatusTooManyRequests:
		return false
	}
	return answer.Status/100 == 4
}

func (s *sender) compress(request []byte) []byte {
	s.packed = s2.EncodeSnappy(s.packed[:cap(s.packed)], request)
	return s.packed
}

func (s *sender) post(ctx context.Context, request []byte) error {
	s.requests.Add(1)
	err := s.client.Load().Write(ctx, s.compress(request))
	if err != nil {
		s.packed = nil // The transport may still be reading it.
	}
	return err
}
