// Package external brings in the metrics of other programs: Prometheus's exporters, and scripts.
//
// Each poll is the whole truth about its source. A series that it leaves out has
// ended, and a poll that fails ends them all.
package external

import (
	"cmp"
	"fmt"
	"math"
	"reflect"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/ganglion/ganglion/internal/collect"
	"github.com/ganglion/ganglion/internal/metrictext"
	"github.com/ganglion/ganglion/internal/model"
)

// Source is what exporters and scripts have in common.
type Source struct {
	Every, Limit time.Duration // between polls, and for one
	// Job and Instance are put on every series, if there is a Job.
	Job, Instance string
	Keep, Drop    *regexp.Regexp // of names without labels
	MaxSeries     int

	known map[seriesKey]*collect.Metric // as of the last poll
}

// Interval implements collect.Poller.
func (s *Source) Interval() time.Duration { return s.Every }

// Timeout implements collect.Slow.
func (s *Source) Timeout() time.Duration { return s.Limit }

type seriesKey struct{ name, spoof string }

// poll gathers one reading of a source.
type poll struct {
	*Source
	group   string // for the metrics that name none
	samples []collect.Sample
	metrics map[seriesKey]*collect.Metric

	skipped      int
	firstSkipped error
}

func (s *Source) begin(group string) *poll {
	return &poll{Source: s, group: group, samples: make([]collect.Sample, 0, len(s.known)), metrics: make(map[seriesKey]*collect.Metric, len(s.known))}
}

// finish returns the samples, and remembers their metrics.
func (p *poll) finish() []collect.Sample {
	p.known = p.metrics
	return p.samples
}

// skip notes a line that costs only itself.
func (p *poll) skip(err error) {
	p.skipped, p.firstSkipped = p.skipped+1, cmp.Or(p.firstSkipped, err)
}

func (p *poll) skippedError() error {
	if p.skipped <= 1 {
		return p.firstSkipped
	}
	return fmt.Errorf("%w (and %d more)", p.firstSkipped, p.skipped-1)
}

// overflow refuses a whole poll, since part of a histogram or of a sum would be a wrong number.
func (p *poll) overflow() error {
	if len(p.samples) <= p.MaxSeries {
		return nil
	}
	return fmt.Errorf("it has more than %d series; choose some with param keep or drop, or raise param max_series", p.MaxSeries)
}

// wants takes a series' name, and its family's.
func (s *Source) wants(names ...string) bool {
	return slices.ContainsFunc(names, s.Keep.MatchString) && !slices.ContainsFunc(names, s.Drop.MatchString)
}

// identify adds job and instance. As in Prometheus, a series' own are kept under other names.
func (s *Source) identify(labels []model.Pair) []model.Pair {
	if s.Job == "" {
		return labels
	}
	has := func(name string) bool {
		return slices.ContainsFunc(labels, func(label model.Pair) bool { return label.Name == name })
	}
	for i, label := range labels {
		if name := label.Name; name == model.JobLabel || name == model.InstanceLabel {
			for has(name) {
				name = "exported_" + name
			}
			labels[i].Name = name
		}
	}
	return append(labels, model.Pair{Name: model.JobLabel, Value: s.Job}, model.Pair{Name: model.InstanceLabel, Value: s.Instance})
}

// metric starts the description of a series.
func (p *poll) metric(base string, labels []model.Pair) (collect.Metric, error) {
	name, err := metrictext.Join(base, p.identify(labels))
	seconds := uint32(p.Every.Seconds())
	return collect.Metric{
		Name: name, Title: base, Type: "double", Slope: model.SlopeBoth,
		TMax: seconds, DMax: max(10*seconds, 300), Transient: true,
	}, err
}

func (p *poll) addPrometheus(s metrictext.Sample) error {
	metric, err := p.metric(s.Name, s.Labels)
	if err != nil {
		return err
	}
	metric.Description, metric.Units, metric.Extra = s.Help, unitsOf(s.Name), []model.Pair{{Name: "GROUP", Value: p.group}}
	if s.Counter {
		metric.Slope = model.SlopePositive
	}
	return p.add(metric, "", formatValue(s.Value))
}

// add fits a description to what a stock gmond can carry, and gives the same one the same pointer as last time.
func (p *poll) add(metric collect.Metric, spoof, value string) error {
	const room, longestDescription = 1100, 300 // of a packet's 1,464 bytes; the rest is for the host's name and the framing
	if spoof == "" && (strings.EqualFold(metric.Name, "heartbeat") || strings.EqualFold(metric.Name, "location")) {
		return fmt.Errorf("the name %s is gmond's own; choose another", metric.Name)
	}
	key := seriesKey{metric.Name, spoof}
	if p.metrics[key] != nil {
		return fmt.Errorf("%s is given twice; the first is sent", metric.Name)
	}
	metric.Title, metric.Units = plain(metric.Title), plain(metric.Units)
	for i, pair := range metric.Extra {
		metric.Extra[i].Value = plain(pair.Value)
	}
	metric.Description = shorten(plain(metric.Description), min(room-len(metric.Name)-len(metric.Title), longestDescription))
	known := p.known[key]
	if known == nil || !reflect.DeepEqual(known, &metric) {
		known = new(metric)
	}
	p.metrics[key] = known
	p.samples = append(p.samples, collect.Sample{Metric: known, Text: value})
	return nil
}

// lookalikes stand in for what a stock gmond would copy into its XML unescaped.
var lookalikes = strings.NewReplacer(`"`, "'", "<", "＜", "&", "＆")

func plain(text string) string {
	if !strings.ContainsFunc(text, func(c rune) bool { return c < ' ' || c > '~' || c == '"' || c == '<' || c == '&' }) {
		return text
	}
	return lookalikes.Replace(strings.Map(func(c rune) rune { return max(c, ' ') }, text))
}

func shorten(text string, most int) string {
	if len(text) <= most {
		return text
	}
	return strings.ToValidUTF8(text[:max(most-len("..."), 0)], "") + "..."
}

// formatValue keeps every bit. It prefers plain decimals, as stock gmetad takes no exponent in a counter.
func formatValue(value float64) string {
	if size := math.Abs(value); size >= 1e21 || size != 0 && size < 1e-9 {
		return strconv.FormatFloat(value, 'g', -1, 64)
	}
	return strconv.FormatFloat(value, 'f', -1, 64)
}

// unitsOf reads the base unit with which, by convention, a name ends.
func unitsOf(name string) string {
	name = strings.TrimSuffix(strings.TrimSuffix(name, "_total"), "_sum")
	switch unit := name[strings.LastIndexByte(name, '_')+1:]; unit {
	case "bytes", "watts", "volts", "joules":
		return unit
	case "seconds":
		return "s"
	case "celsius":
		return "C"
	case "hertz":
		return "Hz"
	}
	return ""
}
