package history

import (
	"cmp"
	"context"
	"math"
	"runtime"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/ganglion/ganglion/internal/history/pack"
	"github.com/ganglion/ganglion/internal/model"
)

const (
	// seriesPerTurn is how many series a goroutine takes at once.
	seriesPerTurn = 16
	maxReaders    = 8
	// usualStep is the seconds between polls that a first read of a window allows for.
	usualStep = 60
	// slowestStep is that of the slowest source that shows in a window between two of its polls.
	slowestStep = 3600
)

// Fetch gives the rows that an RRD file with the default archives would: of one poll, of four, or of ten minutes.
func (s *Store) Fetch(ctx context.Context, series []model.Series, window model.Window, visit func(int, model.Rows)) error {
	order := make([]int, len(series))
	for i := range order {
		order[i] = i
	}
	slices.SortStableFunc(order, func(x, y int) int {
		return cmp.Or(strings.Compare(series[x].Cluster, series[y].Cluster), strings.Compare(series[x].Host, series[y].Host))
	})
	var taken atomic.Int64
	var visiting sync.Mutex
	var unreadable model.UnreadableError
	read := func() {
		reader := rowReader{View: s.View(), window: window}
		defer reader.Close()
		for ctx.Err() == nil {
			from := int(taken.Add(seriesPerTurn)) - seriesPerTurn
			if from >= len(order) {
				return
			}
			for _, i := range order[from:min(from+seriesPerTurn, len(order))] {
				rows, found, err := reader.read(series[i])
				visiting.Lock()
				if err != nil {
					unreadable.Indexes, unreadable.Cause = append(unreadable.Indexes, i), cmp.Or(unreadable.Cause, err)
				} else if found {
					visit(i, rows)
				}
				visiting.Unlock()
			}
		}
	}
	var helpers sync.WaitGroup
	for range min(len(series)/seriesPerTurn, runtime.GOMAXPROCS(0)-1, maxReaders-1) {
		helpers.Go(read)
	}
	read()
	helpers.Wait()
	if ctx.Err() == nil && unreadable.Cause != nil {
		return &unreadable
	}
	return ctx.Err()
}

// rowReader reads series over one window.
type rowReader struct {
	*View
	window  model.Window
	buckets []Bucket
	values  consolidator
	counts  consolidator
}

func (r *rowReader) read(series model.Series) (rows model.Rows, found bool, err error) {
	step, err := r.consolidate(&r.values, series, Reading, 0)
	if step == 0 || err != nil {
		return rows, false, err
	}
	rows = model.Rows{Start: r.values.start / 1000, Step: step, Values: r.values.means}
	if r.window.Extremes {
		rows.Min, rows.Max = r.values.least, r.values.greatest
	}
	if series.IsSummary() {
		_, err = r.consolidate(&r.counts, series, Hosts, step)
		rows.Counts = r.counts.means
		for i, value := range rows.Values {
			if math.IsNaN(value) && err == nil {
				rows.Counts[i] = value
			}
		}
	}
	return rows, true, err
}

// consolidate returns the seconds in a row, which it chooses unless they are given, or 0 if the window has nothing of the series.
func (r *rowReader) consolidate(c *consolidator, series model.Series, field Field, step int64) (int64, error) {
	const bucketSeconds = BucketLength / 1000
	start, end := r.window.Start*1000, r.window.End*1000
	if start < r.rawFrom || r.window.Step > (bucketSeconds+4*15)/2 {
		poll, err := withMargin(func(margin int64) (poll int64, err error) {
			r.buckets, err = r.Buckets(series, field, start-margin, end+margin, r.buckets)
			for _, b := range r.buckets {
				poll = cmp.Or(b.Step, poll)
			}
			return poll, err
		})
		if step == 0 && poll == 0 {
			return 0, err
		}
		c.begin(r.window, bucketSeconds)
		c.addBuckets(r.buckets, r.store.options.Now().UnixMilli())
		return bucketSeconds, err
	}
	poll, err := withMargin(func(margin int64) (int64, error) {
		t, err := r.readTrack(series, field, start-margin, end+margin)
		return pollStep(t), err
	})
	if step == 0 && poll == 0 {
		return 0, err
	}
	if step == 0 {
		if step = poll; 2*r.window.Step > 5*poll {
			step = 4 * poll
		}
	}
	c.begin(r.window, step)
	c.addTrack(&r.track)
	return step, err
}

// withMargin reads past both ends of a window, since a sample covers the time since the one before.
// How far depends on the seconds between polls, which read returns, or 0 if it found nothing.
func withMargin(read func(margin int64) (poll int64, err error)) (int64, error) {
	poll, err := read(model.HeartbeatSteps * usualStep * 1000)
	if err != nil || poll > 0 && poll <= usualStep {
		return poll, err
	}
	if poll > 0 {
		return read(model.HeartbeatSteps * poll * 1000)
	}
	if poll, err = read(slowestStep * 1000); poll <= usualStep {
		poll = 0 // It ended before the window, or began after it.
	}
	return poll, err
}

// pollStep returns the seconds between polls at the last sample, or 0 if there is none.
func pollStep(t *track) int64 {
	for i, value := range slices.Backward(t.values) {
		if !IsEnd(value) {
			return t.Steps[i]
		}
	}
	return 0
}

// consolidator averages samples over time into rows, by rrdtool's rules: a sample stands for
// the time since the poll before, unless that is long ago, and half of a row must be known.
type consolidator struct {
	start, step     int64 // milliseconds
	means, known    []float64
	least, greatest []float64 // empty unless they are wanted
}

func (c *consolidator) begin(window model.Window, step int64) {
	c.start, c.step = floorDiv(window.Start, step)*step*1000, step*1000
	rows := int(max(floorDiv(window.End*1000-c.start-1, c.step)+1, 1))
	c.means, c.known = pack.Resize(c.means, rows), pack.Resize(c.known, rows)
	clear(c.means)
	clear(c.known)
	extremes := rows * oneIf(window.Extremes)
	c.least, c.greatest = pack.Resize(c.least, extremes), pack.Resize(c.greatest, extremes)
	for i := range extremes {
		c.least[i], c.greatest[i] = math.Inf(1), math.Inf(-1)
	}
}

func (c *consolidator) addTrack(t *track) {
	previous, row := int64(minTime), 0
	for i, time := range t.Times {
		if t.Steps[i] == 0 {
			continue // A short silence of the whole host is bridged, as in an RRD file.
		}
		if value := t.values[i]; time-previous <= model.HeartbeatSteps*1000*t.Steps[i] && isFinite(value) {
			row = c.cover(row, previous, time, value, value, value)
		}
		previous = time
	}
	// The row that is still being filled stays unknown.
	if len(t.Steps) > 0 && t.Steps[len(t.Steps)-1] == 0 {
		previous = maxTime
	}
	c.finish(previous)
}

func (c *consolidator) addBuckets(buckets []Bucket, now int64) {
	previous, row := int64(minTime), 0
	for _, b := range buckets {
		mean, poll := b.Sum/float64(b.Count), b.Step*1000
		from := b.End - min(b.Count*poll, BucketLength)
		if poll > BucketLength && b.End-previous <= poll+BucketLength {
			from = previous
		}
		if isFinite(mean) {
			row = c.cover(row, from, b.End, mean, b.Min, b.Max)
		}
		previous = b.End
	}
	c.finish(now)
}

// cover adds a value over a stretch of time. It takes and returns the row to look from.
func (c *consolidator) cover(row int, from, to int64, value, least, greatest float64) int {
	from = max(from, c.start)
	end := c.start + int64(row+1)*c.step
	if from >= end+c.step {
		row = int((from - c.start) / c.step)
		end = c.start + int64(row+1)*c.step
	}
	for ; row < len(c.means); row, end = row+1, end+c.step {
		if overlap := float64(min(to, end) - from); overlap > 0 {
			c.means[row] += value * overlap
			c.known[row] += overlap
			if len(c.least) > 0 {
				c.least[row], c.greatest[row] = min(c.least[row], least), max(c.greatest[row], greatest)
			}
		}
		if to <= end {
			break
		}
		from = max(from, end)
	}
	return row
}

func (c *consolidator) finish(until int64) {
	for i, known := range c.known {
		if c.means[i] /= known; 2*known < float64(c.step) || c.start+int64(i+1)*c.step > until {
			c.means[i] = math.NaN()
		}
		// A row too short for a mean keeps its peaks, which may be what brought the host down.
		if known == 0 && len(c.least) > 0 {
			c.least[i], c.greatest[i] = math.NaN(), math.NaN()
		}
	}
}
