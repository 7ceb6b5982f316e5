package follow

import (
	"context"
	"sync"
	"time"
)

// Task is an output's goroutine.
type Task struct {
	closing, ended chan struct{}
	once           sync.Once
	cancel         context.CancelFunc
}

// Go starts the work. It should return when it has nothing to do after closing is closed, and at once when ctx ends.
func Go(work func(ctx context.Context, closing <-chan struct{})) *Task {
	ctx, cancel := context.WithCancel(context.Background())
	t := &Task{closing: make(chan struct{}), ended: make(chan struct{}), cancel: cancel}
	go func() {
		defer close(t.ended)
		work(ctx, t.closing)
	}()
	return t
}

// Stop gives the work some time to finish, and waits for it.
func (t *Task) Stop(grace time.Duration) {
	defer t.cancel()
	defer time.AfterFunc(grace, t.cancel).Stop()
	t.once.Do(func() { close(t.closing) })
	<-t.ended
}
