package statelog

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"io/fs"
	"slices"
)

// Change is one key's move from Old to New. Either is empty if the key was
// absent. A visitor may keep the values, but not alter them.
type Change struct {
	Time     int64
	Key      string
	Old, New []byte
	// Unseen is set if the change came at some time before Time: before the
	// scan or the history began, or in the gap that has just ended.
	Unseen bool
}

// Query selects a part of history.
type Query struct {
	From, To int64                 // To is not included
	Match    func(key []byte) bool // nil selects every key
}

// Visitor receives history in order of time.
type Visitor interface {
	Change(Change)
	// Gap says that nothing is known from start until end.
	Gap(start, end int64)
}

// Scan gives the visitor the last values known at From, as unseen changes at
// that time, and then the changes and gaps until To.
func (l *Log) Scan(ctx context.Context, query Query, visitor Visitor) error {
	s := scan{Query: query, visitor: visitor, entries: map[string]*entry{}, known: query.From}
	segments := l.inOrder()
	// The last segment to start by From holds the opening values.
	first, _ := slices.BinarySearchFunc(segments, query.From+1, func(s segment, time int64) int { return cmp.Compare(s.start, time) })
	for _, segment := range segments[max(0, first-1):] {
		if segment.start >= query.To {
			break
		}
		if err := ctx.Err(); err != nil {
			return err
		}
		s.segment++
		s.opening = true
		known := l.replay(segment, min(segment.end, query.To), s.frame)
		if known > segment.start {
			s.known = max(s.known, known)
		}
	}
	s.reach(query.To)
	return nil
}

// Extent returns the first second of history and the first one past it.
func (l *Log) Extent() (start, end int64) {
	segments := l.inOrder()
	if len(segments) == 0 {
		return 0, 0
	}
	return segments[0].start, segments[len(segments)-1].end
}

// WatchedUntil returns when the gap began in which the given second lies.
func (l *Log) WatchedUntil(time int64) (end int64) {
	for _, s := range l.inOrder() {
		if s.start <= time {
			end = min(s.end, time)
		}
	}
	return end
}

// inOrder returns copies of the segments by time, cut so that none overlap. They
// overlap only after the clock was set back, and then the later record holds.
func (l *Log) inOrder() []segment {
	l.mu.Lock()
	all := make([]segment, 0, len(l.segments))
	for _, s := range l.segments {
		if s.size > headerSize && s.end > s.start {
			all = append(all, *s)
		}
	}
	l.mu.Unlock()
	slices.SortStableFunc(all, func(a, b segment) int { return cmp.Compare(a.start, b.start) })
	ordered := all[:0]
	for _, s := range all {
		if n := len(ordered); n > 0 && s.start < ordered[n-1].end {
			if s.serial < ordered[n-1].serial {
				continue
			}
			ordered[n-1].end = s.start
		}
		ordered = append(ordered, s)
	}
	return ordered
}

// replay visits a segment's frames before the given time, in order of time, and
// returns the time until which it could be read.
func (l *Log) replay(s segment, until int64, visit func(time int64, records []byte)) int64 {
	if until <= s.start {
		return s.start
	}
	frames, known, err := l.readFrames(s, until)
	var records []byte
	for _, f := range frames {
		var damage error
		if records, damage = f.records(records); damage != nil {
			known, err = f.time, damage
			break
		}
		visit(f.time, records)
	}
	if err != nil && !errors.Is(err, fs.ErrNotExist) { // it expired meanwhile, or its owner removed it
		l.mu.Lock()
		l.damaged[l.path(&s)] = err
		l.mu.Unlock()
	}
	return known
}

// readFrames returns the frames before the given time, sorted, and until when they are known to be all.
func (l *Log) readFrames(s segment, until int64) (frames []frame, known int64, err error) {
	data, err := l.framesOf(s)
	known = s.start
	for read := int64(headerSize); err == nil && read < s.size && known <= until+l.limits.MaxLateness; {
		var f frame
		if f, data, err = cutFrame(data); err != nil {
			break
		}
		if f.time < max(s.start, known-1-l.limits.MaxLateness) || (known == s.start && f.time != s.start) {
			err = errors.New("its times are out of order")
			break
		}
		if f.time < until {
			frames = append(frames, f)
		}
		read, known = read+frameHeaderSize+int64(len(f.packed)), max(known, f.time+1)
	}
	if err == nil {
		known = until
	}
	slices.SortStableFunc(frames, func(a, b frame) int { return cmp.Compare(a.time, b.time) })
	return frames, min(known, until), err
}

func (l *Log) framesOf(s segment) ([]byte, error) {
	if s.frames != nil {
		return s.frames, nil
	}
	return readStored(l.path(&s))
}

// scan turns frames into changes.
type scan struct {
	Query
	visitor Visitor
	entries map[string]*entry
	begun   bool  // the opening values are delivered
	known   int64 // the time before which everything is delivered
	segment int
	opening bool // the next frame is the first of a segment
}

type entry struct {
	key     string
	value   []byte
	segment int // the last one to mention the key
}

func (s *scan) frame(time int64, records []byte) {
	unseen := s.opening && time > s.known
	if !s.opening {
		s.known = max(s.known, time)
	}
	if time > s.From {
		s.reach(time)
	}
	for key, value := range eachRecord(records) {
		if s.Match != nil && !s.Match(key) {
			continue
		}
		e := s.entries[string(key)]
		if e == nil {
			e = &entry{key: string(key)}
			s.entries[e.key] = e
		}
		e.segment = s.segment
		s.set(e, value, time, unseen)
	}
	if s.opening {
		s.opening = false
		for _, e := range s.entries {
			if e.segment != s.segment {
				s.set(e, nil, time, unseen)
			}
		}
	}
}

func (s *scan) set(e *entry, value []byte, time int64, unseen bool) {
	if bytes.Equal(e.value, value) {
		return
	}
	value = bytes.Clone(value) // the frame's buffer is used again
	if s.begun {
		s.visitor.Change(Change{Time: time, Key: e.key, Old: e.value, New: value, Unseen: unseen})
	}
	if e.value = value; len(value) == 0 {
		delete(s.entries, e.key)
	}
}

// reach delivers what is owed before the given time: the opening values, and a gap.
func (s *scan) reach(time int64) {
	if !s.begun {
		s.begun = true
		for _, e := range s.entries {
			s.visitor.Change(Change{Time: s.From, Key: e.key, New: e.value, Unseen: true})
		}
	}
	if time > s.known {
		s.visitor.Gap(s.known, time)
		s.known = time
	}
}
