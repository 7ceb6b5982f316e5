package block

import (
	"bytes"
	"sort"

	"github.com/ganglion/ganglion/internal/history/pack"
	"github.com/ganglion/ganglion/internal/history/row"
	"github.com/ganglion/ganglion/internal/segment"
)

// maxRows is more than a day of rows a hundredth of a second apart.
const maxRows = 1 << 24

// Reader is what the sections that one goroutine reads have in common.
type Reader struct {
	Shapes *ShapeCache
	// Lost is set when a read leaves out samples because their record is damaged.
	Lost bool

	coder pack.Coder
}

// Stored is a Section in a block. It is meant to be reused.
type Stored struct {
	reader *Reader
	block  *Block
	shape  *row.Shape
	axis   Axis
	// packedAxis is the bytes that axis came from. The hosts of a cluster mostly have the same.
	packedAxis []byte

	host  int
	ahead readAhead

	header []byte
	ends   []int64 // of each chunk, counting through all pages
	pages  []page
	inline []byte // the chunks after the last page

	loaded  int // the page in content, or -1
	content []byte
	buffer  []byte
}

// page is a record of whole chunks.
type page struct {
	offset   int64 // in the file
	from, to int64 // among the chunks' bytes
}

// Open reads the header of a host's section, by its place in Hosts. It is not found if that is damaged.
func (s *Stored) Open(reader *Reader, b *Block, host int) (found bool, err error) {
	entry := b.sections[host]
	if s.shape == nil || s.shape.ID != b.shapes[entry.shape].id {
		if s.shape, err = b.Shape(int(entry.shape), reader.Shapes); err != nil {
			return false, err
		}
	}
	if s.reader != reader || s.block != b {
		s.ahead.content = s.ahead.content[:0]
	} else if host == s.host+1 && b.HostBytes(host) <= smallSection {
		s.ahead.cover(b, entry.offset+int64(entry.size)-b.HostBytes(host), b.HostBytes(host))
	}
	s.reader, s.block, s.host, s.loaded = reader, b, host, -1
	record, err := s.record(extent{entry.offset, entry.size}, &s.header)
	if err != nil {
		return false, err
	}
	if s.shape == nil || !s.parseHeader(record, entry.offset) {
		return s.lost()
	}
	return true, nil
}

func (s *Stored) lost() (found bool, err error) {
	s.reader.Lost = true
	s.block.damaged.Store(true)
	return false, nil
}

func (s *Stored) parseHeader(record []byte, offset int64) (ok bool) {
	in, coder := segment.Fields{Rest: record}, &s.reader.coder
	rows := in.Count(maxRows)
	offset -= int64(in.Uint())
	s.readAxis(&in, rows)
	if s.ends = pack.Resize(s.ends, len(s.shape.Columns)); len(s.ends) > 0 {
		coder.Read(&in, s.ends)
	}
	s.pages, s.inline = s.pages[:0], in.Rest
	var from, to int64
	for i, size := range s.ends {
		if size < 0 || size > s.block.Size {
			return false
		}
		to += size
		if s.ends[i] = to; to-from >= pageBytes {
			s.pages = append(s.pages, page{offset, from, to})
			offset, from = offset+segment.FrameSize+to-from, to
		}
	}
	return !in.Failed && rows > 0 && to-from == int64(len(s.inline))
}

func (s *Stored) readAxis(in *segment.Fields, rows int) {
	packed := in.Rest
	if rows == len(s.axis.Times) && len(s.packedAxis) > 0 && bytes.HasPrefix(packed, s.packedAxis) {
		in.Take(len(s.packedAxis))
		return
	}
	s.axis.Times, s.axis.Steps = pack.Resize(s.axis.Times, rows), pack.Resize(s.axis.Steps, rows)
	s.reader.coder.Read(in, s.axis.Times)
	s.reader.coder.Read(in, s.axis.Steps)
	if s.packedAxis = s.packedAxis[:0]; !in.Failed {
		s.packedAxis = append(s.packedAxis, packed[:len(packed)-len(in.Rest)]...)
	}
}

func (s *Stored) record(at extent, buffer *[]byte) ([]byte, error) {
	if record := segment.Unseal(s.ahead.get(at.offset, int64(at.size))); record != nil {
		return record, nil
	}
	return s.block.record(at, buffer)
}

// While hosts are read one after another, small sections are read many at once. Copying a larger one costs more than a call does.
const (
	smallSection   = 6 << 10
	readAheadBytes = 64 << 10
)

// readAhead is a stretch of a block's file.
type readAhead struct {
	offset  int64
	content []byte
}

// get returns nil unless it has all of the bytes.
func (r *readAhead) get(offset, size int64) []byte {
	if offset -= r.offset; offset < 0 || size < 0 || offset+size > int64(len(r.content)) {
		return nil
	}
	return r.content[offset : offset+size]
}

func (r *readAhead) cover(b *Block, offset, size int64) {
	if r.get(offset, size) == nil {
		r.content = pack.Resize(r.content, readAheadBytes)
		read, _ := b.file.ReadAt(r.content, offset) // What is missing is read again by itself, which tells why.
		r.offset, r.content = offset, r.content[:read]
	}
}

func (s *Stored) Axis() Axis        { return s.axis }
func (s *Stored) Shape() *row.Shape { return s.shape }

func (s *Stored) Kinds(name string) (kinds Kinds) {
	columns := s.shape.Columns
	for i := s.shape.Index(name); i >= 0 && i < len(columns) && columns[i].Name == name; i++ {
		kinds |= KindSet(columns[i].Kind)
	}
	return kinds
}

func (s *Stored) Read(column row.Column, fields int, into *Chunk) (found bool, err error) {
	columns := s.shape.Columns
	for i := s.shape.Index(column.Name); i >= 0 && i < len(columns) && columns[i].Name == column.Name; i++ {
		if columns[i].Kind != column.Kind {
			continue
		}
		packed, err := s.chunk(i)
		if err != nil {
			return false, err
		}
		if !into.read(packed, &s.reader.coder, column.Kind, s.block.Rollup, fields, len(s.axis.Times)) {
			return s.lost()
		}
		return true, nil
	}
	return false, nil
}

// chunk returns nothing if its page is damaged.
func (s *Stored) chunk(column int) (packed []byte, err error) {
	from, to := int64(0), s.ends[column]
	if column > 0 {
		from = s.ends[column-1]
	}
	number := sort.Search(len(s.pages), func(i int) bool { return s.pages[i].to >= to })
	if number == len(s.pages) {
		start := s.ends[len(s.ends)-1] - int64(len(s.inline))
		return s.inline[from-start : to-start], nil
	}
	page := s.pages[number]
	if s.loaded != number {
		s.loaded = -1
		s.content, err = s.record(extent{page.offset, uint32(segment.FrameSize + page.to - page.from)}, &s.buffer)
		if s.content == nil {
			return nil, err
		}
		s.loaded = number
	}
	return s.content[from-page.from : to-page.from], nil
}
