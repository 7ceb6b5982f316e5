package query

import (
	"errors"
	"slices"
	"strings"

	"github.com/prometheus/prometheus/promql/parser"

	"github.com/ganglion/ganglion/internal/pattern"
)

const (
	seriesBytes = 512 // its labels, and its places in the engine's tables
	pointBytes  = 16
	// stepBytes allows for an operator's input and its output.
	stepBytes = 2 * pointBytes
	// exprBytes is what a letter of a pattern takes once it is compiled.
	exprBytes = 128
	// usualLabel is the length by which labels made from others are reckoned.
	usualLabel = 64
	// chargeEvery spares the budget's lock.
	chargeEvery = 64 << 10

	// usualPoll is the milliseconds between samples by which a query's work is reckoned.
	usualPoll = 15_000
	// maxRead is more samples than can be read before any client gives up.
	maxRead = 4_000_000_000
)

// ErrTooLong is the error for a query that could not end in time.
var ErrTooLong = errors.New("this would read over 4 billion samples; ask for fewer series or a shorter time, or use windows and steps that are multiples of 10 minutes")

// charge accounts for memory that is about to be used, and for samples that are about to be read.
func (q *querier) charge(bytes, samples int64) error {
	if q.toRead += samples; q.toRead > maxRead {
		return ErrTooLong
	}
	if q.unpaid += bytes; q.unpaid < chargeEvery {
		return nil
	}
	due := min(q.unpaid, 1<<50)
	if q.unpaid = 0; q.client.Reserve != nil {
		return q.client.Reserve(due)
	}
	return q.claim.Grow(due)
}

// checkWindows refuses a function that would take too long over one series, as the engine can be stopped only between series.
func checkWindows(call *parser.Call, steps, samplesEach int64) error {
	work := float64(steps) * float64(samplesEach)
	if call != nil && call.Func.Name == "quantile_over_time" {
		work *= 16 // It sorts each window.
	}
	if work > maxRead {
		return ErrTooLong
	}
	return nil
}

// chargeRelabels works out what label_replace and label_join, given outermost first, add to each series. Each can multiply a label's length.
func (q *querier) chargeRelabels(calls []*parser.Call) error {
	const tooLong = 1 << 36
	lengths := map[string]int64{}
	for _, call := range slices.Backward(calls) {
		var texts []string
		for _, arg := range call.Args[1:] {
			if text, ok := arg.(*parser.StringLiteral); ok {
				texts = append(texts, text.Val)
			}
		}
		var length int64
		if call.Func.Name == "label_join" {
			for _, source := range texts[2:] {
				length += max(lengths[source], usualLabel) + int64(len(texts[1]))
			}
		} else {
			source, references := max(lengths[texts[2]], usualLabel), int64(strings.Count(texts[1], "$"))
			size, err := patternSize(texts[3])
			if err != nil || size > pattern.MaxSize {
				return ExprError{errPattern}
			}
			length, q.relabelWork = int64(len(texts[1]))+references*source, q.relabelWork+int64(size)*source
		}
		lengths[texts[0]] = max(lengths[texts[0]], min(length, tooLong))
		q.relabelBytes += 2 * lengths[texts[0]]
	}
	return q.charge(q.relabelBytes, q.relabelWork)
}
