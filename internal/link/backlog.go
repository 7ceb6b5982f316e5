package link

import (
	"bytes"
	"slices"
	"sync"
	"time"
)

const (
	// BacklogFor is how far back a backlog reaches at most, if its bytes allow.
	BacklogFor = 6 * time.Hour
	// Preface is how much is kept of what gmetad has already, from which it works out the rates that follow.
	Preface = 2 * time.Minute
	// keyEvery is how many frames are dropped together, as each needs those before it.
	keyEvery = 20

	frameCost = 100
)

// backlog is the samples that gmetad may yet ask for. It is safe for concurrent use.
type backlog struct {
	mu       sync.Mutex
	limit    int64
	encoder  Encoder
	frames   []Frame // beginning with a key frame
	sinceKey int
	bytes    int64
	acked    int64
	dropped  int64 // samples that gmetad never had
}

func costOf(frame Frame) int64 { return int64(frameCost + cap(frame.Body) + 8*len(frame.Descriptors)) }

func (b *backlog) add(time int64, state State) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.sinceKey >= keyEvery {
		b.encoder.Reset()
	}
	frame := b.encoder.Sample(time, state)
	if frame.Body = bytes.Clone(frame.Body); frame.Key {
		b.sinceKey = 0
	}
	b.frames, b.sinceKey, b.bytes = append(b.frames, frame), b.sinceKey+1, b.bytes+costOf(frame)
	for len(b.frames) > 0 {
		next := 1 + slices.IndexFunc(b.frames[1:], func(f Frame) bool { return f.Key })
		switch {
		case next == 0 && b.bytes > b.limit:
			b.encoder.Reset()
			b.drop(len(b.frames))
		case next > 0 && (b.bytes > b.limit || b.frames[next].Time <= max(b.acked-Preface.Milliseconds(), time-BacklogFor.Milliseconds())):
			b.drop(next)
		default:
			return
		}
	}
}

func (b *backlog) drop(count int) {
	for _, frame := range b.frames[:count] {
		b.bytes -= costOf(frame)
		b.dropped += int64(bit(frame.Time > b.acked, 1))
	}
	b.frames = slices.Delete(b.frames, 0, count)
}

func (b *backlog) ack(time int64) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.acked = max(b.acked, time)
}

// owed returns the time of the first sample that gmetad has not acknowledged, or 0.
func (b *backlog) owed() int64 {
	b.mu.Lock()
	defer b.mu.Unlock()
	if i := slices.IndexFunc(b.frames, func(f Frame) bool { return f.Time > b.acked }); i >= 0 {
		return b.frames[i].Time
	}
	return 0
}

// between returns the frames later than from, up to until. Unless they continue from the
// frame of that very time, they begin with the key frame that they need.
func (b *backlog) between(from, until int64, continues bool) []Frame {
	b.mu.Lock()
	defer b.mu.Unlock()
	first, end := 0, 0
	for i, frame := range b.frames {
		if frame.Time <= from && continues {
			first = i + 1
		} else if frame.Time <= from && frame.Key {
			first = i
		}
		if frame.Time <= until {
			end = i + 1
		}
	}
	return slices.Clone(b.frames[first:max(first, end)])
}
