package grid

import (
	"context"
	"fmt"
	"time"
)

// slack is how early a poll may come and still find due what is due on its second.
const slack = 100 * time.Millisecond

// lane makes one kind of call on a goroutine of its own, one call at a time.
// Only the poller's goroutine touches it.
type lane struct {
	call    func(context.Context, *sheet) error
	limit   time.Duration // for one call
	running chan outcome  // nil while idle
	began   time.Time     // of the latest call, ended or not
	last    outcome
}

// outcome is what a call found. Its sheet is nil until the first has ended.
type outcome struct {
	sheet *sheet
	err   error
	asked time.Time
}

// start makes a call, unless one is under way or began less than gap ago.
func (l *lane) start(ctx context.Context, gap time.Duration) (started bool) {
	if l.call == nil || l.running != nil || time.Since(l.began) < gap-slack {
		return false
	}
	done, result := make(chan outcome, 1), outcome{sheet: &sheet{}, asked: time.Now()}
	l.running, l.began = done, result.asked
	go func() {
		defer func() {
			if cause := recover(); cause != nil {
				result.sheet, result.err = &sheet{}, unreadable("the module failed", fmt.Errorf("panic: %v", cause))
			}
			done <- result
		}()
		// Ending a little early lets the poll that falls on the limit see the outcome.
		ctx, cancel := context.WithTimeout(ctx, l.limit-slack)
		defer cancel()
		result.err = l.call(ctx, result.sheet)
	}()
	return true
}

// finish takes the outcome of the call under way, waiting for it until wait ends.
// It reports whether there was one.
func (l *lane) finish(wait context.Context) bool {
	if l.running == nil {
		return false
	}
	select {
	case l.last = <-l.running:
	case <-wait.Done():
		if len(l.running) == 0 {
			return false
		}
		l.last = <-l.running
	}
	l.running = nil
	return true
}

// pending reports whether the lane is in use and has no outcome yet.
func (l *lane) pending() bool { return l.call != nil && l.last.sheet == nil }

// ended returns a context with which finish does not wait.
func ended() context.Context {
	ctx, cancel := context.WithCancel(context.Background())
	cancel()
	return ctx
}
