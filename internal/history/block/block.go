// Package block is history's packed, unchanging files. A block has a section for each
// host, with the times of its rows once and then a chunk for each series. Only the list
// of hosts is held in memory, so a series costs nothing but the bytes of its samples.
//
// Everything is in checksummed records, and what others depend on is written twice.
// docs/contributing/history-format.md gives the bytes.
package block

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/ganglion/ganglion/internal/history/pack"
	"github.com/ganglion/ganglion/internal/history/row"
	"github.com/ganglion/ganglion/internal/segment"
)

var format = segment.Format{Magic: "GNGLBLK", Version: 1}

// pointerSize is that of a record with the directory's offset and size. One follows the header, and one ends the file.
const pointerSize = segment.FrameSize + 12

// ErrDamaged means that neither copy of a block's directory is sound.
var ErrDamaged = errors.New("its directory is damaged")

// Block is an open file. It is safe for concurrent use.
type Block struct {
	directory
	Size int64

	file    *os.File
	holders atomic.Int32
	damaged atomic.Bool
}

// Open reads a block's directory. The caller holds the block.
func Open(path string) (*Block, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	b := &Block{file: file}
	b.Hold()
	if err := errors.Join(format.Check(file), b.readDirectory()); err != nil {
		b.Release()
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return b, nil
}

func (b *Block) readDirectory() error {
	info, err := b.file.Stat()
	if err != nil {
		return err
	}
	b.Size = info.Size()
	var buffer []byte
	var failure error
	for _, offset := range []int64{segment.HeaderSize, max(b.Size-pointerSize, 0)} {
		record, err := b.record(extent{offset, pointerSize}, &buffer)
		if record != nil {
			record, err = b.record(extent{int64(binary.LittleEndian.Uint64(record)), binary.LittleEndian.Uint32(record[8:])}, &buffer)
		}
		if record != nil && b.read(record, b.Size) {
			return nil
		}
		failure = errors.Join(failure, err)
	}
	if failure != nil {
		return failure
	}
	return ErrDamaged
}

// record returns nil for one that is damaged.
func (b *Block) record(at extent, buffer *[]byte) ([]byte, error) {
	var record []byte
	if at.offset >= 0 && int64(at.size) <= b.Size-at.offset {
		*buffer = pack.Resize(*buffer, int(at.size))
		if _, err := b.file.ReadAt(*buffer, at.offset); err == nil {
			record = segment.Unseal(*buffer)
		} else if !errors.Is(err, io.EOF) {
			return nil, err
		}
	}
	if record == nil {
		b.damaged.Store(true)
	}
	return record, nil
}

// Hold keeps the block readable, even if its file is removed, until Release.
func (b *Block) Hold() { b.holders.Add(1) }

// Release undoes Open or Hold.
func (b *Block) Release() {
	if b.holders.Add(-1) == 0 {
		_ = b.file.Close() // It was only read.
	}
}

// Damaged reports whether any read has met a bad record.
func (b *Block) Damaged() bool { return b.damaged.Load() }

// Content returns a reader of the whole file.
func (b *Block) Content() io.Reader { return io.NewSectionReader(b.file, 0, b.Size) }

// ShareHosts saves memory, before the block is in use, if another has the same hosts.
func (b *Block) ShareHosts(other *Block) (same bool) {
	if same = slices.Equal(b.Hosts, other.Hosts); same {
		b.Hosts = other.Hosts
	}
	return same
}

// HostBytes returns the size of a host's section, by its place in Hosts.
func (b *Block) HostBytes(host int) int64 {
	end := func(s sectionEntry) int64 { return s.offset + int64(s.size) }
	if host == 0 {
		return end(b.sections[0])
	}
	return end(b.sections[host]) - end(b.sections[host-1])
}

// Shapes returns how many distinct shapes the hosts have.
func (b *Block) Shapes() int { return len(b.shapes) }

// LargestShape returns the bytes that the longest list of names takes on disk.
func (b *Block) LargestShape() (bytes int64) {
	for _, shape := range b.shapes {
		bytes = max(bytes, int64(shape.copies[0].size))
	}
	return bytes
}

// ShapeNumber returns which of them a host has.
func (b *Block) ShapeNumber(host int) int { return int(b.sections[host].shape) }

// ShapeID tells shapes apart without reading them.
func (b *Block) ShapeID(number int) row.ShapeID { return b.shapes[number].id }

// Shape reads one. It is nil if both of its copies are damaged.
func (b *Block) Shape(number int, cache *ShapeCache) (*row.Shape, error) {
	entry := &b.shapes[number]
	if shape := cache.get(entry.id); shape != nil {
		return shape, nil
	}
	var buffer []byte
	for _, at := range entry.copies {
		record, err := b.record(at, &buffer)
		if err != nil {
			return nil, err
		}
		if shape, err := row.DecodeShape(record); err == nil {
			cache.put(shape)
			return shape, nil
		}
	}
	return nil, nil
}

// ShapeCache keeps recently used shapes, within a bound: the names of years of
// short-lived series would not fit in memory. It is safe for concurrent use.
type ShapeCache struct {
	mu            sync.Mutex
	recent, older map[row.ShapeID]*row.Shape
	bytes         int
}

const recentShapeBytes = 12 << 20

func (c *ShapeCache) get(id row.ShapeID) *row.Shape {
	c.mu.Lock()
	shape := c.recent[id]
	c.mu.Unlock()
	if shape == nil {
		if shape = row.KnownShape(id); shape != nil {
			c.put(shape)
		}
	}
	return shape
}

func (c *ShapeCache) put(shape *row.Shape) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.recent == nil || c.bytes > recentShapeBytes {
		c.recent, c.older, c.bytes = map[row.ShapeID]*row.Shape{}, c.recent, 0
	}
	c.recent[shape.ID] = shape
	c.bytes += shape.Bytes()
}
