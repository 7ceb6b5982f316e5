package notify

import (
	"context"
	"net/http"
	"slices"
	"time"

	"github.com/ganglion/ganglion/internal/outbound"
)

const (
	beatEvery = 30 * time.Second
	// judgedWithin is the most seconds since alerts were last looked for in a gmetad that works.
	judgedWithin = 90
	// voicelessAfter is the seconds for which every receiver may fail before the switch is left to tell of it.
	voicelessAfter = 10 * 60
)

// heartbeat calls a dead man's switch.
type heartbeat struct {
	destination
	outage outage
}

// atWork reports whether a trouble would be seen, judged and told.
func (n *Notifier) atWork(receivers []*receiver) bool {
	now := time.Now().Unix()
	voiced := len(receivers) == 0 || slices.ContainsFunc(receivers, func(r *receiver) bool {
		since, _ := r.outage.get()
		return since == 0 || now-max(since, r.outage.lastReached()) < voicelessAfter
	})
	return voiced && now-n.options.Feed.Evaluated() <= judgedWithin && n.options.Polling()
}

func (h *heartbeat) run(ctx context.Context, atWork func() bool) {
	for pause, failures := time.Duration(0), 0; outbound.Pause(ctx, pause); {
		if pause = time.Second; !atWork() {
			continue
		}
		switch err := h.beat(ctx); {
		case ctx.Err() != nil:
		case err != nil:
			h.outage.fail("cannot call the heartbeat; will retry", h.name, err)
			pause = outbound.Backoff{First: firstRetry, Longest: beatEvery}.After(failures)
			failures++
		default:
			h.outage.succeed()
			h.outage.end()
			pause, failures = beatEvery, 0
		}
	}
}

func (d destination) beat(ctx context.Context) error { return d.request(ctx, http.MethodGet, nil, "") }
