package gxml

import (
	"bytes"
	"errors"
	"fmt"
	"io"

	"github.com/ganglion/ganglion/internal/model"
)

// ErrTooLarge is wrapped by the error for a document past one of its Limits.
var ErrTooLarge = errors.New("over the limit")

// Limits bound one document. Zero means no limit.
type Limits struct {
	Bytes   int64
	Hosts   int // clusters and grids count as hosts
	Metrics int
	// Reserve is told the bytes that reading will soon have taken, by estimate. Its error ends the scan.
	Reserve func(bytes int64) error
}

// What reading takes at its peak, with the collector's slack, as measured on amd64.
const (
	hostCost       = 400
	metricCost     = 100
	descriptorCost = 800
	textCost       = 4 // for each byte that is kept
	reserveAhead   = 64 << 10
)

// DescriptorCost is the memory that a descriptor takes, by estimate.
func DescriptorCost(d *model.Descriptor) int64 {
	return int64(descriptorCost + textCost*(len(d.Markup.Open)+len(d.Markup.Middle)+len(d.Markup.Close)))
}

const (
	maxGridDepth = 32
	maxWarnings  = 10
)

// Document is what a daemon sent, in the order it came. Unlike in a snapshot,
// nothing is sorted, names may repeat, and child grids keep their contents.
type Document struct {
	// Root holds the root element's clusters and grids.
	Root model.Grid
	// Faults counts elements that were not well formed. Warnings name the first few.
	Faults   int
	Warnings []string
	Bytes    int64

	Clusters, Hosts, Metrics int
	// Descriptors are those that it uses. Memory is what the rest of it takes, by estimate.
	Descriptors []*model.Descriptor
	Memory      int64
}

// Scanner reads documents from one source, and gets faster after the first. It
// is not safe for concurrent use.
type Scanner struct {
	Limits Limits

	catalog   *Catalog
	templates templates
}

// NewScanner returns a scanner that shares descriptors through the catalog.
func NewScanner(catalog *Catalog, limits Limits) *Scanner {
	return &Scanner{Limits: limits, catalog: catalog, templates: newTemplates()}
}

// scan is the state of reading one document.
type scan struct {
	*Scanner
	in       input
	tag      tag
	note     note // on the current tag
	now      int64
	document Document
	// described are the descriptors that no template gave. overhead is their memory and the buffer's.
	described          map[*model.Descriptor]bool
	overhead, reserved int64

	// The current host's metrics, gathered here and then allocated once.
	gathered []gatheredMetric
	values   []byte
	awaited  []string // the current cluster's
}

// Scan reads one document, plain or gzipped, whole or not at all. Ages become
// times counted back from now, which is when the source began to write.
func (s *Scanner) Scan(from io.Reader, now int64) (*Document, error) {
	from, err := decompressed(from)
	if err != nil {
		return nil, err
	}
	sc := &scan{Scanner: s, now: now, overhead: int64(len(readBuffer{}))}
	if err := sc.spend(0); err != nil {
		return nil, err
	}
	buffer := readBuffers.Get().(*readBuffer)
	defer readBuffers.Put(buffer)

	sc.in = input{from: from, buffer: buffer, limit: s.Limits.Bytes}
	if err := sc.root(); err != nil {
		s.Forget() // Or each attempt could hold more than the last.
		return nil, err
	}
	sc.document.Bytes, sc.document.Descriptors = sc.in.total, append(sc.document.Descriptors, s.templates.met...)
	s.templates.forgetUnused()
	return new(sc.document), nil
}

// Forget lets go of what the scanner has learned from its source.
func (s *Scanner) Forget() {
	if s.templates.byName != nil {
		s.templates = newTemplates()
	}
}

func (s *scan) root() error {
	// Everything before the root is the DTD, or a banner from telnet.
	if !s.in.skipTo("<GANGLIA_XML") {
		if s.in.total > 0 && errors.Is(s.in.err, io.EOF) {
			return errors.New("the answer is not Ganglia XML; check the port")
		}
		return s.in.ended()
	}
	if err := s.next(); err != nil || s.tag.empty {
		return err
	}
	return s.gridContents(&s.document.Root, "/GANGLIA_XML", 0)
}

// next parses and consumes the next tag, which must make sense.
func (s *scan) next() error {
	if err := s.seek(); err != nil {
		return err
	}
	if !s.tag.parse(s.in.window()) {
		return s.malformed()
	}
	s.in.data = s.in.data[s.tag.size:]
	return nil
}

// seek moves to the next tag, past any comments.
func (s *scan) seek() error {
	s.note = note{}
	for s.in.nextTag() {
		if !hasPrefix(s.in.data, "<!--") {
			return nil
		}
		s.note, s.in.data = parseNote(s.in.data), s.in.data[len("<!--"):]
		s.in.skipTo("-->")
	}
	return s.in.ended()
}

func (s *scan) malformed() error {
	if s.in.err != nil && !bytes.Contains(s.in.data, []byte("</GANGLIA_XML>")) {
		return s.in.ended()
	}
	return fmt.Errorf("the XML is malformed at byte %d: %q", s.in.offset(), s.in.data[:min(len(s.in.data), 60)])
}

// other deals with a tag that has no meaning where it stands. Unknown ones are
// ignored; one that closes something else means that the structure is broken.
func (s *scan) other() error {
	switch string(s.tag.name) {
	case "/GANGLIA_XML", "/GRID", "/CLUSTER", "/HOST", "GANGLIA_XML", "GRID", "CLUSTER", "HOST":
		return fmt.Errorf("the XML is malformed at byte %d: <%s> does not belong there", s.in.offset(), s.tag.name)
	}
	return nil
}

func (s *scan) gridContents(grid *model.Grid, end string, depth int) error {
	for {
		err := s.next()
		switch {
		case err != nil, s.tag.is(end):
			return err
		case s.tag.is("GRID"):
			err = s.grid(grid, depth+1)
		case s.tag.is("CLUSTER"):
			err = s.cluster(grid)
		default:
			err = s.summaryPart(&grid.Summary)
		}
		if err != nil {
			return err
		}
	}
}

func (s *scan) grid(parent *model.Grid, depth int) error {
	if depth > maxGridDepth {
		return fmt.Errorf("%w: grids nested more than %d deep", ErrTooLarge, maxGridDepth)
	}
	grid := &model.Grid{
		Name:      s.tag.text("NAME", model.Unspecified),
		Authority: s.tag.text("AUTHORITY", model.Unspecified),
		LocalTime: s.tag.number("LOCALTIME", s.now),
		Origin:    model.Origin{Step: s.note.step, Silent: s.note.silent},
	}
	parent.Grids = append(parent.Grids, grid)
	if err := s.countHost(); err != nil || s.tag.empty {
		return err
	}
	return s.gridContents(grid, "/GRID", depth)
}

func (s *scan) cluster(grid *model.Grid) error {
	cluster := &model.Cluster{
		Name:      s.tag.text("NAME", model.Unspecified),
		Owner:     s.tag.text("OWNER", model.Unspecified),
		LatLong:   s.tag.text("LATLONG", model.Unspecified),
		URL:       s.tag.text("URL", model.Unspecified),
		LocalTime: s.tag.number("LOCALTIME", s.now),
		Origin:    model.Origin{Step: s.note.step, Silent: s.note.silent},
	}
	grid.Clusters = append(grid.Clusters, cluster)
	s.document.Clusters++
	if err := s.countHost(); err != nil || s.tag.empty {
		return err
	}
	for {
		err := s.next()
		switch {
		case err != nil && s.skipBrokenHost(cluster):
			continue
		case err != nil, s.tag.is("/CLUSTER"):
			cluster.Summary.Awaited, s.awaited = s.awaited, nil
			return err
		case s.tag.is("HOST"):
			err = s.host(cluster)
		default:
			err = s.summaryPart(&cluster.Summary)
		}
		if err != nil {
			return err
		}
	}
}

// summaryPart reads the current tag if it is HOSTS or METRICS.
func (s *scan) summaryPart(summary *model.Summary) error {
	switch {
	case s.tag.is("HOSTS"):
		summary.Up += int(max(s.tag.number("UP", 0), 0))
		summary.Down += int(max(s.tag.number("DOWN", 0), 0))
		return nil
	case !s.tag.is("METRICS"):
		return s.other()
	}
	text, num := s.tag.text("SUM", ""), int(s.tag.number("NUM", 0))
	descriptor, size, _ := s.describe(s.in.window(), "/METRICS")
	if descriptor == nil {
		s.warn("skipped a summary that is not well formed, at byte %d", s.in.offset())
		s.in.skipTo("</METRICS>")
		return nil
	}
	s.in.data = s.in.data[size:]
	sum := model.Sum{Descriptor: descriptor}
	if sum.Add(text) && num > 0 {
		sum.Num, sum.Rate, sum.Rated = num, s.note.rate, min(max(s.note.rated, 0), num)
		sum.Partial, sum.Vouched = s.note.partial, s.note.partial || sum.Rated > 0
		summary.Metrics = append(summary.Metrics, sum)
	}
	return s.countMetric(0)
}

func (s *scan) countHost() error {
	if s.document.Hosts++; s.Limits.Hosts > 0 && s.document.Hosts > s.Limits.Hosts {
		return fmt.Errorf("%w: more than %d hosts", ErrTooLarge, s.Limits.Hosts)
	}
	return s.spend(hostCost + textCost*s.tag.size)
}

func (s *scan) countMetric(value int) error {
	if s.document.Metrics++; s.Limits.Metrics > 0 && s.document.Metrics > s.Limits.Metrics {
		return fmt.Errorf("%w: more than %d metrics", ErrTooLarge, s.Limits.Metrics)
	}
	return s.spend(metricCost + textCost*value)
}

func (s *scan) spend(bytes int) error {
	s.document.Memory += int64(bytes)
	if taken := s.document.Memory + s.overhead; taken > s.reserved && s.Limits.Reserve != nil {
		s.reserved = taken + reserveAhead
		return s.Limits.Reserve(s.reserved)
	}
	return nil
}

func (s *scan) warn(format string, args ...any) {
	if s.document.Faults++; len(s.document.Warnings) < maxWarnings {
		s.document.Warnings = append(s.document.Warnings, fmt.Sprintf(format, args...))
	}
}
