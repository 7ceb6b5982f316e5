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
	// Ping reports why updates cannot be offered now.
	Ping() error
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
func (w *writer) forward(jobs []job) (own []job) {
	var updates []Update
	var offered []job
	owned, unreachable := 0, w.options.Forwarder.Ping()
	rest := make([]job, 0, len(jobs))
	for _, j := range jobs {
		if j.err = unreachable; j.err != nil {
			rest = append(rest, j)
			continue
		}
		path := filepath.Join(w.tree.realRoot(), j.path)
		readings, ok := w.readingsFor(&j)
		if len(readings) > 0 {
			updates, offered = append(updates, Update{Path: path, Readings: readings}), append(offered, j)
			continue
		}
		if j.err == nil && !ok {
			if j.err = w.options.Forwarder.Flush(path); j.err == nil {
				w.pending.rememberTotal(j.id, 0)
				jobs[owned] = j
				owned++
				continue
			}
		}
		rest = append(rest, j)
	}
	w.offer(updates, offered)
	copy(jobs[owned:], append(rest, offered...))
	return jobs[:owned]
}

func (w *writer) offer(updates []Update, jobs []job) {
	if len(updates) > 0 {
		w.options.Forwarder.Update(updates)
	}
	for i, update := range updates {
		if jobs[i].err = update.Err; update.Err == nil {
			w.pending.rememberTotal(jobs[i].id, jobs[i].reading)
		} else {
			// It may have some of them already. The file will then say which.
			_ = w.options.Forwarder.Flush(update.Path)
		}
	}
}

// rememberTotal keeps a counter's last reading, which its file may not show yet.
func (p *pending) rememberTotal(id uint32, total uint64) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if total == 0 {
		delete(p.forwarded, id)
	} else {
		p.forwarded[id] = total
	}
}

// readingsFor spells a job's samples for rrdtool, if that gives what apply would.
func (w *writer) readingsFor(j *job) (readings []string, ok bool) {
	f := &w.group.lanes[0].file
	fd, _, err := w.tree.load(f, j.path, unix.O_RDONLY)
	if j.err = err; err != nil {
		return nil, false
	}
	fd.close()
	if w.isAhead(f, j.backlog) || j.recalled > 0 || !j.unbroken && w.hasGap(j.path, f, j.backlog) || strings.ContainsAny(j.path, "\r\n") {
		return nil, false
	}
	w.pending.mu.Lock()
	total, known := w.pending.forwarded[j.id]
	w.pending.mu.Unlock()
	if !known && f.Sources[0].Type != rrd.Gauge {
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
			if !r.meansTheSame(source.Type, v, total, r.time-after) {
				return nil, false
			}
			f.text = v.appendText(append(f.text, ':'))
		}
		if f.Sources[0].Type != rrd.Gauge && r.form == 0 {
			total = r.digits
		}
		readings, after = append(readings, string(f.text)), r.time
	}
	j.applied, j.reading = len(readings), total
	return readings, true
}

// meansTheSame reports whether rrdtool would make of one of the sample's values what apply does.
func (s *sample) meansTheSame(source rrd.SourceType, v value, previous uint64, seconds int64) bool {
	switch {
	case v.form == formUnknown:
		return true
	case s.kind == kindCounter:
		return (source == rrd.Counter || source == rrd.Derive) && v.form == 0 && v.digits >= previous && previous > 0 &&
			s.rate == Rate{float64(v.digits - previous), seconds}
	case source == rrd.Gauge:
		return true
	}
	return s.kind == kindReading &&
		(source == rrd.Counter && v.form == 0 && v.digits >= previous || source == rrd.Derive && v.plain() && v.decimals() == 0)
}
