package query

import (
	"cmp"
	"math"
	"time"

	"github.com/prometheus/prometheus/model/labels"
	"github.com/prometheus/prometheus/promql/parser"
	"github.com/prometheus/prometheus/storage"

	"github.com/ganglion/ganglion/internal/history"
)

const (
	bucketWidth = history.BucketLength
	// longRange is from where rollups pay.
	longRange = 6 * 3600_000
)

// ages says how fine history is at each time.
type ages struct {
	oldest  int64 // before this there are only RRD files
	rawFrom int64 // up to this there are no samples
}

func (a ages) expired() bool { return a.oldest < a.rawFrom }

func agesOf(view *history.View) ages {
	oldest := min(view.Oldest(), MaxTime)
	return ages{oldest, max(view.RawFrom(), oldest)}
}

// use is what an expression does with a selector.
type use struct {
	selector *parser.VectorSelector
	matrix   *parser.MatrixSelector // or nil
	call     *parser.Call           // of which the matrix is an argument, or nil
	level
	lookback int64
}

// study notes how each selector is used. It charges for what takes memory or time even without a series.
func (q *querier) study(statement parser.Statement) (err error) {
	eval, _ := statement.(*parser.EvalStmt)
	q.uses = map[*labels.Matcher]use{}
	var relabels []*parser.Call
	parser.Inspect(eval.Expr, func(node parser.Node, path []parser.Node) error {
		level := levelOf(eval, path)
		switch node := node.(type) {
		case *parser.SubqueryExpr:
			if err = q.charge(level.within(node).steps*2*stepBytes, 0); err == nil {
				err = checkWindows(ancestor[*parser.Call](path, 1), level.steps, node.Range.Milliseconds()/stepOf(node))
			}
		case *parser.NumberLiteral:
			err = q.charge(level.steps*pointBytes, 0)
		case *parser.Call:
			if len(node.Args) == 0 {
				err = q.charge(level.steps*pointBytes, 0)
			} else if node.Func.Name == "label_replace" || node.Func.Name == "label_join" {
				relabels = append(relabels, node)
			}
		case *parser.AggregateExpr:
			if node.Op == parser.COUNT_VALUES && level.steps > 1 {
				q.tallies = append(q.tallies, &tally{querier: q, aggregate: node, steps: level.steps})
			}
		case *parser.VectorSelector:
			u := use{selector: node, level: level, lookback: eval.LookbackDelta.Milliseconds()}
			if u.matrix = ancestor[*parser.MatrixSelector](path, 1); u.matrix != nil {
				u.call = ancestor[*parser.Call](path, 2)
			}
			if len(node.LabelMatchers) > 0 {
				q.uses[node.LabelMatchers[0]] = u
			}
		}
		return err
	})
	if err != nil {
		return err
	}
	return q.chargeRelabels(relabels)
}

// level is how often a part of an expression is evaluated.
type level struct {
	span, steps int64
	// mostSteps is the most of this level and those around it, any of which may have a point for each series and step.
	mostSteps  int64
	inSubquery bool
}

func levelOf(eval *parser.EvalStmt, path []parser.Node) level {
	span := eval.End.Sub(eval.Start).Milliseconds()
	steps := 1 + span/max(eval.Interval.Milliseconds(), 1)
	l := level{span: span, steps: steps, mostSteps: steps}
	for _, outer := range path {
		if subquery, ok := outer.(*parser.SubqueryExpr); ok {
			l = l.within(subquery)
		}
	}
	return l
}

func (l level) within(subquery *parser.SubqueryExpr) level {
	span := l.span + subquery.Range.Milliseconds()
	steps := 1 + span/stepOf(subquery)
	return level{span, steps, max(l.mostSteps, steps), true}
}

func stepOf(subquery *parser.SubqueryExpr) int64 {
	return max(cmp.Or(subquery.Step, defaultSubqueryStep).Milliseconds(), 1)
}

func ancestor[T parser.Node](path []parser.Node, generations int) (node T) {
	if len(path) >= generations {
		node, _ = path[len(path)-generations].(T)
	}
	return node
}

// method is a way to read a series.
type method uint8

const (
	allSamples    method = iota
	latestSample         // only the newest
	latestAtSteps        // the newest at each step
	resultAtSteps        // not the samples, but the function's result at each step
)

// plan is how the series of one selector are read. Times are milliseconds.
type plan struct {
	method     method
	start, end int64 // inclusive
	// The engine evaluates at first, and then every step up to end, over so long a window.
	first, step, window int64
	reducer             reducer
	// coarse means that some of the range may be only in rollups or RRD files.
	coarse bool
	// bucketsUntil is how far rollups are read.
	bucketsUntil int64

	keepsSamples           bool // all of them are in the answer
	bytesEach, samplesEach int64
	tooLong                error
}

func (q *querier) useOf(all []*labels.Matcher) (u use) {
	if len(all) > 0 {
		u = q.uses[all[0]]
		delete(q.uses, all[0]) // info() selects again, in its own way
	}
	return u
}

func (q *querier) planFor(hints *storage.SelectHints, u use, imported bool) plan {
	p := plan{start: hints.Start, end: hints.End, step: max(hints.Step, 1), window: hints.Range}
	p.coarse = imported || q.reachesOlder(p.start) || q.ages.expired() && p.start <= q.ages.rawFrom
	if u.matrix == nil {
		p.window = u.lookback
	}
	p.keepsSamples = u.matrix != nil && u.call == nil
	if p.first = p.start + p.window - 1; u.inSubquery {
		offset := u.selector.OriginalOffset.Milliseconds()
		p.first = roundUp(p.first+offset, p.step) - offset
	}
	if u.call != nil {
		p.reducer = reducers[u.call.Func.Name]
	}
	p.method = chooseMethod(p, u)

	p.bucketsUntil = min(p.end, q.ages.rawFrom)
	spansBuckets := p.method == latestAtSteps && p.step >= bucketWidth || p.method == resultAtSteps && p.window >= bucketWidth
	if imported || spansBuckets && (p.coarse || p.end-p.start >= longRange) {
		p.bucketsUntil = p.end
	}
	q.estimate(&p, hints, u)
	return p
}

// rewrite makes each result the only sample in its window, for the engine to pass on. It still drops the name, and finds duplicates.
func (p *plan) rewrite(u use) {
	if p.method == resultAtSteps {
		if u.matrix.Range = time.Millisecond; !p.reducer.keepsLoneSample {
			u.call.Func = parser.Functions["max_over_time"]
		}
	}
}

func chooseMethod(p plan, u use) method {
	if u.selector == nil || u.selector.Anchored || u.selector.Smoothed || u.inSubquery && u.selector.Timestamp != nil {
		return allSamples
	}
	coarse, long := p.coarse, p.end-p.start >= longRange
	switch {
	case u.matrix == nil && p.first == p.end && !coarse:
		return latestSample
	case u.matrix == nil && (coarse || long && p.step >= bucketWidth):
		return latestAtSteps
	// The engine adds up with more care for rounding, which is worth its time over a short range.
	case p.reducer.reduce != nil && (coarse || long || p.reducer.need != needsSum):
		return resultAtSteps
	}
	return allSamples
}

func (q *querier) reachesOlder(start int64) bool {
	return q.options.Older != nil && start < q.ages.oldest
}

func (q *querier) estimate(p *plan, hints *storage.SelectHints, u use) {
	steps := int64(1)
	if hints.Step > 0 {
		steps += max(p.end-p.first, 0) / p.step
	}
	p.bytesEach = seriesBytes + q.relabelBytes + max(steps, u.mostSteps)*stepBytes
	held := func(from int64) int64 {
		return max(min(p.end, time.Now().UnixMilli())-max(p.start, min(from, p.end)), 0)
	}
	samples := held(q.ages.rawFrom) / usualPoll
	aligned := p.first%bucketWidth == 0 && (steps == 1 || p.step%bucketWidth == 0) && (p.method == latestAtSteps || p.window%bucketWidth == 0)
	if p.bucketsUntil == p.end && (aligned || steps == 1) {
		samples = 0
	}
	p.samplesEach = samples + held(q.ages.oldest)/bucketWidth
	if p.method == allSamples && u.matrix != nil {
		p.tooLong = checkWindows(u.call, steps, min(p.samplesEach, p.window/usualPoll))
	}
	p.samplesEach += q.relabelWork
}

// roundUp returns the least multiple of unit that is not below n.
func roundUp(n, unit int64) int64 {
	if n%unit > 0 {
		return n - n%unit + unit
	}
	return n - n%unit
}

// The ends of time, with room to add to them.
const (
	MinTime = math.MinInt64 / 4
	MaxTime = math.MaxInt64 / 4
)
