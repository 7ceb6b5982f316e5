package grid

import (
	"cmp"
	"maps"
	"slices"
	"strconv"
	"time"

	"github.com/ganglion/ganglion/internal/collect"
	"github.com/ganglion/ganglion/internal/model"
	"github.com/ganglion/ganglion/internal/model/facts"
)

const (
	// leastRound is the shortest time between two sendings of all the facts.
	leastRound = 5 * time.Second
	// pulseTMax is the TMAX of the recent changes, which are sent every second.
	pulseTMax = 2
	// noticeLag is how long before a poll a change that it finds is dated, as that
	// happened at some time since the last poll. With exactly half a second, ages
	// would round now up and now down.
	noticeLag = 2 * time.Second / 3
)

// outbox turns facts into samples. A fact is sent when it changes, and all are sent
// once in each round. The recent changes are sent every second.
type outbox struct {
	instance, member string
	round            time.Duration
	roundAt          time.Time
	sent, recorded   map[facts.Name]string
	metrics          map[facts.Name]*collect.Metric
	recorder         facts.Recorder
}

func newOutbox(o options) outbox {
	return outbox{
		instance: o.instance, member: o.member, round: max(o.interval, o.timeout, leastRound),
		metrics: map[facts.Name]*collect.Metric{},
	}
}

// record notes the facts of a poll. Some are known only a while after they came about.
func (o *outbox) record(known *sheet, polled time.Time) {
	o.recorder.Observe(polled.Add(-noticeLag), known.values)
	for fact, since := range known.since {
		if name := (facts.Name{Fact: fact}); o.recorded[name] != known.values[name] {
			o.recorder.Backdate(name, since.Add(-noticeLag))
		}
	}
	o.recorded = known.values
}

// due returns this second's samples, and whether the error is among them. A round
// follows a fresh read where it can, so that figures are as old as they seem.
func (o *outbox) due(known *sheet, freshRead bool) (samples []collect.Sample, withError bool) {
	var names []facts.Name
	if since := time.Since(o.roundAt); since > o.round+time.Second/2 || freshRead && since > leastRound-time.Second/2 {
		o.roundAt, names = time.Now(), slices.Collect(maps.Keys(known.values))
		// Groups come and go, and their metrics must not pile up.
		maps.DeleteFunc(o.metrics, func(name facts.Name, _ *collect.Metric) bool {
			return name.Group != "" && !known.mentions(name.Group)
		})
	} else {
		for name, value := range known.values {
			sent, listed := o.sent[name]
			// The indexes of a busy log change every second, and can wait for the round.
			if !listed || value != sent && name.Fact != facts.CommitIndex && name.Fact != facts.AppliedIndex {
				names = append(names, name)
			}
		}
	}
	o.sent, samples = known.values, o.samples(known, names)
	for part, text := range o.recorder.Changes(time.Now()) {
		samples = append(samples, collect.Sample{Metric: o.metric(facts.Name{Fact: facts.Changes, Part: part}), Text: text})
	}
	return samples, slices.Contains(names, facts.Name{Fact: facts.Error})
}

func (o *outbox) all(known *sheet) []collect.Sample {
	return o.samples(known, slices.Collect(maps.Keys(known.values)))
}

func (o *outbox) samples(known *sheet, names []facts.Name) []collect.Sample {
	slices.SortFunc(names, sendingOrder)
	samples := make([]collect.Sample, len(names), len(names)+1)
	for i, name := range names {
		samples[i] = collect.Sample{Metric: o.metric(name), Text: known.values[name]}
		if !name.Fact.Info().Text {
			samples[i].Number, _ = strconv.ParseFloat(samples[i].Text, 64)
		}
	}
	return samples
}

// sendingOrder puts each group's role after its figures, and the state last, so that
// a gmond that is read halfway through the packets never shows a claim too early.
func sendingOrder(a, b facts.Name) int {
	rank := func(name facts.Name) int {
		if name.Fact == facts.State || name.Fact == facts.Role {
			return int(facts.Count)
		}
		return int(name.Fact)
	}
	return cmp.Or(cmp.Compare(b.Group, a.Group), cmp.Compare(rank(a), rank(b)))
}

func (o *outbox) metric(name facts.Name) *collect.Metric {
	if o.metrics[name] == nil {
		o.metrics[name] = o.describe(name)
	}
	return o.metrics[name]
}

func (o *outbox) describe(name facts.Name) *collect.Metric {
	name.Instance, name.Member = o.instance, o.member
	info := name.Fact.Info()
	metric := &collect.Metric{
		Name: name.String(), Type: "double", Format: "%.0f", Slope: model.SlopeBoth,
		TMax:  uint32(o.round / time.Second), // A fact is stale after twice this.
		Title: info.Title, Extra: []model.Pair{{Name: "GROUP", Value: o.instance}},
	}
	if name.Fact == facts.Changes {
		metric.TMax = pulseTMax
	}
	if name.Group != "" {
		metric.Title += " (" + name.Group + ")"
	}
	if info.Text {
		metric.Type, metric.Format, metric.Slope = "string", "%s", model.SlopeZero
	}
	return metric
}
