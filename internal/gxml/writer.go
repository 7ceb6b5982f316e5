package gxml

import (
	"cmp"
	_ "embed"
	"io"
	"slices"
	"strconv"
	"sync"

	"github.com/ganglion/ganglion/internal/model"
	"github.com/ganglion/ganglion/internal/version"
)

// The DTD must stay: without its default for SOURCE, stock gmetad reports a
// metric's value as its source.
//
//go:embed preamble.dtd
var preamble string

// spillSize is large enough to make the cost of a write call negligible, and
// small enough to stay in the processor's cache.
const spillSize = 64 << 10

var writeBuffers = sync.Pool{New: func() any { return new([]byte) }}

// Writer produces one document. Only Spill and End write to the destination;
// the other methods append to memory, so they may be called under a lock.
type Writer struct {
	// ForParent adds notes for a parent gmetad to stock's XML.
	ForParent bool

	to      io.Writer
	dialect Dialect
	buffer  []byte
	spoof   []byte // the open host's "ip:name", escaped
	err     error
}

// NewWriter returns a writer of the dialect. Call Begin first and End last.
func NewWriter(to io.Writer, dialect Dialect) *Writer {
	return &Writer{to: to, dialect: dialect, buffer: (*writeBuffers.Get().(*[]byte))[:0]}
}

// Begin adds the declaration, the DTD and the root's opening tag.
func (w *Writer) Begin() {
	source := "gmond"
	if w.dialect == Gmetad {
		source = "gmetad"
	}
	w.markup(preamble)
	w.markup("<GANGLIA_XML")
	w.text("VERSION", version.Number)
	w.text("SOURCE", source)
	w.markup(">\n")
}

// Spill writes what has gathered, if that is enough to be worth it. It returns
// the first error that any write met.
func (w *Writer) Spill() error {
	if w.Full() {
		w.flush()
	}
	return w.err
}

// Full reports whether Spill would write.
func (w *Writer) Full() bool { return len(w.buffer) >= spillSize }

// End closes the root, writes the rest, and returns the first error.
func (w *Writer) End() error {
	w.markup("</GANGLIA_XML>\n")
	w.flush()
	writeBuffers.Put(new(w.buffer))
	w.buffer = nil
	return w.err
}

func (w *Writer) flush() {
	if w.err == nil {
		_, w.err = w.to.Write(w.buffer)
	}
	w.buffer = w.buffer[:0]
}

// OpenGrid adds a grid's opening tag.
func (w *Writer) OpenGrid(grid *model.Grid) {
	w.markup("<GRID")
	w.text("NAME", grid.Name)
	w.text("AUTHORITY", grid.Authority)
	w.number("LOCALTIME", grid.LocalTime)
	w.markup(">\n")
}

// OpenCluster adds a cluster's opening tag.
func (w *Writer) OpenCluster(cluster *model.Cluster) {
	w.markup("<CLUSTER")
	w.text("NAME", cluster.Name)
	w.number("LOCALTIME", cluster.LocalTime)
	w.text("OWNER", cluster.Owner)
	w.text("LATLONG", cluster.LatLong)
	w.text("URL", cluster.URL)
	w.markup(">\n")
}

// OpenHost adds a host's opening tag, with TN counted from Heard to now.
func (w *Writer) OpenHost(host *model.Host, now int64) {
	w.spoof = appendEscaped(append(appendEscaped(w.spoof[:0], host.IP), ':'), host.Name)
	w.markup("<HOST")
	w.text("NAME", host.Name)
	w.text("IP", host.IP)
	if w.dialect != Gmetad {
		w.text("TAGS", host.Tags)
	}
	w.number("REPORTED", host.Reported)
	w.number("TN", model.Age(host.Heard, now))
	w.number("TMAX", int64(host.TMax))
	w.number("DMAX", int64(host.DMax))
	w.text("LOCATION", host.Location)
	w.number("GMOND_STARTED", host.Started)
	if w.dialect == Gmetad {
		w.text("TAGS", host.Tags)
	}
	w.markup(">\n")
}

// CloseGrid ends a grid.
func (w *Writer) CloseGrid() { w.markup("</GRID>\n") }

// CloseCluster ends a cluster.
func (w *Writer) CloseCluster() { w.markup("</CLUSTER>\n") }

// CloseHost ends a host.
func (w *Writer) CloseHost() { w.markup("</HOST>\n") }

// Metric adds a whole METRIC element. The descriptor must be from a Catalog.
func (w *Writer) Metric(d *model.Descriptor, value string, age int64) {
	w.closeMetric(appendEscaped(append(w.buffer, d.Markup.Open...), value), d, age)
}

// MetricBytes is Metric for a value that is still as it came off the wire.
func (w *Writer) MetricBytes(d *model.Descriptor, value []byte, age int64) {
	if !allPlain(value) {
		w.Metric(d, Text(value), age)
		return
	}
	w.closeMetric(append(append(w.buffer, d.Markup.Open...), value...), d, age)
}

func (w *Writer) closeMetric(out []byte, d *model.Descriptor, age int64) {
	w.buffer = append(strconv.AppendInt(append(out, d.Markup.Middle...), age, 10), d.Markup.Close...)
	if d.Markup.AfterSpoof != "" {
		w.buffer = append(append(w.buffer, w.spoof...), d.Markup.AfterSpoof...)
	}
}

// Summary adds the HOSTS and METRICS elements of a cluster or grid.
func (w *Writer) Summary(summary model.Summary) {
	w.markup("<HOSTS")
	w.number("UP", int64(summary.Up))
	w.number("DOWN", int64(summary.Down))
	w.markup(` SOURCE="gmetad"/>` + "\n")
	for _, sum := range summary.Metrics {
		w.noteSum(sum)
		w.markup("<METRICS")
		w.text("NAME", sum.Name)
		w.text("SUM", sum.Text())
		w.number("NUM", int64(sum.Num))
		w.text("TYPE", "double")
		w.text("UNITS", sum.Units)
		w.text("SLOPE", sum.Slope.String())
		w.text("SOURCE", sourceOf(sum.Descriptor))
		w.markup(">\n")
		w.buffer = appendExtra(w.buffer, withoutSpoofing(sum.Extra))
		w.markup("</METRICS>\n")
	}
}

// withoutSpoofing drops the pair that describes one contributor and not the sum.
func withoutSpoofing(extra []model.Pair) []model.Pair {
	isSpoof := func(pair model.Pair) bool { return pair.Name == model.SpoofHost }
	if !slices.ContainsFunc(extra, isSpoof) {
		return extra
	}
	return slices.DeleteFunc(slices.Clone(extra), isSpoof)
}

func (w *Writer) markup(markup string)        { w.buffer = append(w.buffer, markup...) }
func (w *Writer) text(name, value string)     { w.buffer = appendText(w.buffer, name, value) }
func (w *Writer) number(name string, n int64) { w.buffer = appendNumber(w.buffer, name, n) }

func appendText(out []byte, name, value string) []byte {
	return append(appendEscaped(openAttribute(out, name), value), '"')
}

func appendNumber(out []byte, name string, value int64) []byte {
	return append(strconv.AppendInt(openAttribute(out, name), value, 10), '"')
}

func openAttribute(out []byte, name string) []byte {
	return append(append(append(out, ' '), name...), '=', '"')
}

func appendExtra(out []byte, extra []model.Pair) []byte {
	out = append(out, "<EXTRA_DATA>\n"...)
	for _, pair := range extra {
		out = appendText(append(out, "<EXTRA_ELEMENT"...), "NAME", pair.Name)
		out = append(appendText(out, "VAL", pair.Value), "/>\n"...)
	}
	return append(out, "</EXTRA_DATA>\n"...)
}

func sourceOf(d *model.Descriptor) string { return cmp.Or(d.Source, "gmond") }
