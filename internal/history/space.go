package history

import (
	"fmt"
	"time"

	"golang.org/x/sys/unix"
)

// space is how a file system stands.
type space struct{ total, free, freeInodes int64 }

func spaceAt(dir string) (space, error) {
	var stat unix.Statfs_t
	if err := unix.Statfs(dir, &stat); err != nil {
		return space{}, err
	}
	unit := int64(stat.Bsize) //nolint:unconvert // Its type differs between systems.
	found := space{int64(stat.Blocks) * unit, int64(stat.Bavail) * unit, int64(stat.Ffree)}
	if stat.Files == 0 { // Some make inodes as they need them.
		found.freeInodes = spareInodes
	}
	return found, nil
}

const spareInodes = 256

// ShortOfDisk reports whether the disk is nearly too full to close a day. Whatever
// else takes room there, such as new RRD files, should stop, or samples will go.
func (s *Store) ShortOfDisk() bool { return s.floods.refusing.Load() }

// watchDisk gives way in two steps: first the names that flood, and then samples that are already rolled up.
func (s *Store) watchDisk() {
	found, err := s.options.diskSpace()
	if err != nil || s.options.Days == KeepNone {
		return
	}
	c := s.shelf.peek()
	// Merging a day needs room for a second copy of it.
	var toMerge int64
	var spare []*shelved
	for _, day := range c.partitions(false) {
		if len(day) > 1 {
			toMerge = max(toMerge, sizeOf(day))
		}
		if spare == nil && c.isRolledUp(day) && s.isOver(c, day, true) {
			spare = day
		}
	}
	reserve := min(found.total/20, 128<<20)
	short := found.free < reserve+2*toMerge || found.freeInodes < spareInodes
	s.floods.refusing.Store(short)
	if !short {
		s.troubles.clear(troubleShort)
		return
	}
	s.troubles.raise(troubleShort, "The disk that holds state_dir is nearly out of room or of inodes; free some. "+s.floods.describe())
	if spare != nil && (found.free < reserve/2+toMerge || found.freeInodes < spareInodes/8) && s.compactMu.TryLock() {
		defer s.compactMu.Unlock()
		s.dropSamples(spare[0].day)
	}
}

// dropSamples needs compactMu.
func (s *Store) dropSamples(day int64) {
	c := s.shelf.peek()
	for _, blocks := range c.partitions(false) {
		if blocks[0].day == day && c.isRolledUp(blocks) && s.swap(blocks) == nil {
			s.troubles.raise(troubleShortened, fmt.Sprintf("For want of disk, the exact samples up to %s were removed early. Their rollups remain.",
				time.UnixMilli(day*dayLength).UTC().Format(time.DateOnly)))
		}
	}
}

func sizeOf(blocks []*shelved) (bytes int64) {
	for _, b := range blocks {
		bytes += b.Size
	}
	return bytes
}
