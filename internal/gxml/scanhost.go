package gxml

import (
	"bytes"
	"slices"

	"github.com/ganglion/ganglion/internal/model"
)

type gatheredMetric struct {
	descriptor *model.Descriptor
	valueEnd   int
	age        int64
	stale      bool
}

// host reads the host whose opening tag is current.
func (s *scan) host(cluster *model.Cluster) error {
	host := &model.Host{
		Name:     s.tag.text("NAME", model.Unspecified),
		IP:       s.tag.text("IP", model.Unspecified),
		Location: s.tag.text("LOCATION", model.Unspecified),
		Tags:     s.tag.text("TAGS", ""),
		Reported: s.tag.number("REPORTED", 0),
		Started:  s.tag.number("GMOND_STARTED", 0),
		TMax:     s.tag.seconds("TMAX"),
		DMax:     s.tag.seconds("DMAX"),
	}
	silence := age(s.tag.number("TN", cluster.LocalTime-host.Reported))
	host.Heard, host.Up = s.now-silence, model.Alive(silence, host.TMax)
	cluster.Hosts = append(cluster.Hosts, host)
	if err := s.countHost(); err != nil || s.tag.empty {
		return err
	}

	s.gathered, s.values = s.gathered[:0], s.values[:0]
	if s.templates.spoof = host.IP + ":" + host.Name; !allPlain(s.templates.spoof) {
		s.templates.spoof = ""
	}
	overhead := s.overhead
	if err := s.hostContents(host); err != nil {
		return err
	}
	host.Novel = s.overhead - overhead
	// One string backs all of a host's values.
	values, start := string(s.values), 0
	host.Metrics = make([]model.Metric, len(s.gathered))
	for i, metric := range s.gathered {
		host.Metrics[i] = model.Metric{Descriptor: metric.descriptor, Value: values[start:metric.valueEnd], Updated: s.now - metric.age, Stale: metric.stale}
		start = metric.valueEnd
	}
	return nil
}

func (s *scan) hostContents(host *model.Host) error {
	for {
		if err := s.seek(); err != nil {
			return err
		}
		var err error
		data := s.in.window()
		if known, reading := s.templates.match(data); known != nil {
			s.in.data = s.in.data[reading.size:]
			err = s.gather(host, known.descriptor, reading, known.sloppy)
		} else if parsed := s.tag.parse(data); s.tag.is("METRIC") {
			err = s.newMetric(host, data, parsed)
		} else if !parsed {
			return s.malformed()
		} else if s.in.data = s.in.data[s.tag.size:]; s.tag.is("/HOST") {
			return nil
		} else {
			err = s.other()
		}
		if err != nil {
			return err
		}
	}
}

// newMetric reads a METRIC element that no template fits. Its opening tag is
// current but not yet consumed.
func (s *scan) newMetric(host *model.Host, data []byte, parsed bool) error {
	if !parsed {
		s.skipBrokenMetric(host)
		return nil
	}
	value, _ := s.tag.raw("VAL")
	rawTN, _ := s.tag.raw("TN")
	tagSize, tn := s.tag.size, s.tag.number("TN", 0)
	descriptor, contentSize, sloppy := s.describe(data[tagSize:], "/METRIC")
	if descriptor == nil {
		s.skipBrokenMetric(host)
		return nil
	}
	element := data[:tagSize+contentSize]
	s.templates.learn(element, rawTN, descriptor, sloppy)
	s.in.data = s.in.data[len(element):]
	return s.gather(host, descriptor, reading{value: value, age: age(tn)}, sloppy)
}

func (s *scan) gather(host *model.Host, descriptor *model.Descriptor, reading reading, sloppy bool) error {
	if reading.plain {
		s.values = append(s.values, reading.value...)
	} else {
		text, clean := unescape(reading.value)
		s.values, sloppy = append(s.values, text...), sloppy || !clean
	}
	if sloppy {
		s.warn("metric %.100q of host %.100q has unescaped text, which was read as it stands", descriptor.Name, host.Name)
	}
	s.gathered = append(s.gathered, gatheredMetric{descriptor, len(s.values), reading.age, s.note.stopped || s.note.partial})
	if s.note.partial {
		s.awaited = append(s.awaited, descriptor.Name)
	}
	return s.countMetric(len(reading.value))
}

// describe builds a descriptor from the current tag and the extra data in
// contents, and returns how much of contents that took. The descriptor is nil
// if the element does not make sense.
func (s *scan) describe(contents []byte, end string) (descriptor *model.Descriptor, size int, sloppy bool) {
	wanted := model.Descriptor{
		Name:   s.tag.text("NAME", ""),
		Type:   s.tag.text("TYPE", "float"),
		Units:  s.tag.text("UNITS", ""),
		Slope:  model.ParseSlope(s.tag.text("SLOPE", "both")),
		TMax:   s.tag.seconds("TMAX"),
		DMax:   s.tag.seconds("DMAX"),
		Source: s.tag.text("SOURCE", "gmond"),
	}
	sloppy = s.tag.sloppy
	for open := !s.tag.empty; open; open = !s.tag.is(end) {
		gap := bytes.IndexByte(contents[size:], '<')
		if gap < 0 || !s.tag.parse(contents[size+gap:]) {
			return nil, 0, false
		}
		size += gap + s.tag.size
		switch string(s.tag.name) {
		case "EXTRA_ELEMENT":
			wanted.Extra = append(wanted.Extra, model.Pair{Name: s.tag.text("NAME", ""), Value: s.tag.text("VAL", "")})
			sloppy = sloppy || s.tag.sloppy
		case "EXTRA_DATA", "/EXTRA_DATA", "/EXTRA_ELEMENT", end:
		default:
			return nil, 0, false
		}
	}
	// Only the first such pair is ever filled in again.
	first := slices.IndexFunc(wanted.Extra, func(pair model.Pair) bool { return pair.Name == model.SpoofHost })
	if first >= 0 && wanted.Extra[first].Value == s.templates.spoof {
		wanted.Extra[first].Value = ""
	}
	if descriptor = s.catalog.Describe(wanted); !s.described[descriptor] {
		if s.described == nil {
			s.described = map[*model.Descriptor]bool{}
		}
		s.described[descriptor], s.document.Descriptors = true, append(s.document.Descriptors, descriptor)
		s.overhead += DescriptorCost(descriptor)
	}
	return descriptor, size, sloppy
}

// skipBrokenMetric moves from the start of a METRIC to whatever follows it.
func (s *scan) skipBrokenMetric(host *model.Host) {
	name, _, _ := bytes.Cut(bytes.TrimPrefix(s.in.window(), []byte(metricStart)), []byte(`"`))
	s.warn("skipped metric %.100q of host %.100q, which is not well formed", name, host.Name)
	for len(s.in.data) > 0 {
		s.in.data = s.in.data[1:]
		if !s.in.nextTag() || hasPrefix(s.in.data, "<METRIC ") || hasPrefix(s.in.data, "</HOST>") {
			return
		}
	}
}

// skipBrokenHost moves past the host whose opening tag made no sense, if that
// is what the input is at.
func (s *scan) skipBrokenHost(cluster *model.Cluster) bool {
	if !hasPrefix(s.in.data, "<HOST ") {
		return false
	}
	start, _, _ := bytes.Cut(s.in.window(), []byte("\n"))
	s.warn("skipped a host of cluster %.100q that is not well formed: %.100q", cluster.Name, start)
	if s.in.skipTo("</HOST>") {
		s.in.data = s.in.data[len("</HOST>"):]
	}
	return true
}
