package queue

import (
	"bytes"
	"errors"
	"io/fs"
	"os"
)

// reader is the state of the one goroutine that reads.
type reader struct {
	position
	frameReader
	file *os.File // the segment at the position, if open
}

func (r *reader) close() {
	if r.file != nil {
		_ = r.file.Close()
		r.file = nil
	}
}

// Next returns the next sound record, which is valid until the next call. It
// reports false if there is none for now.
func (q *Queue) Next() (record []byte, ok bool) {
	r := &q.reader
	for {
		end, frame := q.advance()
		if frame != nil {
			record, _, damaged := r.read(bytes.NewReader(frame), 0, int64(len(frame)))
			return record, damaged == 0
		}
		if end == 0 {
			return nil, false
		}
		if r.file == nil {
			var err error
			if r.file, err = os.Open(q.path(r.segment)); errors.Is(err, fs.ErrNotExist) {
				r.offset = end // It was dropped just now.
				continue
			} else if err != nil {
				return nil, false // As when descriptors run out, which passes.
			}
		}
		record, size, damaged := r.read(r.file, r.offset, end)
		r.offset += size
		q.mu.Lock()
		q.stats.Damaged += damaged
		q.mu.Unlock()
		if damaged < size {
			return record, true
		}
	}
}

// advance moves the reader to a segment with unread records, and returns its size.
// If there is none, it takes the first frame that the disk refused.
func (q *Queue) advance() (end int64, frame []byte) {
	q.mu.Lock()
	defer q.mu.Unlock()
	r := &q.reader
	for _, s := range q.segments {
		if s.number > r.segment {
			r.close()
			r.position = position{s.number, headerSize}
		}
		if s.number == r.segment && r.offset < s.size {
			return s.size, nil
		}
	}
	if len(q.unwritten) > 0 {
		return 0, q.takeUnwritten()
	}
	return 0, nil
}

// Commit forgets the records that Next has returned.
func (q *Queue) Commit() {
	at := q.reader.position
	if at == q.committed {
		return
	}
	q.mu.Lock()
	defer q.mu.Unlock()
	if q.cursor != nil {
		_, _ = q.cursor.WriteAt(at.encode(), 0) // Failing costs only repeats after a restart.
	}
	q.committed = at
	for len(q.segments) > 0 && q.segments[0].number < at.segment {
		q.removeOldest()
	}
}
