package rrdstore

import "sync/atomic"

// Stat is one figure that the store reports about itself.
type Stat struct {
	Name    string
	Help    string
	Units   string // "seconds", "bytes", or "" for a count
	Counter bool   // it only ever grows
	Value   float64
}

type counters struct {
	accepted, outOfOrder, noSeries, dropped, replayed atomic.Int64
	written, skipped, recalledBytes                   atomic.Int64
	writes, created, rewound, errors                  atomic.Int64
	journalBytes, damagedBytes, syncs                 atomic.Int64
}

// progress changes whenever files are being written.
func (c *counters) progress() int64 { return c.writes.Load() + c.created.Load() }

// Stats returns the store's figures, always in the same order.
func (s *Store) Stats() []Stat {
	gauge := func(name, units, help string, value int64) Stat {
		return Stat{name, help, units, false, float64(value)}
	}
	counter := func(name, units, help string, value *atomic.Int64) Stat {
		return Stat{name, help, units, true, float64(value.Load())}
	}
	c := &s.counters
	s.pending.mu.Lock()
	defer s.pending.mu.Unlock()
	return []Stat{
		gauge("rrd_series", "", "Series that the store holds", int64(s.pending.table.series)),
		gauge("pending_samples", "", "Samples not yet written to their files", s.pending.table.samples),
		gauge("pending_bytes", "bytes", "Memory that pending samples take", s.pending.table.arena.bytes()),
		gauge("write_lag", "seconds", "How late a writable file can be", max(0, s.options.Now().Unix()-s.sweeper.currentAt.Load())),
		gauge("rrd_files_queued", "", "Files waiting to be created or filled in", int64(len(s.pending.toCreate))),
		gauge("rrd_files_failing", "", "Files that could not be written at the last attempt", int64(s.troubles.failingFiles())),
		counter("samples_committed", "", "Samples accepted", &c.accepted),
		counter("samples_replayed", "", "Samples read back from the journal at start", &c.replayed),
		counter("samples_written", "", "Samples written to files or forwarded", &c.written),
		counter("samples_skipped", "", "Samples no later than their file's last update", &c.skipped),
		counter("samples_out_of_order", "", "Samples refused as no later than their series' last", &c.outOfOrder),
		counter("samples_without_series", "", "Samples refused because their series was refused or released", &c.noSeries),
		counter("samples_dropped", "", "Samples lost because they could be neither written nor held", &c.dropped),
		counter("rrd_writes", "", "File updates, each with all of the file's pending samples", &c.writes),
		counter("rrd_write_errors", "", "Failed attempts to create or update a file", &c.errors),
		counter("rrd_files_created", "", "Files created", &c.created),
		counter("rrd_files_rewound", "", "Files whose last update was moved back from the future", &c.rewound),
		counter("journal_bytes", "bytes", "Bytes written to the redo log, and to any journal", &c.journalBytes),
		counter("journal_damaged_bytes", "bytes", "Torn or damaged bytes skipped at start", &c.damagedBytes),
		counter("disk_syncs", "", "Syncs of the journal, the redo log or the tree", &c.syncs),
	}
}
