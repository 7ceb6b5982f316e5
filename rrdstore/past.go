package rrdstore

import "github.com/ganglion/ganglion/rrdstore/rrd"

// Past is a caller's own record of earlier samples. A new file is filled from it, and so
// is the gap in a file that has been left behind. It must be safe for concurrent use.
type Past interface {
	// MayHave reports whether Recall might find samples between two times, for the file at a
	// path relative to the root. It is asked of most files after a restart, so it must be quick.
	MayHave(path string, after, before int64) bool
	// Recall adds to a gap what is known of a file.
	// After an error the file waits, and is tried again.
	Recall(path string, gap *Gap) error
}

// Gap is the time that a file lacks.
type Gap struct {
	After, Before int64 // neither is part of it
	Step          int64 // the file's

	heartbeat int64
	writer    streamWriter
	stream    []byte
	scratch   []byte
}

// Add says that the series stood at a value from its last sample until t. Times must
// rise, and those outside the gap are ignored. Text that is not a finite number is
// unknown. As in [Batch.AddSum], hosts goes to a second source; 0 leaves that unknown.
func (g *Gap) Add(t int64, text string, hosts int) { g.AddSpan(t, t, text, hosts) }

// AddSpan is Add for an average over a time that may be longer than the file's heartbeat.
func (g *Gap) AddSpan(from, to int64, text string, hosts int) {
	s := sample{kind: kindValue, value: value{form: formUnknown}}
	if from < to {
		g.put(&s, from) // unknown until then, unless the last span ends there
	}
	if hosts > 0 {
		s.kind, s.hosts = kindSum, uint64(hosts)
	}
	g.scratch = appendParsed(g.scratch[:0], text)
	new(decode(g.scratch)).value(&s.value)
	for t := max(from, g.After) + g.heartbeat; t < min(to, g.Before); t += g.heartbeat {
		g.put(&s, t)
	}
	g.put(&s, to)
}

func (g *Gap) put(s *sample, t int64) {
	if s.time = t; t > max(g.After, g.writer.last) && t < g.Before {
		g.stream = g.writer.append(g.stream, s)
	}
}

// hasGap reports whether Options.Past may have samples between a file and its backlog.
func (s *shared) hasGap(path string, f *workFile, samples backlog) bool {
	if s.options.Past == nil {
		return false
	}
	r := readStream(samples.stream)
	return r.next() && 2*(r.time-f.LastUpdate()) > 3*f.Step && s.options.Past.MayHave(path, f.LastUpdate(), r.time)
}

// recall returns a stream of the samples between two times, as far back as the file reaches.
func (s *shared) recall(path string, file *rrd.Definition, after, before int64) ([]byte, error) {
	if s.options.Past == nil {
		return nil, nil
	}
	var reach int64
	for _, archive := range file.Archives {
		reach = max(reach, (archive.Rows+2)*archive.Steps*file.Step)
	}
	gap := Gap{After: max(after, before-reach, 1), Before: before, Step: file.Step, heartbeat: max(file.Sources[0].Heartbeat, 1)}
	err := s.options.Past.Recall(path, &gap)
	s.counters.recalledBytes.Add(int64(len(gap.stream)))
	return gap.stream, err
}

// begin makes f an empty file that starts just before a series' first sample, and returns its past.
func (s *shared) begin(f *workFile, path string, definition rrd.Definition, samples backlog) (past []byte, err error) {
	first := samples.first()
	if past, err = s.recall(path, &definition, 0, first); err != nil {
		return nil, err
	}
	if r := readStream(past); r.next() {
		first = r.time
	}
	return past, f.Init(definition, first-1)
}

// DoubtFiles has every file checked for a gap at its next write, as it is at its first.
// It is for a caller that has had to leave samples out, which its Past still has.
func (s *Store) DoubtFiles() { s.pending.doubtFiles() }
