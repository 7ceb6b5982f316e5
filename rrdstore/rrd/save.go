package rrd

import (
	"io"
	"math"
)

// Save writes the new rows and then the state to the file that f was loaded from.
func (f *File) Save(w io.WriterAt) error {
	for i := range f.rings {
		if err := f.saveRows(w, i); err != nil {
			return err
		}
	}
	f.encodeState()
	end := max(len(f.header), f.pageEnd)
	f.pageEnd = 0
	_, err := w.WriteAt(f.header[f.stateOffset():end], int64(f.stateOffset()))
	return err
}

// writeRows leaves rows on the header's page to be written with the state, as
// each write costs far more than its bytes do.
func (f *File) writeRows(w io.WriterAt, b []byte, offset int64) (int, error) {
	if offset < int64(len(f.page)) && copy(f.page[offset:], b) == len(b) {
		f.pageEnd = max(f.pageEnd, int(offset)+len(b))
		return len(b), nil
	}
	return w.WriteAt(b, offset)
}

func (f *File) saveRows(w io.WriterAt, archive int) error {
	ring, rows, columns := &f.rings[archive], f.Archives[archive].Rows, int64(len(f.Sources))
	count := min(int64(len(ring.staged))/columns, rows)
	values := ring.staged[int64(len(ring.staged))-count*columns:]
	f.buffer = resize(f.buffer, 8*len(values))
	for i, value := range values {
		putFloat(f.buffer[8*i:], value)
	}
	ring.staged = ring.staged[:0]
	write := func(b []byte, offset int64) (int, error) { return f.writeRows(w, b, offset) }
	return f.transfer(write, archive, ring.newest-count+1)
}

// transfer reads or writes the buffer at a row of a ring, in two parts if it wraps.
func (f *File) transfer(move func([]byte, int64) (int, error), archive int, row int64) error {
	rows := f.Archives[archive].Rows
	row = (row%rows + rows) % rows
	for b := f.buffer; len(b) > 0; row = 0 {
		part := b[:min(int64(len(b)), (rows-row)*int64(len(f.Sources))*8)]
		if n, err := move(part, f.rowOffset(archive, row)); n < len(part) {
			return err
		}
		b = b[len(part):]
	}
	return nil
}

// WriteEmpty writes the whole of a file that Init has just made.
func (f *File) WriteEmpty(w io.WriterAt) error {
	const piece = 64 << 10
	size := f.Size()
	f.buffer = resize(f.buffer, int(min(size, piece)))
	putFloat(f.buffer, math.NaN())
	for filled := 8; filled < len(f.buffer); filled *= 2 {
		copy(f.buffer[filled:], f.buffer[:filled])
	}
	for offset := int64(0); offset < size; offset += piece {
		if _, err := w.WriteAt(f.buffer[:min(piece, size-offset)], offset); err != nil {
			return err
		}
	}
	_, err := w.WriteAt(f.header, 0)
	return err
}
