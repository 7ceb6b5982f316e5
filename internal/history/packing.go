package history

import (
	"context"

	"github.com/ganglion/ganglion/internal/history/block"
)

func (s *Store) packDue(ctx context.Context) {
	if s.heads.current().full(&s.options) {
		s.freeze()
	}
	_ = s.packFrozen(ctx) // It is a trouble.
}

// packFrozen turns the heads that wait into blocks, and lets their part of the log go.
func (s *Store) packFrozen(ctx context.Context) (err error) {
	s.packMu.Lock()
	defer s.packMu.Unlock()
	if s.options.Days == KeepNone {
		s.forgetFrozen()
		return nil
	}
	for heads := s.heads.all(); len(heads) > 1 && err == nil; heads = s.heads.all() {
		if err = s.packHead(ctx, heads[0]); err == nil {
			s.heads.dropOldest()
			s.cursor.Commit(heads[0].end)
			s.log.RetryDisk()
			s.options.afterStep()
			signal(s.wantMerging)
		}
	}
	if ctx.Err() != nil {
		return err
	}
	s.heads.setStuck(err != nil)
	s.troubles.check(troublePacking, err, "History cannot be written (%v), so samples wait in memory; check the disk that holds state_dir.")
	for err != nil && s.frozenBytes() > s.options.MaxHeadBytes && len(s.heads.all()) > 2 {
		s.heads.dropOldest()
		s.troubles.raise(troubleDropped, "Samples that could not be written no longer fitted in memory, and the oldest were dropped.")
	}
	return err
}

func (s *Store) frozenBytes() (bytes int64) {
	heads := s.heads.all()
	for _, h := range heads[:len(heads)-1] {
		bytes += h.size()
	}
	return bytes
}

// forgetFrozen keeps one head, so that rules and graphs always have the recent past.
func (s *Store) forgetFrozen() {
	for heads := s.heads.all(); len(heads) > 2; heads = s.heads.all() {
		s.heads.dropOldest()
		s.cursor.Commit(heads[0].end)
	}
}

// packHead writes a block for each day that the head has rows of.
func (s *Store) packHead(ctx context.Context, h *head) error {
	var section headSection
	for _, day := range h.unpackedDays() {
		written, err := s.writeBlock(s.shelf.newName(partition{day: day}), block.Meta{}, func(w *block.Writer) error {
			for _, host := range h.listing().hosts {
				if rows := h.rowsOf(host.Value(), dayEnd(day-1)+1, dayEnd(day)); len(rows) > 0 {
					section.open(rows)
					if err := w.Add(host, &section, nil); err != nil {
						return err
					}
				}
				if ctx.Err() != nil {
					return ctx.Err()
				}
			}
			return nil
		})
		if err != nil {
			return err
		}
		s.shelf.replace(nil, []*shelved{written})
		h.packed(day)
	}
	return nil
}
