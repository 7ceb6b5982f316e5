package rrdstore

import (
	"path/filepath"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/ganglion/ganglion/rrdstore/rrd"
)

// Forwarder updates files in the store's place, as rrdcached does. The store
// still creates them, and keeps samples until the forwarder has accepted them.
// Paths are absolute. It must be safe for concurrent use.
type Forwarder interface {
	// Update offers readings, and sets Err in each update that was not wholly accepted.
	Update(updates []Update)
	// Flush returns once all that was accepted for a file is in it.
	Flush(path string) error
}

// Update is new readings for one file.
type Update struct {
	Path     string
	Readings []string // each as "time:value", with a value for every data source
	Err      error
}

// forward hands jobs to the forwarder. It moves to the front, and returns, those
// that the store must write itself because rrdtool would get them wrong.
func (s *Store) forward(jobs []job) (own []job) {
	type offer struct {
		id    uint32
		total uint64
	}
	var updates []Update
	offers := map[uint32]int{}
	var totals []offer
	owned := 0
	for i := range jobs {
		j := &jobs[i]
		readings, total, ok := s.readingsFor(j)
		path := filepath.Join(s.root, j.path)
		switch {
		case j.err != nil:
		case !ok:
			if j.err = s.options.Forwarder.Flush(path); j.err == nil {
				s.rememberTotal(j.id, 0)
				jobs[owned], jobs[i] = jobs[i], jobs[owned]
				owned++
			}
		case len(readings) > 0:
			offers[j.id] = len(updates)
			updates, totals = append(updates, Update{Path: path, Readings: readings}), append(totals, offer{j.id, total})
		}
	}
	if len(updates) > 0 {
		s.options.Forwarder.Update(updates)
	}
	for i := range jobs {
		n, offered := offers[jobs[i].id]
		if !offered {
			continue
		}
		if jobs[i].err = updates[n].Err; jobs[i].err == nil {
			s.rememberTotal(totals[n].id, totals[n].total)
		} else {
			// It may have some of them already. The file will then say which.
			_ = s.options.Forwarder.Flush(updates[n].Path)
		}
	}
	return jobs[:owned]
}

// rememberTotal keeps a counter's last reading, which its file may not show yet.
func (s *Store) rememberTotal(id uint32, total uint64) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if total == 0 {
		delete(s.forwarded, id)
	} else {
		s.forwarded[id] = total
	}
}

// readingsFor spells a job's samples for rrdtool, if that gives what apply would.
func (s *Store) readingsFor(j *job) (readings []string, total uint64, ok bool) {
	f := &s.group.file
	fd, _, err := s.load(f, j.path, unix.O_RDONLY)
	if j.err = err; err != nil {
		return nil, 0, false
	}
	fd.close()
	if s.isAhead(f, j.backlog) || strings.ContainsAny(j.path, "\r\n") {
		return nil, 0, false
	}
	s.mu.Lock()
	total, known := s.forwarded[j.id]
	s.mu.Unlock()
	if !known && f.Sources[0].Type == rrd.Counter {
		total = readingValue(f.Reading(0)).digits
	}
	after := f.LastUpdate()
	for r := readStream(j.stream); r.next(); j.total++ {
		if !j.wants(&r.sample, after) {
			continue
		}
		f.text = strconv.AppendInt(f.text[:0], r.time, 10)
		for i, source := range f.Sources {
			v := r.column(i)
			if source.Type != rrd.Gauge && v.form != formUnknown && (r.hosts > 0 || !ordinaryTotal(source.Type, v, total)) {
				return nil, 0, false
			}
			f.text = v.appendText(append(f.text, ':'))
		}
		if f.Sources[0].Type == rrd.Counter && r.plain() {
			total = r.digits
		}
		readings, after = append(readings, string(f.text)), r.time
	}
	j.applied = len(readings)
	return readings, total, true
}

func ordinaryTotal(kind rrd.SourceType, v value, previous uint64) bool {
	return kind == rrd.Counter && v.form == 0 && v.digits >= previous || kind == rrd.Derive && v.plain() && v.decimals() == 0
}
