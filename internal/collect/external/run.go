package external

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os/exec"
	"time"

	"github.com/ganglion/ganglion/internal/collect/procgroup"
)

const (
	// A script may print baseOutput bytes, and seriesOutput for each series that it may have.
	baseOutput, seriesOutput = 1 << 20, 1 << 10
	// grace is how long its pipes may stay open after it has ended, and half of how long it may take to die.
	grace = time.Second
)

// run returns what the script printed, if it ended well. Nothing that it starts outlives the run.
func (s *Script) run(ctx context.Context) ([]byte, error) {
	if s.running != nil && len(s.running) == 0 {
		return nil, errors.New("an earlier run cannot be killed, so no other is started; look for a hung file system or device")
	}
	ctx, stop := context.WithTimeoutCause(ctx, s.Limit, fmt.Errorf("it was killed after %v; see param timeout", s.Limit))
	defer stop()
	ctx, abort := context.WithCancelCause(ctx)
	defer abort(nil)
	most := baseOutput + seriesOutput*s.MaxSeries
	stdout, stderr := &capture{most: most, abort: abort}, &capture{most: baseOutput, abort: abort}
	shell := procgroup.Shell(s.Command)
	cmd := exec.CommandContext(ctx, shell[0], shell[1:]...)
	cmd.Stdout, cmd.Stderr, cmd.WaitDelay = stdout, stderr, grace
	cmd.Cancel = func() error {
		procgroup.Kill(cmd)
		return nil
	}
	procgroup.Isolate(cmd)
	if err := cmd.Start(); err != nil {
		return nil, err
	}
	ended := make(chan error, 1)
	go func() {
		err := cmd.Wait()
		procgroup.Kill(cmd)
		ended <- err
	}()
	var err error
	select {
	case err = <-ended:
	case <-ctx.Done():
		select {
		case <-ended:
		case <-time.After(2 * grace):
			s.running = ended
		}
	}
	switch {
	case ctx.Err() != nil:
		return nil, context.Cause(ctx)
	case errors.Is(err, exec.ErrWaitDelay):
		return nil, errors.New("it left a process running that held its output open; have it wait for its children")
	case err != nil:
		return nil, fmt.Errorf("%w%s", err, stderr.lastLine())
	}
	return stdout.text, nil
}

// capture keeps a script's output, and ends the script if it floods.
type capture struct {
	text  []byte
	most  int
	abort context.CancelCauseFunc
}

func (c *capture) Write(p []byte) (int, error) {
	if len(c.text)+len(p) > c.most {
		err := fmt.Errorf("it was killed for printing more than %d kB", c.most>>10)
		c.abort(err)
		return 0, err
	}
	c.text = append(c.text, p...)
	return len(p), nil
}

func (c *capture) lastLine() string {
	text := bytes.TrimSpace(c.text)
	if len(text) == 0 {
		return ""
	}
	return fmt.Sprintf(": %.200s", text[bytes.LastIndexByte(text, '\n')+1:])
}
