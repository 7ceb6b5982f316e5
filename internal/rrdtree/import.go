package rrdtree

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"math"
	"path/filepath"
	"slices"

	"github.com/ganglion/ganglion/internal/gxml"
	"github.com/ganglion/ganglion/internal/history"
	"github.com/ganglion/ganglion/internal/history/row"
	"github.com/ganglion/ganglion/rrdstore"
	"github.com/ganglion/ganglion/rrdstore/rrd"
)

// periodSeconds is how much of every file is imported at a time. It bounds the memory
// for one host, and keeps what is loaded together close in time, as history stores it.
const periodSeconds = 8 * 24 * 60 * 60

// Import copies the averages in a tree's files into history, the newest first. It leaves
// out the times at which history already has the host, so it can be repeated and resumed.
type Import struct {
	Tree    *Tree
	History *history.Store
	// Since and Until bound the Unix times that are wanted.
	Since, Until int64
	// Progress is told of the share that is done, from 0 to 1.
	Progress func(done float64)
}

// Imported is the outcome of an Import.
type Imported struct {
	Files      int
	Rows       int64
	Unreadable map[string]error // by path
}

// folder is the files of one host, or of one cluster's sums.
type folder struct {
	hostKey
	dir         *rrdstore.Dir
	names       []string // as the files have them
	shape       *row.Shape
	first, last int64 // the times that any of them reaches
}

// Run changes no file. What it has imported is durable when it returns, even with an error.
func (im Import) Run(ctx context.Context) (result Imported, err error) {
	defer func() { err = errors.Join(err, im.History.Flush()) }()
	result.Unreadable = map[string]error{}
	folders, err := im.survey(ctx, &result)
	if err != nil {
		return result, err
	}
	first, last := im.Until, im.Since
	for _, f := range folders {
		first, last = min(first, f.first), max(last, f.last)
	}
	oldest, newest := max(first, im.Since)/periodSeconds, min(last, im.Until)/periodSeconds
	for period := newest; period >= oldest; period-- {
		from, to := max(period*periodSeconds, im.Since), min((period+1)*periodSeconds, im.Until)
		for i, f := range folders {
			if from < f.last && f.first < to {
				err = im.copyPeriod(f, from, to, &result)
			}
			if err = cmp.Or(err, ctx.Err()); err != nil {
				return result, err
			}
			im.Progress((float64(newest-period) + float64(i+1)/float64(len(folders))) / float64(newest-oldest+1))
		}
		// The old periods are rolled up as they come, or their rows would take the disk twice.
		if err := errors.Join(im.History.Flush(), im.History.Compact(ctx)); err != nil {
			return result, err
		}
	}
	return result, nil
}

// survey lists the folders. Sums come after their hosts, since a history that has a
// cluster's sums is taken to have its hosts too.
func (im Import) survey(ctx context.Context, result *Imported) (folders []*folder, err error) {
	var visit func(key hostKey, elements ...string) error
	visit = func(key hostKey, elements ...string) error {
		if key.host == "" {
			children, _, err := im.Tree.Store.Dir(elements...).List()
			for _, child := range children {
				below := hostKey{cluster: gxml.Ungarbled(child)}
				if key.cluster != "" {
					below = hostKey{key.cluster, im.Tree.folded(gxml.Ungarbled(child))}
				}
				err = cmp.Or(err, ctx.Err(), visit(below, append(slices.Clone(elements), rrdstore.Escape(child))...))
			}
			if err != nil {
				return err
			}
			elements = append(elements, rrdstore.SummaryDir)
		}
		if f := surveyFolder(key, im.Tree.Store.Dir(elements...), result); f.shape != nil {
			folders = append(folders, f)
		}
		return ctx.Err()
	}
	return folders, visit(hostKey{})
}

func surveyFolder(key hostKey, dir *rrdstore.Dir, result *Imported) *folder {
	f := &folder{hostKey: key, dir: dir, first: math.MaxInt64}
	_, names, err := dir.List()
	if err != nil {
		result.Unreadable[filepath.Dir(dir.Path("any"))] = err
	}
	var columns []row.Column
	taken := map[string]bool{}
	for _, name := range names {
		column := row.Column{Name: gxml.Ungarbled(name), Kind: row.Average}
		// Where a name is there in both spellings, readers use the garbled one.
		if garbled := gxml.Latin1([]byte(name)); garbled != name && slices.Contains(names, garbled) || taken[column.Name] {
			continue
		}
		err := dir.Peek(name, func(file *rrd.File) error {
			for _, archive := range file.Archives {
				f.first = min(f.first, oldestIn(file, archive))
			}
			switch f.last = max(f.last, file.LastUpdate()); {
			case key.host == "":
				column.Kind = row.Sum
			case file.Sources[0].Type != rrd.Gauge:
				column.Kind = row.AverageRate
			}
			return nil
		})
		if err != nil {
			result.Unreadable[dir.Path(name)] = err
			continue
		}
		f.names, columns, taken[column.Name] = append(f.names, name), append(columns, column), true
	}
	if result.Files += len(columns); columns != nil {
		f.shape = row.ShapeOf(columns)
	}
	return f
}

func (im Import) copyPeriod(f *folder, from, to int64, result *Imported) error {
	held, err := im.heldTimes(f, from, to)
	if err != nil {
		return err
	}
	files := make([]averages, len(f.names))
	for i, name := range f.names {
		err := f.dir.Peek(name, func(file *rrd.File) (err error) {
			files[i], err = readAverages(file, from-1, to)
			return err
		})
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			result.Unreadable[f.dir.Path(name)] = err
		}
	}
	batches, rows := f.merge(files, held, from, to)
	if result.Rows += rows; rows == 0 {
		return nil
	}
	return im.History.Load(batches...)
}

// span is a time after from and up to to.
type span struct{ from, to int64 }

// heldTimes lists, in order, the times in a period at which history has any of a folder's series.
func (im Import) heldTimes(f *folder, from, to int64) (held []span, err error) {
	view := im.History.View()
	defer view.Close()
	var buckets []history.Bucket
	for _, column := range f.shape.Columns {
		if buckets, err = view.Buckets(f.named(column.Name), history.Reading, (from-bucketSeconds)*1000, to*1000, buckets); err != nil {
			return nil, err
		}
		var end int64
		for _, bucket := range slices.DeleteFunc(buckets, isEmpty) {
			if bucket.End-end > history.BucketLength {
				held = append(held, span{from: bucket.FirstAt/1000 - 1})
			}
			held[len(held)-1].to, end = bucket.LastAt/1000, bucket.End
		}
	}
	slices.SortFunc(held, func(a, b span) int { return cmp.Compare(a.from, b.from) })
	return held, nil
}

// covers reports whether a time is in any of some sorted spans, and drops those before it.
func covers(spans *[]span, t int64) bool {
	for len(*spans) > 0 && (*spans)[0].to < t {
		*spans = (*spans)[1:]
	}
	return len(*spans) > 0 && (*spans)[0].from < t
}
