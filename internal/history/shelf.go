package history

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/ganglion/ganglion/internal/history/block"
	"github.com/ganglion/ganglion/internal/segment"
)

// Times are in milliseconds. A day, like a bucket, includes its end and not its start.
const (
	dayLength = 86400_000
	// periodDays is how many days of rollups are merged into one block.
	periodDays = 16
	// The years 1 and 9999, within which a block's name can give its date.
	minTime, maxTime = -62_135_000_000_000, 253_402_000_000_000
)

func floorDiv(n, by int64) int64 {
	if n < 0 {
		n -= by - 1
	}
	return n / by
}

func dayOf(millis int64) int64 { return floorDiv(millis-1, dayLength) }
func dayEnd(day int64) int64   { return (day + 1) * dayLength }

// partition is blocks that may be merged: a day of samples, or a period of rollups.
type partition struct {
	rollup bool
	day    int64 // its first
}

func periodOf(day int64) partition { return partition{true, floorDiv(day, periodDays) * periodDays} }

func (p partition) lastDay() int64 {
	if p.rollup {
		return p.day + periodDays - 1
	}
	return p.day
}

// blockName says all that recovery needs. Every new block gets the next generation,
// and a merged one has those of its parts, which it replaces.
type blockName struct {
	partition
	oldest, newest uint64
}

func (n blockName) String() string {
	kind := "samples"
	if n.rollup {
		kind = "rollups"
	}
	return fmt.Sprintf("%s_%s_%d_%d", kind, time.UnixMilli(n.day*dayLength).UTC().Format(time.DateOnly), n.oldest, n.newest)
}

func parseBlockName(text string) (name blockName, ok bool) {
	var kind, date string
	_, _ = fmt.Sscan(strings.ReplaceAll(text, "_", " "), &kind, &date, &name.oldest, &name.newest)
	day, _ := time.Parse(time.DateOnly, date)
	name.partition = partition{kind == "rollups", day.UnixMilli() / dayLength}
	return name, name.String() == text
}

// compare puts a merged block before its parts.
func (n blockName) compare(other blockName) int {
	return cmp.Or(cmp.Compare(n.day, other.day), cmp.Compare(oneIf(n.rollup), oneIf(other.rollup)),
		cmp.Compare(n.oldest, other.oldest), cmp.Compare(other.newest, n.newest))
}

func oneIf(condition bool) int {
	if condition {
		return 1
	}
	return 0
}

// shelved is a block in the store.
type shelved struct {
	blockName
	*block.Block
	added time.Time
}

func (b *shelved) overlaps(start, end int64) bool { return b.First <= end && b.Last >= start }

// shelf is the blocks that are in use. It is safe for concurrent use.
type shelf struct {
	shapes block.ShapeCache

	mu         sync.Mutex
	contents   contents // replaced, never changed
	generation uint64
}

type contents struct {
	blocks []*shelved // by day, and then as they were written
	// rolled has the newest generation of each day that is in a rollup.
	rolled  map[int64]uint64
	rawFrom int64
}

func (s *shelf) all() []*shelved { return s.peek().blocks }

// peek is for those who will not read the blocks, or who keep them from being replaced.
func (s *shelf) peek() contents {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.contents
}

func (s *shelf) hold() contents {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, b := range s.contents.blocks {
		b.Hold()
	}
	return s.contents
}

func (s *shelf) newName(p partition) blockName {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.generation++
	return blockName{p, s.generation, s.generation}
}

func (s *shelf) replace(old, added []*shelved) {
	s.mu.Lock()
	defer s.mu.Unlock()
	blocks := slices.DeleteFunc(slices.Clone(s.contents.blocks), func(b *shelved) bool { return slices.Contains(old, b) })
	for _, b := range added {
		for _, other := range slices.Backward(blocks[max(len(blocks)-4, 0):]) {
			if b.ShareHosts(other.Block) {
				break
			}
		}
		blocks = append(blocks, b)
	}
	slices.SortFunc(blocks, func(x, y *shelved) int { return x.compare(y.blockName) })
	s.contents = survey(blocks)
	for _, b := range old {
		b.Release()
	}
}

func survey(blocks []*shelved) contents {
	c, raw := contents{blocks: blocks, rolled: map[int64]uint64{}, rawFrom: minTime}, map[int64]bool{}
	for _, b := range blocks {
		raw[b.day] = raw[b.day] || !b.rollup
		for day, generation := range b.Covers {
			c.rolled[day] = max(c.rolled[day], generation)
		}
	}
	for day := range c.rolled {
		if !raw[day] {
			c.rawFrom = max(c.rawFrom, dayEnd(day))
		}
	}
	return c
}

// partitions groups the blocks, oldest first.
func (c contents) partitions(rollup bool) (groups [][]*shelved) {
	for _, b := range c.blocks {
		if b.rollup != rollup {
			continue
		}
		if len(groups) == 0 || groups[len(groups)-1][0].partition != b.partition {
			groups = append(groups, nil)
		}
		groups[len(groups)-1] = append(groups[len(groups)-1], b)
	}
	return groups
}

// unrolled returns those of a partition's blocks whose samples no rollup has.
func (c contents) unrolled(blocks []*shelved) []*shelved {
	if at := slices.IndexFunc(blocks, c.isUnrolled); at >= 0 {
		return blocks[at:]
	}
	return nil
}

func (c contents) isUnrolled(b *shelved) bool { return !b.rollup && c.rolled[b.day] < b.newest }

func (c contents) isRolledUp(day []*shelved) bool { return c.unrolled(day) == nil }

func (c contents) oldest() int64 {
	oldest := int64(math.MaxInt64)
	for _, b := range c.blocks {
		oldest = min(oldest, b.First-BucketLength*int64(oneIf(b.rollup)))
	}
	return oldest
}

// loadBlocks opens the directory's blocks, and finishes whatever a crash cut short.
func (s *Store) loadBlocks() (err error) {
	entries, _ := os.ReadDir(s.dir)
	var names []blockName
	for _, entry := range entries {
		stem, suffix, _ := strings.Cut(entry.Name(), ".")
		name, ok := parseBlockName(stem)
		if !ok {
			continue
		}
		s.shelf.generation = max(s.shelf.generation, name.newest)
		if suffix == "" {
			names = append(names, name)
		} else if "."+suffix == block.Unfinished {
			_ = os.Remove(filepath.Join(s.dir, entry.Name()))
		}
	}
	slices.SortFunc(names, blockName.compare)
	var blocks []*shelved
	defer func() { s.shelf.replace(nil, blocks) }()
	for _, name := range names {
		if last := len(blocks) - 1; last >= 0 && blocks[last].partition == name.partition && blocks[last].newest >= name.newest {
			_ = os.Remove(s.pathOf(name))
			continue
		}
		opened, err := block.Open(s.pathOf(name))
		switch {
		case errors.Is(err, segment.ErrVersion):
			return fmt.Errorf("%w; start that release instead", err)
		case errors.Is(err, block.ErrDamaged):
			_ = os.Rename(s.pathOf(name), s.pathOf(name)+".damaged")
			s.troubles.raise(troubleBlockLost, fmt.Sprintf("The history in %s.damaged cannot be read; restore that file from a backup, without the suffix.", s.pathOf(name)))
		case err != nil:
			return err
		default:
			blocks = append(blocks, &shelved{blockName: name, Block: opened})
		}
	}
	return nil
}

func (s *Store) pathOf(name blockName) string { return filepath.Join(s.dir, name.String()) }

// writeBlock makes a block durable. It is not yet on the shelf.
func (s *Store) writeBlock(name blockName, meta block.Meta, fill func(*block.Writer) error) (*shelved, error) {
	if err := s.home.claim(s.dir); err != nil {
		return nil, err
	}
	meta.Rollup = name.rollup
	writer, err := block.Create(s.pathOf(name), meta)
	if err != nil {
		return nil, err
	}
	defer writer.Abandon()
	if err := fill(writer); err != nil {
		return nil, err
	}
	s.options.afterStep()
	written, err := writer.Finish()
	if err != nil {
		return nil, err
	}
	s.options.afterStep()
	return &shelved{name, written, s.options.Now()}, nil
}

// swap puts new blocks in the place of old ones, for readers and then on disk.
func (s *Store) swap(old []*shelved, added ...*shelved) (err error) {
	s.noteDamage(old)
	s.shelf.replace(old, added)
	for _, b := range old {
		if !slices.ContainsFunc(added, func(other *shelved) bool { return other.blockName == b.blockName }) {
			if removal := os.Remove(s.pathOf(b.blockName)); !errors.Is(removal, fs.ErrNotExist) {
				err = errors.Join(err, removal)
			}
			s.options.afterStep()
		}
	}
	return err
}
