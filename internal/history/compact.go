package history

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"time"
	"unique"

	"github.com/ganglion/ganglion/internal/history/block"
	"github.com/ganglion/ganglion/internal/history/row"
)

const (
	// So many blocks of a level make one of the next. Rollups are small, and long graphs read all of them.
	fanIn, rollupFanIn = 12, 4
	// settleFor is how long a past day must have had no new block before it is closed.
	// An import or a backlog would otherwise have it rewritten over and over.
	settleFor = 10 * time.Minute
)

// Compact does all the merging, rolling up and expiry that is due. The store also does so by itself.
func (s *Store) Compact(ctx context.Context) error { return s.compact(ctx, true) }

func (s *Store) compact(ctx context.Context, eager bool) (err error) {
	restoring := s.restoreBlocks(ctx)
	for more := true; more && err == nil; {
		more, err = s.compactOnce(ctx, eager)
	}
	err = cmp.Or(restoring, err)
	if ctx.Err() == nil {
		s.troubles.check(troubleCompaction, err, "History cannot be compacted (%v), so it takes more room and is slower; check the disk that holds state_dir.")
	}
	return err
}

func (s *Store) compactOnce(ctx context.Context, eager bool) (more bool, err error) {
	s.compactMu.Lock()
	defer s.compactMu.Unlock()
	c := s.shelf.peek()
	if expired := s.expired(c); expired != nil {
		return true, s.swap(expired)
	}
	// One partition that cannot be merged, as for want of room, must not hold up the others.
	var failure error
	for _, blocks := range slices.Concat(c.partitions(false), c.partitions(true)) {
		over := s.isOver(c, blocks, eager)
		run := fullLevel(blocks)
		if over && len(blocks) > 1 && !tooManyNames(blocks) {
			run = blocks
		}
		switch unrolled := c.unrolled(blocks); {
		case s.needsRollup(unrolled, run, over):
			err = s.rollUp(ctx, unrolled)
		case run != nil:
			err = s.merge(ctx, run, nil)
		default:
			continue
		}
		if failure = err; err == nil {
			return true, nil
		}
	}
	return false, failure
}

// isOver reports whether nothing more is expected for a partition.
func (s *Store) isOver(c contents, blocks []*shelved, eager bool) bool {
	last, now := blocks[len(blocks)-1], s.options.Now()
	if now.UnixMilli() <= dayEnd(last.lastDay()) || !eager && now.Sub(last.added) < settleFor {
		return false
	}
	within := func(day int64) bool { return day >= last.day && day <= last.lastDay() }
	return !slices.ContainsFunc(s.heads.all(), func(h *head) bool { return slices.ContainsFunc(h.allDays(), within) }) &&
		(!last.rollup || !slices.ContainsFunc(c.blocks, func(b *shelved) bool { return within(b.day) && c.isUnrolled(b) }))
}

// needsRollup decides for the blocks of a day that no rollup has, given those that are due to be merged.
func (s *Store) needsRollup(unrolled, merging []*shelved, over bool) bool {
	const worthwhileStep, worthwhileSpan = 30, 3 * 3600_000
	if len(unrolled) == 0 {
		return false
	}
	day, today := unrolled[0].day, dayOf(s.options.Now().UnixMilli())
	// With few samples to a bucket, a rollup takes half as much room again and is no quicker to read.
	if unrolled[0].Step > worthwhileStep {
		return over && merging == nil && (day < today-int64(s.options.RawDays) || s.ShortOfDisk())
	}
	if !over && day != today {
		return false
	}
	if merging != nil { // Were rolled and unrolled samples merged, all would have to be rolled up again.
		return merging[0] != unrolled[0] && slices.Contains(merging, unrolled[0])
	}
	first, last := spanOf(unrolled)
	return over || unrolled[0].Level > 0 || last-first >= worthwhileSpan
}

func spanOf(blocks []*shelved) (first, last int64) {
	first, last = maxTime, minTime
	for _, b := range blocks {
		first, last = min(first, b.First), max(last, b.Last)
	}
	return first, last
}

// fullLevel returns the oldest run of blocks that is ready to become one of the next level.
func fullLevel(blocks []*shelved) []*shelved {
	count := fanIn
	if blocks[0].rollup {
		count = rollupFanIn
	}
	for from := 0; from+count <= len(blocks); from++ {
		if run := blocks[from : from+count]; !slices.ContainsFunc(run, func(b *shelved) bool { return b.Level != run[0].Level }) && !tooManyNames(run) {
			return run
		}
	}
	return nil
}

// tooManyNames keeps rollups apart under a flood of names. Merging them, and then reading
// any series of that host, would take all of a period's names into memory at once.
func tooManyNames(blocks []*shelved) bool {
	const maxShapeBytes = 4 << 20 // about a million names
	var bytes int64
	for _, b := range blocks {
		bytes += b.LargestShape()
	}
	return blocks[0].rollup && bytes > maxShapeBytes
}

// sectionPlace is a host's section in one of the blocks being merged, and the host that it goes to.
type sectionPlace struct {
	to          unique.Handle[block.Key]
	block, host int32
	names       map[string]string // if not nil, the only columns to take: their old names by their new ones
}

// merge replaces consecutive blocks of a partition with one, and makes an edit on the way, if there is one.
func (s *Store) merge(ctx context.Context, blocks []*shelved, edit *Edit) error {
	name, meta := blockName{blocks[0].partition, blocks[0].oldest, blocks[len(blocks)-1].newest}, block.Meta{Covers: map[int64]uint64{}}
	var places, arrivals []sectionPlace
	for i, b := range blocks {
		meta.Level = max(meta.Level, b.Level+oneIf(len(blocks) > 1))
		maps.Copy(meta.Covers, b.Covers)
		for j, host := range b.Hosts {
			stay, moves, err := s.splitOwn(edit, b, j)
			if err != nil {
				return err
			}
			for to, names := range moves {
				arrivals = append(arrivals, sectionPlace{unique.Make(to), int32(i), int32(j), names})
			}
			if to, kept := edit.destination(host); kept {
				places = append(places, sectionPlace{to, int32(i), int32(j), stay})
			}
		}
	}
	places = append(arrivals, places...) // What comes later stands.
	slices.SortStableFunc(places, func(x, y sectionPlace) int {
		if x.to == y.to {
			return 0
		}
		return x.to.Value().Compare(y.to.Value())
	})
	merged, err := s.writeBlock(name, meta, func(w *block.Writer) error {
		m := merger{reader: s.newReader(), blocks: blocks, writer: w}
		for len(places) > 0 && ctx.Err() == nil {
			count := 1
			for count < len(places) && places[count].to == places[0].to {
				count++
			}
			if err := m.copyHost(places[:count], edit.keeper(places[0].to.Value())); err != nil {
				return err
			}
			places = places[count:]
		}
		return ctx.Err()
	})
	if err != nil {
		return err
	}
	return s.swap(blocks, merged)
}

type merger struct {
	reader *block.Reader
	writer *block.Writer
	blocks []*shelved
	stored pool[block.Stored]
	parts  []block.Section
	merged block.Merged
}

func (m *merger) copyHost(places []sectionPlace, keep func(row.Column) bool) error {
	m.stored.reset()
	m.parts = m.parts[:0]
	for _, place := range places {
		section := m.stored.take()
		if found, err := section.Open(m.reader, m.blocks[place.block].Block, int(place.host)); err != nil {
			return err
		} else if found && place.names != nil {
			m.parts = append(m.parts, block.Rename(section, place.names))
		} else if found {
			m.parts = append(m.parts, section)
		}
	}
	switch len(m.parts) {
	case 0:
		return nil
	case 1:
		return m.writer.Add(places[0].to, m.parts[0], keep)
	}
	if slices.ContainsFunc(places, func(place sectionPlace) bool { return place.names != nil }) {
		m.merged.Overlay(m.parts)
	} else {
		m.merged.Join(m.parts)
	}
	return m.writer.Add(places[0].to, &m.merged, keep)
}

// pool hands out values whose buffers are reused after a reset.
type pool[T any] struct {
	all  []*T
	used int
}

func (p *pool[T]) take() *T {
	if p.used++; p.used > len(p.all) {
		p.all = append(p.all, new(T))
	}
	return p.all[p.used-1]
}

func (p *pool[T]) reset() { p.used = 0 }

// expired returns the oldest partition that is past its time. That takes both the clock and
// as many newer days of history, so a clock that leaps ahead does not wipe everything out.
func (s *Store) expired(c contents) []*shelved {
	if s.options.Days == KeepNone {
		return nil // What was kept before the setting changed is the operator's to remove.
	}
	today := dayOf(s.options.Now().UnixMilli())
	days := c.partitions(false)
	for _, blocks := range days[:max(len(days)-s.options.RawDays-1, 0)] {
		if day := blocks[0].day; day < today-int64(s.options.RawDays) && c.isRolledUp(blocks) {
			return blocks
		}
	}
	if periods := c.partitions(true); len(periods) > 0 {
		last, newer := periods[0][0].lastDay(), 0
		for day := range c.rolled {
			newer += oneIf(day > last)
		}
		hasSamples := len(days) > 0 && days[0][0].day <= last
		if last < today-int64(s.options.Days) && newer >= s.options.Days && !hasSamples {
			return periods[0]
		}
	}
	return nil
}
