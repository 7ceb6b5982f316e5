package daemon

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"log/slog"
	"strings"
	"sync"
	"sync/atomic"
	"time"
)

// Each message text gets logBurst lines in a logWindow.
const (
	logBurst  = 10
	logWindow = time.Minute
	// Past this many texts in a window, the rest share one allowance.
	logTexts = 1000
	// Attributes may come from the network.
	longestLine = 4096
)

// limiter decides which messages are written.
type limiter struct {
	write      func(slog.Level, string)
	suppressed atomic.Uint64

	mu      sync.Mutex
	windows map[string]*window
}

type window struct {
	level slog.Level
	seen  int
}

func newLimiter(write func(slog.Level, string)) *limiter {
	return &limiter{write: write, windows: map[string]*window{}}
}

func (l *limiter) allow(level slog.Level, message string) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.windows[message] == nil && len(l.windows) >= logTexts {
		message = "various messages"
	}
	w := l.windows[message]
	if w == nil {
		w = &window{level: level}
		l.windows[message] = w
		time.AfterFunc(logWindow, func() { l.endWindow(message) })
	}
	if w.seen++; w.seen > logBurst {
		l.suppressed.Add(1)
	}
	return w.seen <= logBurst
}

func (l *limiter) endWindow(message string) {
	l.mu.Lock()
	w := l.windows[message]
	delete(l.windows, message)
	l.mu.Unlock()
	l.report(message, w)
}

// flush ends every window now.
func (l *limiter) flush() {
	l.mu.Lock()
	windows := l.windows
	l.windows = map[string]*window{}
	l.mu.Unlock()
	for message, w := range windows {
		l.report(message, w)
	}
}

func (l *limiter) report(message string, w *window) {
	if w != nil && w.seen > logBurst {
		l.write(w.level, fmt.Sprintf("%s suppressed=%d", message, w.seen-logBurst))
	}
}

// handler writes a record as its message, then its attributes as key=value.
type handler struct {
	slog.Handler // renders the attributes into scratch
	limiter      *limiter
	scratch      *scratch
}

type scratch struct {
	sync.Mutex
	bytes.Buffer
}

func newHandler(level slog.Leveler, limiter *limiter) handler {
	buffer := &scratch{}
	return handler{slog.NewTextHandler(buffer, &slog.HandlerOptions{Level: level}), limiter, buffer}
}

func (h handler) Handle(ctx context.Context, record slog.Record) error {
	if !h.limiter.allow(record.Level, record.Message) {
		return nil
	}
	message := record.Message
	record.Time, record.Message = time.Time{}, ""
	h.scratch.Lock()
	h.scratch.Reset()
	err := h.Handler.Handle(ctx, record)
	_, attributes, _ := strings.Cut(strings.TrimSuffix(h.scratch.String(), "\n"), `msg=""`)
	h.scratch.Unlock()
	h.limiter.write(record.Level, message+attributes)
	return err
}

func (h handler) WithAttrs(attrs []slog.Attr) slog.Handler {
	return handler{h.Handler.WithAttrs(attrs), h.limiter, h.scratch}
}

func (h handler) WithGroup(name string) slog.Handler {
	return handler{h.Handler.WithGroup(name), h.limiter, h.scratch}
}

// output is where log lines go. In the background, stderr is the terminal at
// first and the null device afterwards.
type output struct {
	name   string
	stderr io.Writer
	syslog func(slog.Level, string) // nil in the foreground
}

func (o *output) write(level slog.Level, line string) {
	line = strings.ReplaceAll(line[:min(len(line), longestLine)], "\n", " ")
	if o.syslog != nil {
		if o.syslog(level, line); level < slog.LevelWarn {
			return
		}
	}
	fmt.Fprintf(o.stderr, "%s %s %s: %s\n", time.Now().Format(time.DateTime), o.name, strings.ToLower(level.String()), line)
}
