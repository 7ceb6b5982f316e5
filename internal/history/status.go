package history

import (
	"fmt"
	"sync"
	"time"

	"github.com/ganglion/ganglion/internal/model"
)

type troubleKind int

// The troubles from troubleDropped on are events, and are shown for a day.
const (
	troubleLog troubleKind = iota
	troublePacking
	troubleCompaction
	troubleShort
	troubleDropped
	troubleShortened
	troubleReplaced
	troubleRunaway
	troubleLogDamaged
	troubleBlockDamaged
	troubleBlockLost
	troubleKinds
)

type troubles struct {
	options *Options
	mu      sync.Mutex
	shown   [troubleKinds]model.Trouble
	raised  [troubleKinds]time.Time
}

func (t *troubles) raise(kind troubleKind, message string) {
	t.mu.Lock()
	defer t.mu.Unlock()
	now := t.options.Now()
	if t.shown[kind].Message == "" {
		t.options.Log.Error("history needs attention", "why", message)
		t.shown[kind] = model.Trouble{Part: "history", Since: now.Unix()}
	}
	t.shown[kind].Message, t.raised[kind] = message, now
}

func (t *troubles) clear(kind troubleKind) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.shown[kind] = model.Trouble{}
}

// check raises a trouble if there is an error, and clears it if not.
func (t *troubles) check(kind troubleKind, err error, format string) {
	if err == nil {
		t.clear(kind)
	} else {
		t.raise(kind, fmt.Sprintf(format, err))
	}
}

func (s *Store) noteDamage(blocks []*shelved) {
	for _, b := range blocks {
		if b.Damaged() {
			s.troubles.raise(troubleBlockDamaged, fmt.Sprintf("%s had a damaged record, and any samples in it are lost; check the disk that holds state_dir.", s.pathOf(b.blockName)))
		}
	}
}

// Troubles says what is wrong now, and what has been lost in the last day.
func (s *Store) Troubles() (list []model.Trouble) {
	s.noteDamage(s.shelf.all())
	t := &s.troubles
	t.mu.Lock()
	defer t.mu.Unlock()
	for kind := range troubleKinds {
		if kind >= troubleDropped && s.options.Now().Sub(t.raised[kind]) > 24*time.Hour {
			t.shown[kind] = model.Trouble{}
		}
		if t.shown[kind].Message != "" {
			list = append(list, t.shown[kind])
		}
	}
	return list
}

// Stats reports on what is held.
func (s *Store) Stats() []model.Stat {
	var bytes [2]int64
	blocks := s.shelf.all()
	for _, b := range blocks {
		bytes[oneIf(b.rollup)] += b.Size
	}
	return []model.Stat{
		{Name: "history_samples", Help: "Samples appended to history, with sums and gmetad's own.", Counter: true, Value: float64(s.appended.Load())},
		{Name: "history_samples_refused", Help: "Samples of flooding hosts that were refused.", Counter: true, Value: float64(s.floods.refused.Load())},
		{Name: "history_memory_bytes", Help: "Recent samples held in memory.", Units: "bytes", Value: float64(s.frozenBytes() + s.heads.current().size())},
		{Name: "history_log_bytes", Help: "The log on disk.", Units: "bytes", Value: float64(s.log.Bytes())},
		{Name: "history_sample_bytes", Help: "Packed samples on disk.", Units: "bytes", Value: float64(bytes[0])},
		{Name: "history_rollup_bytes", Help: "Rollups on disk.", Units: "bytes", Value: float64(bytes[1])},
		{Name: "history_blocks", Help: "Files of packed samples and rollups.", Value: float64(len(blocks))},
	}
}
