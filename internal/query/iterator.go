package query

import (
	"slices"

	"github.com/prometheus/prometheus/model/histogram"
	"github.com/prometheus/prometheus/tsdb/chunkenc"

	"github.com/ganglion/ganglion/internal/history"
)

// iterator is a chunkenc.Iterator over samples in memory.
type iterator struct {
	history.Points
	at  int
	err error
}

func (it *iterator) reset() {
	it.Times, it.Values, it.at, it.err = it.Times[:0], it.Values[:0], -1, nil
}

func (it *iterator) Next() chunkenc.ValueType {
	if it.at++; it.at >= len(it.Times) {
		return chunkenc.ValNone
	}
	return chunkenc.ValFloat
}

// millis keeps go vet from taking Seek for that of an io.Seeker.
type millis = int64

func (it *iterator) Seek(t millis) chunkenc.ValueType {
	if it.at = max(it.at, 0); it.at < len(it.Times) && it.Times[it.at] < t {
		skipped, _ := slices.BinarySearch(it.Times[it.at:], t)
		it.at += skipped
	}
	if it.at >= len(it.Times) {
		return chunkenc.ValNone
	}
	return chunkenc.ValFloat
}

func (it *iterator) At() (int64, float64) { return it.Times[it.at], it.Values[it.at] }
func (it *iterator) AtT() int64           { return it.Times[it.at] }
func (it *iterator) AtST() int64          { return 0 }
func (it *iterator) Err() error           { return it.err }

func (it *iterator) AtHistogram(*histogram.Histogram) (int64, *histogram.Histogram) {
	return it.AtT(), nil
}

func (it *iterator) AtFloatHistogram(*histogram.FloatHistogram) (int64, *histogram.FloatHistogram) {
	return it.AtT(), nil
}
