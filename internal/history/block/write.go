package block

import (
	"bufio"
	"encoding/binary"
	"errors"
	"math"
	"os"
	"path/filepath"
	"slices"
	"unique"

	"github.com/ganglion/ganglion/internal/disk"
	"github.com/ganglion/ganglion/internal/history/pack"
	"github.com/ganglion/ganglion/internal/history/row"
	"github.com/ganglion/ganglion/internal/segment"
)

const (
	// pageBytes is the least that chunks are gathered to, for one checksum.
	pageBytes = 2048
	// Unfinished ends the name of a block that is being written.
	Unfinished = ".new"
	// sectorBytes keeps the two directories of a large block from being lost together.
	sectorBytes = 4096
	largeBlock  = 1 << 20
)

// Writer makes one block. Until Finish, it is under another name.
type Writer struct {
	directory
	path   string
	file   *os.File
	out    *bufio.Writer
	offset int64
	// The harmonic mean of the samples' steps comes from these, so that a few slow hosts do not decide it.
	samples, perSecond float64

	shapeNumbers map[row.ShapeID]uint32
	shapeRecords [][]byte

	coder        pack.Coder
	chunk        Chunk
	page, record []byte
	kept         []row.Column
	sizes        []int64
}

// Create begins a block. The caller defers Abandon.
func Create(path string, meta Meta) (*Writer, error) {
	file, err := os.OpenFile(path+Unfinished, os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o644)
	if err != nil {
		return nil, err
	}
	w := &Writer{
		directory: directory{Meta: meta, First: math.MaxInt64, Last: math.MinInt64},
		path:      path, file: file, out: bufio.NewWriterSize(file, 256<<10), shapeNumbers: map[row.ShapeID]uint32{},
	}
	w.write(append(format.Header(), make([]byte, pointerSize)...))
	return w, nil
}

// write leaves errors to the buffer, which keeps the first.
func (w *Writer) write(b []byte) extent {
	_, _ = w.out.Write(b)
	w.offset += int64(len(b))
	return extent{w.offset - int64(len(b)), uint32(len(b))}
}

func (w *Writer) writeRecord(framed []byte) extent {
	segment.Seal(framed)
	return w.write(framed)
}

// Add packs a host's section. Hosts must come in order. If keep is not nil, it chooses the columns.
func (w *Writer) Add(host unique.Handle[Key], section Source, keep func(row.Column) bool) error {
	shape, start := section.Shape(), w.offset
	w.page, w.kept, w.sizes = segment.Begin(w.page[:0]), w.kept[:0], w.sizes[:0]
	for _, column := range shape.Columns {
		if column.Kind == row.Guess || keep != nil && !keep(column) {
			continue
		}
		if err := w.addColumn(section, column); err != nil {
			return err
		}
	}
	if len(w.kept) < len(shape.Columns) {
		if len(w.kept) == 0 && keep != nil && len(shape.Columns) > 0 {
			return nil
		}
		shape = row.ShapeOf(w.kept)
	}
	axis := section.Axis()
	b := binary.AppendUvarint(segment.Begin(w.record[:0]), uint64(len(axis.Times)))
	b = binary.AppendUvarint(b, uint64(w.offset-start))
	if b = w.coder.Append(w.coder.Append(b, axis.Times), axis.Steps); len(w.sizes) > 0 {
		b = w.coder.Append(b, w.sizes)
	}
	b = append(b, w.page[segment.FrameSize:]...)
	w.record = b
	header := w.writeRecord(w.record)
	w.Hosts, w.sections = append(w.Hosts, host), append(w.sections, sectionEntry{header.offset, header.size, w.numberOf(shape)})
	w.First, w.Last = min(w.First, axis.First()), max(w.Last, axis.Last())
	samples := float64(len(w.kept) * len(axis.Times))
	w.samples, w.perSecond = w.samples+samples, w.perSecond+samples/float64(max(slices.Max(axis.Steps), 1))
	_, err := w.out.Write(nil)
	return err
}

func (w *Writer) addColumn(section Source, column row.Column) error {
	if found, err := section.Read(column, Fields(column.Kind, w.Rollup), &w.chunk); !found {
		return err
	}
	before := len(w.page)
	if w.page = w.chunk.append(w.page, &w.coder, column.Kind, w.Rollup); len(w.page) > before {
		w.kept, w.sizes = append(w.kept, column), append(w.sizes, int64(len(w.page)-before))
	}
	if len(w.page)-segment.FrameSize >= pageBytes {
		w.writeRecord(w.page)
		w.page = w.page[:segment.FrameSize]
	}
	return nil
}

func (w *Writer) numberOf(shape *row.Shape) uint32 {
	number, known := w.shapeNumbers[shape.ID]
	if !known {
		record := shape.Append(segment.Begin(nil))
		number, w.shapeRecords = uint32(len(w.shapes)), append(w.shapeRecords, record)
		w.shapeNumbers[shape.ID], w.shapes = number, append(w.shapes, shapeEntry{shape.ID, [2]extent{w.writeRecord(record)}})
	}
	return number
}

// Finish makes the block durable under its name, in place of any that has it, and opens it.
func (w *Writer) Finish() (*Block, error) {
	apart := func() {
		if w.offset > largeBlock {
			w.write(make([]byte, sectorBytes))
		}
	}
	apart()
	for i, record := range w.shapeRecords {
		w.shapes[i].copies[1] = w.write(record)
	}
	w.Step = int64(math.Round(w.samples / max(w.perSecond, 1e-9)))
	record := w.append(segment.Begin(nil))
	first := w.writeRecord(record)
	apart()
	w.write(pointerTo(w.write(record)))
	if err := w.out.Flush(); err != nil {
		return nil, err
	}
	_, err := w.file.WriteAt(pointerTo(first), segment.HeaderSize)
	if err = errors.Join(err, w.file.Sync()); err != nil {
		return nil, err
	}
	if err := os.Rename(w.file.Name(), w.path); err != nil {
		return nil, err
	}
	if err := disk.SyncDir(filepath.Dir(w.path)); err != nil {
		return nil, err
	}
	return Open(w.path)
}

func pointerTo(at extent) []byte {
	record := binary.LittleEndian.AppendUint32(binary.LittleEndian.AppendUint64(segment.Begin(nil), uint64(at.offset)), at.size)
	segment.Seal(record)
	return record
}

// Abandon removes the block, unless it is finished.
func (w *Writer) Abandon() {
	_ = w.file.Close()
	_ = os.Remove(w.file.Name())
}
