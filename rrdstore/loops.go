package rrdstore

import (
	"context"
	"time"
)

// every runs a task at each tick and each wake-up, until ctx ends.
func every(ctx context.Context, wake <-chan struct{}, task func(elapsed time.Duration)) {
	ticker := time.NewTicker(tick)
	defer ticker.Stop()
	for last := time.Now(); ; {
		select {
		case <-ctx.Done():
			return
		case <-ticker.C:
		case <-wake:
		}
		now := time.Now()
		task(now.Sub(last))
		last = now
	}
}

// start runs three loops, so that the journal's sync waits for no file and
// updates wait for no creation.
func (s *Store) start() {
	var ctx context.Context
	ctx, s.stop = context.WithCancel(context.Background())
	s.loops.Go(func() {
		every(ctx, nil, func(time.Duration) { _ = s.journal.sync() })
	})
	s.loops.Go(func() {
		every(ctx, s.wakeWriter, func(elapsed time.Duration) {
			switch {
			case !s.watcher.follow(settleTime):
			case s.pending.underPressure():
				_, _ = s.sweeper.writeEverything(ctx, briefRecall)
			default:
				s.sweeper.writePaced(ctx, elapsed)
			}
		})
	})
	s.loops.Go(func() {
		every(ctx, s.wakeKeeper, func(elapsed time.Duration) {
			if !s.watcher.follow(settleTime) {
				return
			}
			_, _ = s.creator.createQueued(int64(float64(s.options.CreateRate) * min(elapsed, tick).Seconds()))
			if s.checkpointer.isDue() {
				_ = s.checkpointer.run()
			}
		})
	})
}
