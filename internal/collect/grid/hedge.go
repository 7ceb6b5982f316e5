package grid

import (
	"context"
	"time"
)

// hedged asks a question, and asks it again if a second passes without an answer.
// The first outcome counts. A request that went to a leader which has since been
// replaced may hang on, and would make the outage seem longer than it was.
func hedged(ctx context.Context, ask func(context.Context) error) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	outcomes := make(chan error, 2)
	attempt := func() { outcomes <- ask(ctx) }
	go attempt()
	defer time.AfterFunc(time.Second, attempt).Stop()
	return <-outcomes
}
