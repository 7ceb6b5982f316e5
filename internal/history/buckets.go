package history

import (
	"cmp"
	"math"
	"slices"

	"github.com/ganglion/ganglion/internal/history/block"
	"github.com/ganglion/ganglion/internal/history/row"
	"github.com/ganglion/ganglion/internal/model"
)

// BucketLength is the milliseconds that one row of a rollup covers.
const BucketLength = 600_000

// Bucket sums up a series' samples after End-BucketLength and up to End. A stored
// rate keeps nine digits, and a stored Sum twelve or more. The rest is exact.
type Bucket struct {
	End   int64
	Step  int64 // the seconds between polls
	Count int64 // 0 if it holds only an end
	// Min and Max pass over NaN, which only exporters and rules give. Sum does not.
	Min, Max, Sum, Last float64
	FirstAt, LastAt     int64
	Ended               bool // the series stops after its last sample here
	// Rising marks a counter's total. Only that has a First, and its Sum is
	// the increase from First to Last, with resets allowed for.
	Rising bool
	First  float64
}

func bucketEnd(millis int64) int64 { return (floorDiv(millis-1, BucketLength) + 1) * BucketLength }

// appendBuckets sums up a track.
func appendBuckets(buckets []Bucket, t *track) []Bucket {
	running := true
	for from := 0; from < len(t.Times); {
		b := Bucket{End: bucketEnd(t.Times[from]), Rising: t.rising, Min: math.NaN(), Max: math.NaN()}
		for ; from < len(t.Times) && t.Times[from] <= b.End; from++ {
			value := t.values[from]
			if IsEnd(value) {
				b.Ended, running = b.Ended || running, false
				continue
			}
			b.add(t.Times[from], value)
			b.Step, running = t.Steps[from], true
		}
		if b.Count > 0 || b.Ended {
			buckets = append(buckets, b)
		}
	}
	return buckets
}

func (b *Bucket) add(time int64, value float64) {
	switch {
	case !b.Rising:
		b.Sum += value
	case b.Count == 0:
		b.First = value
	case value < b.Last:
		b.Sum += value
	default:
		b.Sum += value - b.Last
	}
	if b.Count++; b.Count == 1 {
		b.FirstAt = time
	}
	if value < b.Min || math.IsNaN(b.Min) {
		b.Min = value
	}
	if value > b.Max || math.IsNaN(b.Max) {
		b.Max = value
	}
	b.Last, b.LastAt, b.Ended = value, time, false
}

// Buckets returns, in the memory of into, the whole buckets that hold any time from start to
// end. They come from rollups, and from the samples that are not yet rolled up.
func (v *View) Buckets(series model.Series, field Field, start, end int64, into []Bucket) ([]Bucket, error) {
	start, end = bucketEnd(max(start, minTime)), bucketEnd(min(end, maxTime))
	sections, err := v.sectionsOf(v.store.keyOf(series.Cluster, series.Host), true, start, end)
	into = into[:0]
	for _, section := range sections {
		if err == nil {
			into, err = v.appendStored(into, section, series.Metric, field, start, end)
		}
	}
	for _, span := range v.unrolledSpans() {
		from, to := max(start, span.first), min(end, span.last)
		if from > to || err != nil {
			continue
		}
		if from > v.rawFrom { // The samples have all that a rollup of them has.
			into = slices.DeleteFunc(into, func(b Bucket) bool { return b.End >= from && b.End <= to })
		}
		var t *track
		t, err = v.readTrack(series, field, from-BucketLength+1, to)
		into = appendBuckets(into, t)
	}
	return distinct(into), err
}

// distinct orders the buckets. Where two have one End, as after late samples, the fuller stands, and else the later.
func distinct(buckets []Bucket) []Bucket {
	inOrder := true
	for i := 1; i < len(buckets); i++ {
		inOrder = inOrder && buckets[i].End > buckets[i-1].End
	}
	if inOrder {
		return buckets
	}
	slices.Reverse(buckets)
	slices.SortStableFunc(buckets, func(x, y Bucket) int { return cmp.Or(cmp.Compare(x.End, y.End), cmp.Compare(y.Count, x.Count)) })
	return slices.CompactFunc(buckets, func(x, y Bucket) bool { return x.End == y.End })
}

// bucketSpan is the ends of a first and a last bucket.
type bucketSpan struct{ first, last int64 }

// unrolledSpans returns, in order, the buckets with samples that no rollup has.
func (v *View) unrolledSpans() []bucketSpan {
	if v.unrolledAt != nil {
		return v.unrolledAt
	}
	var spans []bucketSpan
	for _, h := range v.heads {
		days := h.allDays()
		first, last := h.span()
		for _, day := range days {
			spans = append(spans, bucketSpan{bucketEnd(max(first, dayEnd(day-1)+1)), bucketEnd(min(last, dayEnd(day)))})
		}
	}
	for _, b := range v.blocks {
		if v.isUnrolled(b) && b.First <= b.Last {
			spans = append(spans, bucketSpan{bucketEnd(b.First), bucketEnd(b.Last)})
		}
	}
	slices.SortFunc(spans, func(x, y bucketSpan) int { return cmp.Compare(x.first, y.first) })
	v.unrolledAt = []bucketSpan{}
	for _, span := range spans {
		if last := len(v.unrolledAt) - 1; last >= 0 && span.first <= v.unrolledAt[last].last+BucketLength {
			v.unrolledAt[last].last = max(v.unrolledAt[last].last, span.last)
		} else {
			v.unrolledAt = append(v.unrolledAt, span)
		}
	}
	return v.unrolledAt
}

func (v *View) appendStored(buckets []Bucket, section block.Section, name string, field Field, start, end int64) ([]Bucket, error) {
	axis := section.Axis()
	from, to := between(axis.Times, start, end)
	v.tracker.chunks.reset()
	chunk := v.tracker.chunks.take()
	for kind := range (kindsWith[field] & section.Kinds(name)).All() {
		at := block.BucketFields * oneIf(field.isSecond(kind))
		if found, err := section.Read(row.Column{Name: name, Kind: kind}, at+block.BucketFields, chunk); err != nil {
			return nil, err
		} else if !found {
			continue
		}
		fields := chunk.Fields[at:]
		for r := max(from, chunk.First); r < min(to, chunk.First+chunk.Len()); r++ {
			if i := r - chunk.First; fields[block.BucketCount].At(i).Known() {
				buckets = append(buckets, loadBucket(fields, i, axis.Times[r], axis.Steps[r]))
			}
		}
	}
	return buckets, nil
}

func loadBucket(fields []block.Numbers, i int, end, step int64) Bucket {
	b := Bucket{End: end, Count: fields[block.BucketCount].Digits[i], Ended: fields[block.BucketEnded].Digits[i] == 1}
	if b.Min, b.Max = fields[block.BucketMin].At(i).Float(), fields[block.BucketMax].At(i).Float(); b.Count == 0 {
		return b
	}
	b.Step, b.Sum, b.Last = step, fields[block.BucketSum].At(i).Float(), fields[block.BucketLast].At(i).Float()
	b.FirstAt, b.LastAt = end-fields[block.BucketFirstAt].Digits[i], end-fields[block.BucketLastAt].Digits[i]
	if first := fields[block.BucketFirst].At(i); first.Known() {
		b.Rising, b.First = true, first.Float()
	}
	return b
}
