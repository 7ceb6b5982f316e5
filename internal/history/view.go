package history

import (
	"cmp"
	"math"
	"slices"
	"sync"

	"github.com/ganglion/ganglion/internal/history/block"
	"github.com/ganglion/ganglion/internal/history/row"
	"github.com/ganglion/ganglion/internal/model"
)

// View reads history for one goroutine. It is cheap, holds up no writer, and sees at least
// all that was appended before it was made. Times are in milliseconds, and ranges include
// both ends. Reading several series of one host in a row, over one range, is cheapest.
type View struct {
	store *Store
	heads []*head
	contents
	reader *block.Reader

	*viewBuffers
	unrolledAt []bucketSpan
}

// viewBuffers pass from one view to the next, as growing them would be much of a short query's work.
type viewBuffers struct {
	samples, rollups hostSections
	tracker          tracker
	track            track
}

var spareBuffers = sync.Pool{New: func() any { return new(viewBuffers) }}

// View returns one that the caller must Close.
func (s *Store) View() *View {
	// The heads come first, since one is dropped only after its blocks are on the shelf.
	return &View{store: s, heads: s.heads.all(), contents: s.shelf.hold(), reader: s.newReader(), viewBuffers: spareBuffers.Get().(*viewBuffers)}
}

// Close lets go of blocks that have been replaced meanwhile.
func (v *View) Close() {
	if v.reader.Lost {
		v.store.noteDamage(v.blocks)
	}
	for _, b := range v.blocks {
		b.Release()
	}
	if v.viewBuffers != nil {
		// Only the sections of blocks are kept, as the others would keep a packed head's rows in memory.
		v.samples, v.rollups = hostSections{stored: v.samples.stored}, hostSections{stored: v.rollups.stored}
		spareBuffers.Put(v.viewBuffers)
	}
	v.blocks, v.viewBuffers = nil, nil
}

// Lost reports whether a read has left out samples because their record is damaged.
func (v *View) Lost() bool { return v.reader.Lost }

// RawFrom returns the time up to which only rollups are kept.
func (v *View) RawFrom() int64 { return v.rawFrom }

// Oldest returns the time before which nothing is kept. It is math.MaxInt64 for an empty store.
func (v *View) Oldest() int64 {
	oldest := v.oldest()
	for _, h := range v.heads {
		first, _ := h.span()
		oldest = min(oldest, first)
	}
	return oldest
}

// Newest returns the time of the latest row, or 0 without any.
func (v *View) Newest() (newest int64) {
	for _, h := range v.heads {
		_, last := h.span()
		newest = max(newest, last)
	}
	for _, b := range v.blocks {
		if !b.rollup {
			newest = max(newest, b.Last)
		}
	}
	return newest
}

// hostSections is what one host has within a range of time.
type hostSections struct {
	valid      bool
	key        block.Key
	start, end int64
	list       []block.Section // in order of time, and not overlapping
	place      int             // of the host in the last block that had it

	stored pool[block.Stored]
	recent pool[headSection]
	merged pool[block.Merged]
}

// sectionsOf opens the host's sections of samples, or of rollups.
func (v *View) sectionsOf(key block.Key, rollups bool, start, end int64) ([]block.Section, error) {
	s := &v.samples
	if rollups {
		s = &v.rollups
	}
	if s.valid && s.key == key && s.start == start && s.end == end {
		return s.list, nil
	}
	s.valid, s.key, s.start, s.end, s.list = false, key, start, end, s.list[:0]
	s.stored.reset()
	s.recent.reset()
	s.merged.reset()
	for _, b := range v.blocks {
		if b.rollup != rollups || !b.overlaps(start, end) {
			continue
		}
		if host, listed := block.FindNear(b.Hosts, key, s.place); listed {
			s.place = host
			section := s.stored.take()
			if found, err := section.Open(v.reader, b.Block, host); err != nil {
				return nil, err
			} else if found {
				s.list = append(s.list, section)
			}
		}
	}
	for _, h := range v.heads[:len(v.heads)*oneIf(!rollups)] {
		if rows := h.rowsOf(key, start, end); len(rows) > 0 {
			section := s.recent.take()
			section.open(rows)
			s.list = append(s.list, section)
		}
	}
	s.order()
	s.valid = true
	return s.list, nil
}

// order takes the sections as they were written, and joins those that overlap.
func (s *hostSections) order() {
	inOrder := true
	for i := 1; i < len(s.list); i++ {
		inOrder = inOrder && s.list[i].Axis().First() > s.list[i-1].Axis().Last()
	}
	if inOrder {
		return
	}
	written := slices.Clone(s.list)
	byTime := slices.SortedFunc(slices.Values(written), func(x, y block.Section) int { return cmp.Compare(x.Axis().First(), y.Axis().First()) })
	for s.list = s.list[:0]; len(byTime) > 0; {
		count, last := 1, byTime[0].Axis().Last()
		for ; count < len(byTime) && byTime[count].Axis().First() <= last; count++ {
			last = max(last, byTime[count].Axis().Last())
		}
		joined := byTime[0]
		if group := byTime[:count]; count > 1 {
			slices.SortFunc(group, func(x, y block.Section) int { return cmp.Compare(slices.Index(written, x), slices.Index(written, y)) })
			merged := s.merged.take()
			merged.Join(group)
			joined = merged
		}
		s.list, byTime = append(s.list, joined), byTime[count:]
	}
}

// readTrack returns a track that is valid until the next read.
func (v *View) readTrack(series model.Series, field Field, start, end int64) (*track, error) {
	sections, err := v.sectionsOf(v.store.keyOf(series.Cluster, series.Host), false, start, end)
	v.track.reset()
	for _, section := range sections {
		if err == nil {
			err = v.tracker.append(&v.track, section, series.Metric, field, kindsWith[field], start, end)
		}
	}
	return &v.track, err
}

// Points is a series' samples in order of time, with an end (see IsEnd) wherever it stops.
type Points struct {
	Times  []int64
	Values []float64
}

// Samples reads a series exactly, under whatever kinds it has had. It reuses the memory of into.
// The first point may be the end of something earlier.
func (v *View) Samples(series model.Series, field Field, start, end int64, into *Points) error {
	t, err := v.readTrack(series, field, start, end)
	into.Times, into.Values = append(into.Times[:0], t.Times...), append(into.Values[:0], t.values...)
	count, running := 0, true
	for i, value := range t.values {
		if stops := IsEnd(value); running || !stops {
			into.Times[count], into.Values[count], running = t.Times[i], value, !stops
			count++
		}
	}
	into.Times, into.Values = into.Times[:count], into.Values[:count]
	return err
}

// Times returns, in the memory of into, those of a host's rows. It reads no sample, and so costs far less than Samples.
func (v *View) Times(cluster, host string, start, end int64, into []int64) ([]int64, error) {
	sections, err := v.sectionsOf(v.store.keyOf(cluster, host), false, start, end)
	into = into[:0]
	for _, section := range sections {
		from, to := between(section.Axis().Times, start, end)
		into = append(into, section.Axis().Times[from:to]...)
	}
	return into, err
}

// Last returns the series at its host's newest row in the range. The value may be an end.
func (v *View) Last(series model.Series, field Field, start, end int64) (time int64, value float64, found bool, err error) {
	key := v.store.keyOf(series.Cluster, series.Host)
	var newest headRow
	for _, h := range v.heads {
		if rows := h.rowsOf(key, start, end); len(rows) > 0 {
			newest = rows[len(rows)-1]
			start = newest.batch.Time
		}
	}
	// Heads were written after blocks, so only a later row in a block would count.
	after := start + int64(oneIf(newest.batch != nil))
	if slices.ContainsFunc(v.blocks, func(b *shelved) bool { return !b.rollup && b.overlaps(after, end) }) {
		t, err := v.readTrack(series, field, start, end)
		if err != nil || len(t.Times) == 0 {
			return 0, 0, false, err
		}
		return t.Last(), t.values[len(t.values)-1], true, nil
	}
	if newest.batch == nil {
		return 0, 0, false, nil
	}
	return start, valueIn(newest.row(), series.Metric, field), true, nil
}

func valueIn(r row.Row, name string, field Field) float64 {
	if r.Shape == nil {
		return ended
	}
	column := r.Shape.Index(name)
	if column < 0 || kindsWith[field]&block.KindSet(r.Shape.Columns[column].Kind) == 0 {
		return ended
	}
	cursor, kind := r.Cursor(), r.Shape.Columns[column].Kind
	cursor.Seek(column)
	value, divisor := cursor.Next(), 1.0
	if field.isSecond(kind) {
		if value = cursor.Next(); kind != row.Sum {
			divisor = cursor.Next().Float()
		}
	}
	if !value.Known() {
		return ended
	}
	return value.Float() / divisor
}

func isFinite(value float64) bool { return math.Abs(value) <= math.MaxFloat64 }
