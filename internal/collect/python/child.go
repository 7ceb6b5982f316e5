package python

import (
	"bufio"
	"bytes"
	"context"
	_ "embed"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"os"
	"os/exec"
	"sync"
	"time"

	"github.com/ganglion/ganglion/internal/collect/procgroup"
)

//go:embed runner.py
var runner string

// bootstrap takes the runner from the environment, which keeps it out of ps,
// after removing the working directory from the import path.
const bootstrap = `import os, sys; sys.path[:] = filter(None, sys.path); exec(os.environ.pop("GMOND_RUNNER"))`

const (
	// maxReply bounds one line from the child. That is room for some 200,000 descriptors.
	maxReply = 64 << 20
	// cleanupLimit is a little longer than the runner gives metric_cleanup.
	cleanupLimit = 3 * time.Second
)

// setup is the first line to the child.
type setup struct {
	Path       string            `json:"path"`
	Params     map[string]string `json:"params"`
	DebugLevel int               `json:"debug_level"`
}

// reply is a line from the child.
type reply struct {
	Descriptors []descriptor `json:"descriptors"`
	Value       *string      `json:"value"`
	Error       string       `json:"error"`
	// The rest qualifies an error.
	Python2     bool `json:"python2"`      // it is a sure sign of Python 2 code
	WrongPython bool `json:"wrong_python"` // another interpreter might not have it
	ThreadDied  bool `json:"thread_died"`  // it is the traceback of a thread
}

// child is one run of the interpreter, in a process group of its own.
type child struct {
	cmd      *exec.Cmd
	started  time.Time
	kill     context.CancelFunc
	requests *os.File
	replies  chan reply // closed when the process has ended
	ended    error      // set before replies is closed
	output   *output
}

func startChild(interpreter, name string, log *slog.Logger) (*child, error) {
	ctx, kill := context.WithCancel(context.Background())
	c := &child{started: time.Now(), kill: kill, replies: make(chan reply), output: &output{log: log}}
	c.cmd = exec.CommandContext(ctx, interpreter, "-u", "-B", "-c", bootstrap, name)
	c.cmd.Env = append(os.Environ(), "GMOND_RUNNER="+runner)
	c.cmd.WaitDelay = time.Second
	procgroup.Isolate(c.cmd)
	stdin, requests, err := os.Pipe()
	if err != nil {
		kill()
		return nil, err
	}
	defer stdin.Close()
	lines, stdout := io.Pipe()
	c.requests, c.cmd.Stdin, c.cmd.Stdout, c.cmd.Stderr = requests, stdin, stdout, c.output
	if err := c.cmd.Start(); err != nil {
		kill()
		return nil, errors.Join(err, requests.Close())
	}
	go func() {
		_ = c.cmd.Wait()
		procgroup.Kill(c.cmd)
		_ = stdout.Close()
	}()
	go c.listen(ctx, lines)
	return c, nil
}

// listen passes on replies until the process ends, and ends it if it talks nonsense.
func (c *child) listen(ctx context.Context, lines io.Reader) {
	defer close(c.replies)
	scanner := bufio.NewScanner(lines)
	scanner.Buffer(nil, maxReply)
	var garbled error
	for garbled == nil && scanner.Scan() {
		var r reply
		if garbled = json.Unmarshal(scanner.Bytes(), &r); garbled == nil {
			select {
			case c.replies <- r:
			case <-ctx.Done():
			}
		}
	}
	if garbled = errors.Join(garbled, scanner.Err()); garbled != nil {
		c.kill()
	}
	_, _ = io.Copy(io.Discard, lines)
	c.ended = errors.Join(garbled, fmt.Errorf("its process ended (%v)%s", c.cmd.ProcessState, c.output.lastWords()))
}

// send writes one line. If the child is gone, receive says why.
func (c *child) send(ctx context.Context, request any) {
	stop := context.AfterFunc(ctx, func() { _ = c.requests.SetWriteDeadline(time.Now()) })
	defer stop()
	_ = c.requests.SetWriteDeadline(time.Time{})
	_ = json.NewEncoder(c.requests).Encode(request)
}

func (c *child) receive(ctx context.Context) (reply, error) {
	select {
	case r, open := <-c.replies:
		if !open {
			return r, c.ended
		}
		return r, nil
	case <-ctx.Done():
		return reply{}, ctx.Err()
	}
}

// stop lets the module clean up, within a limit.
func (c *child) stop() {
	_ = c.requests.Close()
	ctx, cancel := context.WithTimeout(context.Background(), cleanupLimit)
	defer cancel()
	for {
		if _, err := c.receive(ctx); err != nil {
			break
		}
	}
	c.kill()
}

// abandon ends the process at once, and does not wait for that.
func (c *child) abandon() {
	c.kill()
	_ = c.requests.Close()
}

// output takes whatever the module prints. It is logged for debugging, and its
// end is kept to explain a crash.
type output struct {
	log  *slog.Logger
	mu   sync.Mutex
	tail []byte
}

func (o *output) Write(text []byte) (int, error) {
	const kept = 512
	if line := bytes.TrimSpace(text); len(line) > 0 {
		o.log.Debug("a Python module printed", "text", string(line[:min(len(line), kept)]))
	}
	o.mu.Lock()
	defer o.mu.Unlock()
	o.tail = append(o.tail, text[max(0, len(text)-kept):]...)
	o.tail = o.tail[max(0, len(o.tail)-kept):]
	return len(text), nil
}

// lastWords quotes the last line printed since the previous call, if there is one.
func (o *output) lastWords() string {
	o.mu.Lock()
	defer o.mu.Unlock()
	text := bytes.TrimSpace(o.tail)
	o.tail = nil
	if len(text) == 0 {
		return ""
	}
	return fmt.Sprintf(" after printing %q", text[bytes.LastIndexByte(text, '\n')+1:])
}
