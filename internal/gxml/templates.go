package gxml

import (
	"bytes"
	"maps"
	"slices"
	"unique"

	"github.com/ganglion/ganglion/internal/model"
)

// templates remembers how one source writes each METRIC element, so that a
// repeat costs a few byte comparisons instead of a parse.
type templates struct {
	byName   map[string]*template // the last one used, which nearly always fits; nil turns templates off
	byMarkup map[string]*template // for names whose details differ by host
	last     *template            // the one that matched last
	spoof    string               // the current host's "ip:name", if it needs no escaping
	key      []byte
	scan     uint32
	met      []*model.Descriptor // of the templates from earlier scans that this one has used
}

func newTemplates() templates {
	return templates{byName: map[string]*template{}, byMarkup: map[string]*template{}}
}

// template is a METRIC element as the source writes it, less its value and age.
type template struct {
	markup     unique.Handle[string] // shared with other sources
	name       string                // as written
	middle     string                // from the value to the age
	end        string                // from the age to the end, or to the host's "ip:name"
	afterSpoof string                // what follows that
	descriptor *model.Descriptor
	next       *template // what followed it last time, as hosts list their metrics alike
	sloppy     bool
	usedIn     uint32
}

// reading is what varies in a METRIC element.
type reading struct {
	value []byte // as written
	plain bool   // it needs no decoding
	age   int64
	size  int // of the whole element
}

const (
	metricStart = `<METRIC NAME="`
	valueStart  = `" VAL="`
	ageStart    = ` TN="`
	metricEnd   = "</METRIC>"
)

// match finds the template of the element at the start of data, or returns nil.
func (ts *templates) match(data []byte) (*template, reading) {
	name, value, rest := splitMetric(data)
	plain := allPlain(value)
	if rest == nil || !plain && bytes.Contains(value, []byte("\n<")) {
		return nil, reading{}
	}
	found := ts.named(name)
	if found == nil {
		return nil, reading{}
	}
	tn, after, fits := found.fit(rest, ts.spoof)
	if !fits {
		if _, ok := ts.buildKey(name, rest); !ok {
			return nil, reading{}
		}
		if found = ts.byMarkup[string(ts.key)]; found == nil {
			return nil, reading{}
		}
		if tn, after, fits = found.fit(rest, ts.spoof); !fits {
			return nil, reading{}
		}
		ts.byName[found.name] = found
	}
	if ts.last != nil && ts.last.next != found {
		ts.last.next = found
	}
	if found.usedIn != ts.scan {
		found.usedIn, ts.met = ts.scan, append(ts.met, found.descriptor)
	}
	ts.last = found
	return found, reading{value: value, plain: plain, age: age(tn), size: len(data) - len(after)}
}

func (ts *templates) named(name []byte) *template {
	if ts.last != nil && ts.last.next != nil && ts.last.next.name == string(name) {
		return ts.last.next
	}
	return ts.byName[string(name)]
}

// fit matches what follows the value, and returns the age and what follows the element.
func (t *template) fit(rest []byte, spoof string) (tn int64, after []byte, fits bool) {
	if !hasPrefix(rest, t.middle) {
		return 0, nil, false
	}
	tn, rest = leadingNumber(rest[len(t.middle):])
	if !hasPrefix(rest, t.end) {
		return 0, nil, false
	}
	if rest = rest[len(t.end):]; t.afterSpoof == "" {
		return tn, rest, true
	}
	if spoof == "" || !hasPrefix(rest, spoof) || !hasPrefix(rest[len(spoof):], t.afterSpoof) {
		return 0, nil, false
	}
	return tn, rest[len(spoof)+len(t.afterSpoof):], true
}

// learn remembers an element that has been parsed in full, if it is laid out as
// the daemons write it. tn is the slice of it that the parser took for the age.
func (ts *templates) learn(element, tn []byte, descriptor *model.Descriptor, sloppy bool) {
	name, _, rest := splitMetric(element)
	layout, ok := ts.buildKey(name, rest)
	if !ok || layout.size != len(rest) || layout.spoofed != (descriptor.Markup.AfterSpoof != "") || ts.byName == nil {
		return
	}
	if _, junk := leadingNumber(tn); len(junk) > 0 || cap(tn) != cap(rest[layout.ageAt-len(name):]) {
		return // What looked like the TN attribute was something else.
	}
	markup := unique.Make(string(ts.key))
	key := markup.Value()
	learned := &template{
		markup: markup, descriptor: descriptor, sloppy: sloppy, usedIn: ts.scan,
		name: key[:len(name)], middle: key[len(name):layout.ageAt], end: key[layout.ageAt:layout.spoofAt], afterSpoof: key[layout.spoofAt:],
	}
	ts.byName[learned.name], ts.byMarkup[key] = learned, learned
}

// keyLayout says where a key's parts meet.
type keyLayout struct {
	ageAt, spoofAt int
	spoofed        bool
	size           int // of all that follows the value in the element
}

// buildKey joins an element's constant parts in ts.key.
func (ts *templates) buildKey(name, rest []byte) (layout keyLayout, ok bool) {
	tag := rest[:bytes.IndexByte(rest, '>')+1]
	ageAt := bytes.Index(tag, []byte(ageStart))
	end := bytes.Index(rest[len(tag):], []byte(metricEnd))
	if ageAt < 0 || end < 0 {
		return layout, false
	}
	ageAt += len(ageStart)
	layout.ageAt, layout.size = len(name)+ageAt, len(tag)+end+len(metricEnd)
	_, after := leadingNumber(rest[ageAt:layout.size])
	ts.key = append(append(append(ts.key[:0], name...), rest[:ageAt]...), after...)

	layout.spoofAt = len(ts.key)
	if at := bytes.Index(ts.key, []byte(spoofStart)) + len(spoofStart); at > layout.ageAt+len(spoofStart) && ts.spoof != "" {
		if hasPrefix(ts.key[at:], ts.spoof) && hasPrefix(ts.key[at+len(ts.spoof):], `"/>`) {
			ts.key, layout.spoofAt, layout.spoofed = slices.Delete(ts.key, at, at+len(ts.spoof)), at, true
		}
	}
	return layout, true
}

// forgetUnused drops what the scan that just ended did not meet.
func (ts *templates) forgetUnused() {
	unused := func(_ string, t *template) bool { return t.usedIn != ts.scan }
	maps.DeleteFunc(ts.byName, unused)
	maps.DeleteFunc(ts.byMarkup, unused)
	for _, t := range ts.byMarkup {
		if t.next != nil && t.next.usedIn != ts.scan {
			t.next = nil
		}
	}
	clear(ts.met)
	ts.last, ts.met = nil, ts.met[:0]
	ts.scan++
}

// splitMetric cuts `<METRIC NAME="name" VAL="value` off data. rest starts with
// the value's closing quote, and is nil if data does not start that way.
func splitMetric(data []byte) (name, value, rest []byte) {
	if !hasPrefix(data, metricStart) {
		return nil, nil, nil
	}
	data = data[len(metricStart):]
	nameSize := bytes.IndexByte(data, '"')
	if nameSize < 0 || !hasPrefix(data[nameSize:], valueStart) {
		return nil, nil, nil
	}
	name, data = data[:nameSize], data[nameSize+len(valueStart):]
	valueSize := bytes.IndexByte(data, '"')
	if valueSize < 0 || !hasPrefix(data[valueSize:], `" TYPE="`) {
		return nil, nil, nil
	}
	return name, data[:valueSize], data[valueSize:]
}

func leadingNumber(data []byte) (number int64, rest []byte) {
	at := 0
	for ; at < min(len(data), 12) && data[at]-'0' <= 9; at++ {
		number = number*10 + int64(data[at]-'0')
	}
	return number, data[at:]
}
