package rrdtree

import (
	"cmp"
	"math"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/ganglion/ganglion/internal/history"
	"github.com/ganglion/ganglion/internal/model"
	"github.com/ganglion/ganglion/rrdstore"
)

const (
	bucketSeconds = history.BucketLength / 1000
	// keptAnswers is enough for the few hosts whose files are being written at once.
	keptAnswers = 64
	// recurring is how many seconds back a name that comes and goes is looked for.
	recurring = 8 * 24 * 60 * 60
)

// past is history as the store asks for it: by a file's path.
type past struct {
	history *history.Store
	odd     sync.Map // the series of each path that does not spell it

	mu      sync.Mutex
	answers map[question]bool // of MayHave
}

type question struct {
	dir string
	span
}

// seriesAt reads a path as Tree.Locate writes most.
func seriesAt(path string) (series model.Series) {
	elements := strings.Split(strings.TrimSuffix(path, extension), "/")
	series.Metric, elements = rrdstore.Unescape(elements[len(elements)-1]), elements[:len(elements)-1]
	if len(elements) > 0 && elements[0] != rrdstore.SummaryDir {
		series.Cluster = rrdstore.Unescape(elements[0])
	}
	if len(elements) > 1 && elements[1] != rrdstore.SummaryDir {
		series.Host = rrdstore.Unescape(elements[1])
	}
	return series
}

// remember notes a path that is shortened, garbled or in another letter case.
func (p *past) remember(path string, series model.Series) {
	if seriesAt(path) != series {
		p.odd.Store(path, model.Series{Cluster: series.Cluster, Host: series.Host, Metric: strings.Clone(series.Metric)})
	}
}

func (p *past) seriesOf(path string) model.Series {
	if odd, found := p.odd.Load(path); found {
		return odd.(model.Series)
	}
	return seriesAt(path)
}

// MayHave is part of rrdstore.Past. It looks only for a row of the host, so that one answer serves all its files.
func (p *past) MayHave(path string, after, before int64) bool {
	asked := question{filepath.Dir(path), span{after, before}}
	p.mu.Lock()
	defer p.mu.Unlock()
	answer, known := p.answers[asked]
	if !known {
		view := p.history.View()
		defer view.Close()
		_, _, found, err := view.Last(p.seriesOf(path), history.Reading, (after+1)*1000, before*1000-1)
		if answer = found || err != nil || after*1000 < view.RawFrom(); p.answers == nil || len(p.answers) >= keptAnswers {
			p.answers = map[question]bool{}
		}
		p.answers[asked] = answer
	}
	return answer
}

func isEmpty(bucket history.Bucket) bool { return bucket.Count == 0 }

// sentBefore reports whether a series was sent in the days up to a time. What cannot be read was not.
func sentBefore(view *history.View, series model.Series, before int64) bool {
	buckets, _ := view.Buckets(series, history.Value, (before-recurring)*1000, before*1000, nil)
	return slices.ContainsFunc(buckets, func(b history.Bucket) bool { return b.Count > 0 && b.FirstAt <= before*1000 })
}

// Recall is part of rrdstore.Past. It gives exact samples as far back as they are kept, and means before that.
func (p *past) Recall(path string, gap *rrdstore.Gap) error {
	series, view := p.seriesOf(path), p.history.View()
	defer view.Close()
	start, end := gap.After*1000+1, gap.Before*1000-1
	if raw := view.RawFrom(); start <= raw {
		if err := recallMeans(view, series, start, min(raw, end), gap); err != nil {
			return err
		}
		start = raw + 1
	}
	return recallSamples(view, series, start, end, gap)
}

func recallMeans(view *history.View, series model.Series, start, end int64, gap *rrdstore.Gap) error {
	buckets, err := view.Buckets(series, history.Reading, start, end, nil)
	var hosts []history.Bucket
	if err == nil && series.IsSummary() {
		hosts, err = view.Buckets(series, history.Hosts, start, end, nil)
	}
	for _, bucket := range slices.DeleteFunc(buckets, isEmpty) {
		for len(hosts) > 0 && hosts[0].End < bucket.End {
			hosts = hosts[1:]
		}
		count := 0
		if len(hosts) > 0 && hosts[0].End == bucket.End && hosts[0].Count > 0 {
			count = int(math.Round(hosts[0].Sum / float64(hosts[0].Count)))
		}
		covered := spanOf(bucket)
		gap.AddSpan(covered.from, covered.to, textOf(bucket.Sum/float64(bucket.Count)), count)
	}
	return err
}

// spanOf returns the time that a bucket's samples stand for. That is all of it, unless they begin or stop within it.
func spanOf(bucket history.Bucket) span {
	whole, sampled := span{bucket.End/1000 - bucketSeconds, bucket.End / 1000}, span{bucket.FirstAt/1000 - bucket.Step, bucket.LastAt / 1000}
	if bucket.Step > bucketSeconds {
		return sampled
	}
	if sampled.from > whole.from+bucket.Step/2 {
		whole.from = sampled.from
	}
	if bucket.Ended || sampled.to+2*bucket.Step < whole.to {
		whole.to = sampled.to
	}
	return whole
}

func recallSamples(view *history.View, series model.Series, start, end int64, gap *rrdstore.Gap) error {
	var points, hosts history.Points
	err := view.Samples(series, history.Reading, start, end, &points)
	if err == nil && series.IsSummary() {
		err = view.Samples(series, history.Hosts, start, end, &hosts)
	}
	// Only buckets tell a series that was polled slowly, or imported, from one that was interrupted.
	buckets := sync.OnceValue(func() []history.Bucket {
		buckets, _ := view.Buckets(series, history.Reading, start, end, nil)
		return buckets
	})
	stepAt := func(t int64) int64 {
		at, _ := slices.BinarySearchFunc(buckets(), t*1000, func(b history.Bucket, t int64) int { return cmp.Compare(b.End, t) })
		if at == len(buckets()) {
			return gap.Step
		}
		return buckets()[at].Step
	}
	var ended int64
	previous := gap.After
	for i, millis := range points.Times {
		t, count := millis/1000, 0
		if history.IsEnd(points.Values[i]) {
			ended, previous = t, t
			continue
		}
		from := t
		if ended != 0 {
			from = max(ended, t-stepAt(t))
		} else if t-previous > 2*gap.Step && t-previous <= 2*stepAt(t) {
			from = previous
		}
		ended, previous = 0, t
		for len(hosts.Times) > 0 && hosts.Times[0] < millis {
			hosts.Times, hosts.Values = hosts.Times[1:], hosts.Values[1:]
		}
		if len(hosts.Times) > 0 && hosts.Times[0] == millis && hosts.Values[0] > 0 {
			count = int(math.Round(hosts.Values[0]))
		}
		gap.AddSpan(from, t, textOf(points.Values[i]), count)
	}
	// With nothing to add, the file does as it would without history: as in stock, a
	// metric that its host left out for a few polls carries on without a gap.
	if ended != 0 && len(points.Times) > 1 {
		gap.Add(max(ended, gap.Before-gap.Step), "U", 0)
	}
	return err
}

func textOf(value float64) string {
	if size := math.Abs(value); size > 1e19 || size < 1e-9 {
		return strconv.FormatFloat(value, 'g', -1, 64)
	}
	return strconv.FormatFloat(value, 'f', -1, 64)
}

// lastSample is a series' newest value. Its time is 0 if there is none.
type lastSample struct {
	time, step int64
	reading    float64
	rated      bool // the reading is a counter's rate
	total      float64
	hosts      int
	// pausedUntil is the last poll without it, of those that the next value would otherwise be stretched over.
	pausedUntil int64
}

// last looks only after a time.
func (p *past) last(series model.Series, after int64) (last lastSample, err error) {
	view := p.history.View()
	defer view.Close()
	buckets, err := view.Buckets(series, history.Reading, after*1000+1, math.MaxInt64, nil)
	if buckets = slices.DeleteFunc(buckets, isEmpty); err != nil || len(buckets) == 0 || buckets[len(buckets)-1].LastAt/1000 <= after {
		return last, err
	}
	bucket := buckets[len(buckets)-1]
	if bucket.End <= view.RawFrom() {
		// An unknown sample just after its means has them all recalled.
		return lastSample{time: spanOf(bucket).to + 1, step: bucket.Step, reading: math.NaN()}, nil
	}
	at := func(field history.Field) float64 {
		_, value, _, failure := view.Last(series, field, bucket.LastAt, bucket.LastAt)
		err = cmp.Or(err, failure)
		return value
	}
	last = lastSample{time: bucket.LastAt / 1000, step: bucket.Step, reading: at(history.Reading), total: at(history.Value), rated: !math.IsNaN(at(history.Rate))}
	if millis, value, found, _ := view.Last(series, history.Reading, bucket.LastAt+1000, bucket.LastAt+1000*model.HeartbeatSteps*bucket.Step); found && history.IsEnd(value) {
		last.pausedUntil = millis / 1000
	}
	if hosts := at(history.Hosts); hosts > 0 {
		last.hosts = int(math.Round(hosts))
	}
	return last, err
}
