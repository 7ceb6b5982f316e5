package rrdstore

import (
	"encoding/json"
	"math"
	"slices"
	"strings"

	"github.com/ganglion/ganglion/rrdstore/rrd"
)

// Series is a handle on one file. The zero Series is none: samples added to it
// are counted and refused.
type Series struct{ id uint32 }

// An id is a slot in the table, under a generation that exposes a handle kept after Release.
const (
	slotBits = 26
	slotMask = 1<<slotBits - 1
)

// entry is all that the store holds for a series, apart from its stream.
type entry struct {
	element string  // the escaped name
	folder  *folder // nil in a free slot
	writer  streamWriter
	pending queue
	id      uint32
	layout  uint16
	flags   flags
	holders uint8 // with none, it is forgotten once it is written
}

type flags uint8

const (
	queued   flags = 1 << iota // it waits for its file to be made, rewound or filled in
	failing                    // the last attempt to write it failed
	overdue                    // a sweep has had to leave it unwritten
	unbroken                   // its pending samples are known to follow on from its file's
)

func (e *entry) path() string { return e.folder.prefix + e.element + extension }

// folder is a directory with at least one series.
type folder struct {
	prefix string   // its path, empty or ending in a slash
	slots  []uint32 // sorted by element
}

type layoutEntry struct {
	rrd.Definition
	yields  bool
	encoded string
	err     error // why no file can be made with it
}

// table holds the series and their unwritten samples. It does no I/O and no locking.
type table struct {
	entries paged[entry]
	slots   uint32   // the highest slot so far; 0 is not used
	free    []uint32 // oldest first, so that generations last
	folders map[string]*folder
	arena   arena

	layouts        []layoutEntry
	layoutByText   map[string]uint16
	layoutByCaller map[*Layout]uint16

	series  int
	dirty   int // series with pending samples
	samples int64
}

func newTable() table {
	return table{folders: map[string]*folder{}, layoutByText: map[string]uint16{}, layoutByCaller: map[*Layout]uint16{}}
}

// get returns nil for an id that is not in use.
func (t *table) get(id uint32) *entry {
	if slot := id & slotMask; slot != 0 && slot <= t.slots {
		if e := t.entries.at(slot); e.id == id && e.folder != nil {
			return e
		}
	}
	return nil
}

func (t *table) search(f *folder, element string) (int, bool) {
	return slices.BinarySearchFunc(f.slots, element, func(slot uint32, element string) int {
		return strings.Compare(t.entries.at(slot).element, element)
	})
}

func (t *table) find(prefix, element string) *entry {
	if f := t.folders[prefix]; f != nil {
		if i, found := t.search(f, element); found {
			return t.entries.at(f.slots[i])
		}
	}
	return nil
}

func (t *table) findPath(path string) *entry {
	stem, ok := strings.CutSuffix(path, extension)
	if !ok {
		return nil
	}
	split := strings.LastIndexByte(stem, '/') + 1
	return t.find(stem[:split], stem[split:])
}

func (t *table) insert(prefix, element string) *entry {
	f := t.folders[prefix]
	if f == nil {
		f = &folder{prefix: prefix}
		t.folders[prefix] = f
	}
	id := t.slots + 1
	if len(t.free) > 0 {
		id, t.free = t.free[0]+1<<slotBits, t.free[1:]
	} else {
		t.slots++
	}
	e := t.entries.ensure(id & slotMask)
	*e = entry{element: element, folder: f, id: id}
	i, _ := t.search(f, element)
	f.slots = slices.Insert(f.slots, i, id&slotMask)
	t.series++
	return e
}

// remove frees the slot of a series with nothing pending.
func (t *table) remove(e *entry) {
	f := e.folder
	i, _ := t.search(f, e.element)
	if f.slots = slices.Delete(f.slots, i, i+1); len(f.slots) == 0 {
		delete(t.folders, f.prefix)
	}
	t.free = append(t.free, e.id)
	*e = entry{}
	t.series--
}

// intern numbers a layout by its contents. It fails only when numbers run out.
func (t *table) intern(layout *Layout) (number uint16, fresh, ok bool) {
	if number, ok := t.layoutByCaller[layout]; ok {
		return number, false, true
	}
	text, err := json.Marshal(layout)
	number, known := t.layoutByText[string(text)]
	if !known {
		if err != nil || len(t.layouts) > math.MaxUint16 {
			return 0, false, false
		}
		number = uint16(len(t.layouts))
		definition := layout.definition()
		t.layouts = append(t.layouts, layoutEntry{definition, layout.Yields, string(text), definition.Check()})
		t.layoutByText[string(text)] = number
	}
	if len(t.layoutByCaller) > 4096 {
		clear(t.layoutByCaller)
	}
	t.layoutByCaller[layout] = number
	return number, !known, true
}

func (t *table) push(e *entry, s *sample) {
	if e.pending.size == 0 {
		t.dirty++
		e.writer.running = false
	}
	var buffer [maxText + 48]byte
	t.arena.push(&e.pending, e.writer.append(buffer[:0], s))
	t.samples++
}

// drop removes the first samples of a series. What remains must begin with a restart.
func (t *table) drop(e *entry, bytes uint32, samples int) {
	t.arena.drop(&e.pending, bytes)
	t.samples -= int64(samples)
	if bytes > 0 && e.pending.size == 0 {
		t.dirty--
	}
}

// replace makes a stream, less its first skip samples, all that is pending for a series.
func (t *table) replace(e *entry, stream []byte, skip int) {
	count, _ := countSamples(t.arena.appendTo(nil, &e.pending))
	t.drop(e, e.pending.size, count)
	for r := readStream(stream); r.next(); skip-- {
		if skip <= 0 {
			t.push(e, &r.sample)
		}
	}
}
