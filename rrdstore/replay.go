package rrdstore

import (
	"context"
	"encoding/json"
	"fmt"
	"strings"
)

// replayIDs maps the ids of one journal file to this run's.
type replayIDs struct {
	bySlot  paged[struct{ then, now uint32 }]
	layouts map[uint64]*Layout
}

func (r *replayIDs) current(id uint32) uint32 {
	if slot := id & slotMask; r.bySlot.has(slot) && r.bySlot.at(slot).then == id {
		return r.bySlot.at(slot).now
	}
	return 0
}

// replay makes the journal's samples pending again. Those that a file already
// has are skipped when it is written.
func (s *Store) replay() error {
	names := map[string]string{} // so that hosts share them again
	for _, number := range s.journal.files.numbers {
		ids := replayIDs{layouts: map[uint64]*Layout{}}
		path := s.journal.files.path(number)
		lost, err := readLog(path, func(kind byte, fields *decoder) {
			s.replayRecord(kind, fields, &ids, names)
			if s.pending.bytes() >= s.options.MaxPendingBytes*7/8 {
				_, _ = s.sweeper.writeEverything(context.Background(), briefRecall)
			}
		})
		if err != nil {
			return err
		}
		if s.counters.damagedBytes.Add(lost.damaged + lost.torn); lost.damaged > 0 {
			s.troubles.note(troubleDamage, path, fmt.Errorf("%d bytes", lost.damaged))
		} else if lost.torn > 0 {
			s.options.Log.Warn("skipped the torn end of the journal", "file", path, "bytes", lost.torn)
		}
	}
	// The caller will name the series that it still wants.
	for slot := uint32(1); slot <= s.pending.table.slots; slot++ {
		if e := s.pending.table.entries.at(slot); e.folder != nil {
			e.holders = 0
			s.pending.forgetIfDone(e)
		}
	}
	return nil
}

func (s *Store) replayRecord(kind byte, fields *decoder, ids *replayIDs, names map[string]string) {
	switch kind {
	case recordDefinitions:
		s.replayDefinitions(fields, ids, names)
		s.pending.definitions.take() // the new journal begins with the whole table
	case recordBatch:
		_ = s.pending.admit(readBatch(fields.Rest, kindBits), ids)
	case recordBatchV1:
		_ = s.pending.admit(readBatch(fields.Rest, 1), ids)
	case recordBacklog:
		if e := s.pending.table.get(ids.current(uint32(fields.Uint()))); e != nil {
			s.pending.table.replace(e, fields.Rest, 0)
		}
	}
}

func (s *Store) replayDefinitions(fields *decoder, ids *replayIDs, names map[string]string) {
	var prefix string
	for fields.more() {
		switch fields.Byte() {
		case itemLayout:
			number, layout := fields.Uint(), new(Layout)
			if json.Unmarshal(fields.Bytes(), layout) == nil {
				ids.layouts[number] = layout
			}
		case itemFolder:
			if prefix = string(fields.Bytes()); prefix != "" && (!strings.HasSuffix(prefix, "/") || !insideTree(prefix+"x")) {
				fields.Fail()
			}
		case itemSeries:
			id, layout, text := uint32(fields.Uint()), ids.layouts[fields.Uint()], fields.Bytes()
			element, seen := names[string(text)]
			if !seen {
				element = string(text)
				names[element] = element
			}
			if layout != nil && isElement(element) {
				mapping := ids.bySlot.ensure(id & slotMask)
				mapping.then, mapping.now = id, s.pending.define(prefix, element, layout)
			}
		default:
			fields.Fail()
		}
	}
}

// insideTree reports whether path is in its plainest form and stays below the root.
func insideTree(path string) bool {
	for element := range strings.SplitSeq(path, "/") {
		if !isElement(element) {
			return false
		}
	}
	return true
}
