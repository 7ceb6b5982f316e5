package rrdstore

import (
	"errors"
	"io/fs"
	"maps"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/ganglion/ganglion/rrdstore/rrd"
)

// Dir is a directory of the tree. It need not exist, and holds no resources.
type Dir struct {
	store  *Store
	prefix string
}

// Dir returns the directory at the given elements, which come from Escape or
// are SummaryDir. An element that would lead elsewhere is escaped.
func (s *Store) Dir(elements ...string) *Dir {
	var prefix strings.Builder
	for _, element := range elements {
		if !isElement(element) {
			element = Escape(element)
		}
		prefix.WriteString(element)
		prefix.WriteByte('/')
	}
	return &Dir{s, prefix.String()}
}

// Path returns the path of the named series' file, relative to the root.
func (d *Dir) Path(name string) string { return d.prefix + Escape(name) + extension }

// Fetch is [Store.Fetch] for the named series. It also takes the shortened name
// under which [Dir.List] gives one that is too long for a file.
func (d *Dir) Fetch(name string, q rrd.Query, result *rrd.Result) error {
	return d.read(name, true, func(f *rrd.File) error { return f.Fetch(q, result) })
}

// Peek is [Store.View] for the named series, but without what Options.Past would
// add. It is for a caller that has that already.
func (d *Dir) Peek(name string, use func(*rrd.File) error) error { return d.read(name, false, use) }

func (d *Dir) read(name string, recall bool, use func(*rrd.File) error) error {
	err := d.store.read(d.Path(name), recall, use)
	if errors.Is(err, fs.ErrNotExist) && hasDigest(name) && isElement(name) {
		return d.store.read(d.prefix+name+extension, recall, use)
	}
	return err
}

// Series returns the handle for a name, which is the same until it is released.
// It does no I/O, and keeps name without copying it. The layout is used if the
// file has to be created. Past Options.MaxSeries it returns the zero Series.
func (d *Dir) Series(name string, layout *Layout) Series {
	element := Escape(name)
	d.store.pending.mu.Lock()
	defer d.store.pending.mu.Unlock()
	return Series{d.store.pending.define(d.prefix, element, layout)}
}

// Release undoes one call of [Dir.Series]. Once every holder has let go and the
// samples are written, the store forgets the series. The file stays.
func (s *Store) Release(series Series) {
	s.pending.mu.Lock()
	defer s.pending.mu.Unlock()
	if e := s.pending.table.get(series.id); e != nil && e.holders > 0 && e.holders < math.MaxUint8 {
		e.holders--
		s.pending.forgetIfDone(e)
	}
}

// List returns the sorted, unescaped names of the directories and series in d,
// including those not yet on disk. Summaries and the store's state are left out.
func (d *Dir) List() (dirs, series []string, err error) {
	dirSet, seriesSet := map[string]bool{}, map[string]bool{}
	d.listPending(dirSet, seriesSet)
	path := filepath.Join(d.store.tree.root, d.prefix)
	entries, err := os.ReadDir(path)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, nil, err
	}
	for _, entry := range entries {
		if stem, ok := strings.CutSuffix(entry.Name(), extension); ok && !entry.IsDir() {
			seriesSet[stem] = true
		} else if entry.IsDir() || entry.Type() == fs.ModeSymlink {
			dirSet[entry.Name()] = filepath.Join(path, entry.Name()) != d.store.options.StateDir
		}
	}
	maps.DeleteFunc(dirSet, func(element string, wanted bool) bool { return !wanted || reserved(element) })
	return sortedNames(dirSet), sortedNames(seriesSet), nil
}

func (d *Dir) listPending(dirs, series map[string]bool) {
	d.store.pending.mu.Lock()
	defer d.store.pending.mu.Unlock()
	table := &d.store.pending.table
	for prefix, f := range table.folders {
		rest, ok := strings.CutPrefix(prefix, d.prefix)
		if !ok || rest == "" {
			continue
		}
		// A handle may outlast its file, so only a sample that waits shows that a directory is to come.
		element := rest[:strings.IndexByte(rest, '/')]
		for i := 0; i < len(f.slots) && !dirs[element]; i++ {
			if table.entries.at(f.slots[i]).pending.size > 0 {
				dirs[element] = true
			}
		}
	}
	if f := table.folders[d.prefix]; f != nil {
		for _, slot := range f.slots {
			if e := table.entries.at(slot); e.pending.size > 0 {
				series[e.element] = true
			}
		}
	}
}

func sortedNames(elements map[string]bool) []string {
	names := make([]string, 0, len(elements))
	for element := range elements {
		names = append(names, Unescape(element))
	}
	slices.Sort(names)
	return names
}
