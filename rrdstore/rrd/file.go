package rrd

import (
	"errors"
	"fmt"
	"io"
	"math"
)

// File is the header of one RRD file, and the rows that updates have added
// since it was loaded. Call Load or Init first. It is not safe for concurrent
// use, and its Definition must not be changed.
type File struct {
	Definition

	stored    io.ReaderAt // nil after Init: every stored row is unknown
	header    []byte
	page      []byte // the start of the stored file, if the header lies within it
	pageEnd   int    // how far unsaved changes reach in it
	clockSize int
	last      int64
	steps     []stepState // by source
	rows      []rowState  // by archive, then source
	rings     []ring      // by archive

	amounts []float64
	buffer  []byte
}

// stepState is a source's unfinished step.
type stepState struct {
	unknown int64   // seconds
	sum     float64 // of rate times seconds
	value   float64 // of the step closed last; not stored
	rest    float64 // the amount not yet given to a step; not stored
}

// rowState is a source's unfinished row in one archive.
type rowState struct {
	value              float64
	unknown            int64   // steps
	primary, secondary float64 // the first row that an update added, and the others
}

type ring struct {
	newest int64     // the index of the newest row, saved or not
	staged []float64 // the rows not yet saved, oldest first
}

// firstPage holds the header of any file of Ganglia's. The kernel writes it whole or not at all.
const firstPage = 4096

// Load reads the header of a file of the given size. Fetch reads rows from r later.
func (f *File) Load(r io.ReaderAt, size int64) error {
	f.stored = r
	if err := f.readHeader(int(min(size, firstPage))); err != nil {
		return err
	}
	length, err := f.decodeLead(f.header)
	if err != nil {
		return err
	}
	if int64(length) > size {
		return formatError("it ends within its header")
	}
	if f.page, f.pageEnd = f.header, 0; length > len(f.page) {
		f.page = nil
		if err := f.readHeader(length); err != nil {
			return err
		}
	}
	f.header = f.header[:length]
	if err := f.decodeDefinition(); err != nil {
		return err
	}
	if want := f.rowOffset(len(f.Archives), 0); size != want {
		return formatError("it has %d bytes, but its header describes %d", size, want)
	}
	return f.decodeState()
}

func (f *File) readHeader(length int) error {
	f.header = resize(f.header, length)
	return f.readAt(f.header, 0)
}

func (f *File) readAt(b []byte, offset int64) error {
	if n, err := f.stored.ReadAt(b, offset); n < len(b) {
		return err
	}
	return nil
}

// Init makes f an empty file that accepts updates later than start.
func (f *File) Init(d Definition, start int64) error {
	if err := d.Check(); err != nil {
		return err
	}
	if start < 0 || start > MaxTime {
		return fmt.Errorf("the start time %d is out of range", start)
	}
	f.Step = d.Step
	f.Sources, f.Archives = append(f.Sources[:0], d.Sources...), append(f.Archives[:0], d.Archives...)
	f.stored, f.page, f.pageEnd, f.clockSize = nil, nil, 0, clockSize
	f.header = resize(f.header, headerSize(len(d.Sources), len(d.Archives), clockSize))
	clear(f.header)
	f.encodeDefinition()
	f.resizeState()
	for i := range f.rings {
		// The first rows then lie beside the header, and one page holds both.
		f.rings[i].newest = d.Archives[i].Rows - 1
	}
	f.restart(start)
	f.encodeState()
	return nil
}

func (f *File) resizeState() {
	f.steps, f.amounts = resize(f.steps, len(f.Sources)), resize(f.amounts, len(f.Sources))
	f.rows, f.rings = resize(f.rows, len(f.Sources)*len(f.Archives)), resize(f.rings, len(f.Archives))
	for i := range f.rings {
		f.rings[i].staged = f.rings[i].staged[:0]
	}
}

// restart makes the unfinished steps and rows unknown up to start.
func (f *File) restart(start int64) {
	f.last = start
	for i := range f.steps {
		f.steps[i] = stepState{unknown: start % f.Step, sum: math.NaN()}
		f.SetReading(i, []byte("U"))
	}
	for i := range f.rows {
		f.rows[i] = rowState{value: math.NaN(), unknown: start / f.Step % f.Archives[i/len(f.Sources)].Steps}
	}
}

// Rewind moves the last update back to t, to undo a clock that ran ahead. Rows
// up to t keep their times, and later ones are dropped. It saves to w, and must
// directly follow Load or Save.
func (f *File) Rewind(t int64, w io.WriterAt) error {
	if t < 0 || t > f.last {
		return fmt.Errorf("cannot rewind from %d to %d", f.last, t)
	}
	for i, archive := range f.Archives {
		ring, width := &f.rings[i], archive.Steps*f.Step
		dropped := min(f.last/width-t/width, archive.Rows)
		for range dropped * int64(len(f.Sources)) {
			ring.staged = append(ring.staged, math.NaN())
		}
		if err := f.saveRows(w, i); err != nil {
			return err
		}
		ring.newest = (ring.newest - dropped + archive.Rows) % archive.Rows
	}
	f.restart(t)
	return f.Save(w)
}

// LastUpdate returns the time of the latest update, saved or not.
func (f *File) LastUpdate() int64 { return f.last }

// Reading returns the text of a source's last reading. It is valid until the next update.
func (f *File) Reading(source int) []byte { return getText(f.readingField(source)) }

// SetReading replaces a source's last reading, of which a file keeps 29 bytes.
func (f *File) SetReading(source int, text []byte) {
	field := f.readingField(source)
	clear(field[copy(field[:readingSize-1], text):])
}

// RecentRate returns a source's value in the newest row of the first archive.
func (f *File) RecentRate(source int) float64 { return f.rows[source].primary }

// Header returns the file's header as it was loaded. The caller must not change it.
func (f *File) Header() []byte { return f.header }

// State returns the end of the Header: the part that updates change.
func (f *File) State() []byte { return f.header[f.stateOffset():] }

// Restore goes back to an earlier State of the same file, so that the updates
// since then can be made again.
func (f *File) Restore(state []byte) error {
	if len(state) != len(f.State()) {
		return errors.New("the state belongs to a file of another shape")
	}
	copy(f.State(), state)
	return f.decodeState()
}

func (f *File) rowOffset(archive int, row int64) int64 {
	return int64(len(f.header)) + f.dataSize(archive) + row*int64(len(f.Sources))*8
}

// NextRowOffset returns where in the file an archive's next row will lie.
func (f *File) NextRowOffset(archive int) int64 {
	return f.rowOffset(archive, (f.rings[archive].newest+1)%f.Archives[archive].Rows)
}
