package block

import (
	"encoding/binary"
	"maps"
	"slices"
	"unique"

	"github.com/klauspost/compress/s2"

	"github.com/ganglion/ganglion/internal/history/row"
	"github.com/ganglion/ganglion/internal/segment"
)

// Meta is what a block says of itself.
type Meta struct {
	Rollup bool // its rows are buckets, and not samples
	Level  int  // how many times its rows have been merged
	// Covers has, for each day that a rollup was made from, the generation of the last block that went into it.
	Covers map[int64]uint64
}

// extent is where a record is, with its frame.
type extent struct {
	offset int64
	size   uint32
}

// directory is all that is held in memory of a block.
type directory struct {
	Meta
	First, Last int64 // the times of its rows
	// Step is the seconds between polls, for most of its samples.
	Step int64
	// Hosts are sorted. Blocks share their names, and the whole list if they can.
	Hosts    []unique.Handle[Key]
	sections []sectionEntry
	shapes   []shapeEntry
}

type sectionEntry struct {
	offset int64 // of its header
	size   uint32
	shape  uint32
}

type shapeEntry struct {
	id     row.ShapeID
	copies [2]extent
}

func appendNumbers(b []byte, numbers ...int64) []byte {
	for _, number := range numbers {
		b = binary.AppendVarint(b, number)
	}
	return b
}

func (d *directory) append(out []byte) []byte {
	b := []byte{0}
	if d.Rollup {
		b[0] = 1
	}
	b = appendNumbers(b, int64(d.Level), d.First, d.Last, d.Step)
	b = binary.AppendUvarint(b, uint64(len(d.Covers)))
	for _, day := range slices.Sorted(maps.Keys(d.Covers)) {
		b = appendNumbers(b, day, int64(d.Covers[day]))
	}
	b = binary.AppendUvarint(b, uint64(len(d.shapes)))
	for _, shape := range d.shapes {
		b = appendNumbers(append(b, shape.id[:]...), shape.copies[0].offset, shape.copies[1].offset, int64(shape.copies[0].size))
	}
	b = binary.AppendUvarint(b, uint64(len(d.Hosts)))
	var last int64
	for i, section := range d.sections {
		key := d.Hosts[i].Value()
		b = segment.AppendString(segment.AppendString(b, key.Cluster), key.Host)
		b, last = appendNumbers(binary.AppendUvarint(b, uint64(section.shape)), section.offset-last, int64(section.size)), section.offset
	}
	return append(out, s2.EncodeBetter(nil, b)...)
}

// read takes a record from a file of the given size.
func (d *directory) read(record []byte, fileSize int64) (ok bool) {
	if size, err := s2.DecodedLen(record); err != nil || size > 4096*len(record) {
		return false
	}
	b, err := s2.Decode(nil, record)
	in := segment.Fields{Rest: b}
	inFile := func(offset, size int64) extent {
		if offset < 0 || size < 0 || size > fileSize-offset {
			in.Fail()
		}
		return extent{offset, uint32(size)}
	}
	*d = directory{Meta: Meta{Rollup: in.Byte() == 1, Level: int(in.Int()), Covers: map[int64]uint64{}}, First: in.Int(), Last: in.Int(), Step: in.Int()}
	for range in.Count(len(in.Rest)) {
		day := in.Int()
		d.Covers[day] = uint64(in.Int())
	}
	d.shapes = make([]shapeEntry, in.Count(len(in.Rest)))
	for i := range d.shapes {
		copy(d.shapes[i].id[:], in.Take(len(row.ShapeID{})))
		first, second, size := in.Int(), in.Int(), in.Int()
		d.shapes[i].copies = [2]extent{inFile(first, size), inFile(second, size)}
	}
	hosts := in.Count(len(in.Rest))
	d.Hosts, d.sections = make([]unique.Handle[Key], hosts), make([]sectionEntry, hosts)
	var key Key
	var last int64
	for i := range hosts {
		if cluster := in.Bytes(); string(cluster) != key.Cluster {
			key.Cluster = string(cluster)
		}
		key.Host = string(in.Bytes())
		shape := in.Count(len(d.shapes) - 1)
		header := inFile(last+in.Int(), in.Int())
		d.Hosts[i], d.sections[i], last = unique.Make(key), sectionEntry{header.offset, header.size, uint32(shape)}, header.offset
	}
	return err == nil && !in.Failed
}

// Find returns where a host is in a sorted list, or would be.
func Find(hosts []unique.Handle[Key], key Key) (place int, found bool) {
	return slices.BinarySearchFunc(hosts, key, func(host unique.Handle[Key], key Key) int { return host.Value().Compare(key) })
}

// FindNear is Find for a host that is likely at a place, or just after it.
func FindNear(hosts []unique.Handle[Key], key Key, likely int) (place int, found bool) {
	for place := likely; place < min(likely+2, len(hosts)); place++ {
		if hosts[place].Value() == key {
			return place, true
		}
	}
	return Find(hosts, key)
}
