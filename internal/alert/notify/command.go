package notify

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"syscall"
	"time"

	"github.com/ganglion/ganglion/internal/alert"
)

const commandTimeout = 30 * time.Second

// runCommand uses no shell, and puts nothing from an alert among the arguments.
func (d destination) runCommand(ctx context.Context, m message) error {
	input, err := json.Marshal(d.webhookMessage(m))
	if err != nil {
		return refusal{err}
	}
	ctx, cancel := context.WithTimeout(ctx, commandTimeout)
	defer cancel()
	cmd := exec.CommandContext(ctx, d.Command[0], d.Command[1:]...) //nolint:gosec // The configuration names it.
	cmd.Stdin, cmd.Stdout, cmd.Stderr = bytes.NewReader(input), d.output, d.output
	cmd.Env = append(os.Environ(),
		"GANGLION_STATUS="+m.status(), "GANGLION_SEVERITY="+m.level().String(),
		"GANGLION_SUBJECT=["+m.headword()+"] "+m.title(), "GANGLION_TEXT="+m.body(), "GANGLION_LINK="+d.links.toMessage(m),
		"GANGLION_CLUSTER="+oneLine(sharedLabel(m.news, alert.ClusterLabel)), "GANGLION_HOSTS="+hostsOf(m.subject(), maxHostList),
	)
	cmd.SysProcAttr, cmd.WaitDelay = &syscall.SysProcAttr{Setpgid: true}, time.Second
	cmd.Cancel = func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) }
	err = cmd.Run()
	_, exited := errors.AsType[*exec.ExitError](err)
	switch {
	case err == nil, errors.Is(err, exec.ErrWaitDelay): // It may leave work running in the background.
		return nil
	case errors.Is(ctx.Err(), context.DeadlineExceeded):
		return fmt.Errorf("it did not finish within %v", commandTimeout)
	case ctx.Err() != nil:
		return ctx.Err()
	case exited:
		return refusal{fmt.Errorf("it ended with %w; gmetad --notify-test shows what it prints", err)}
	}
	return err
}
