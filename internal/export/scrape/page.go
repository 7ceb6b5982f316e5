package scrape

import (
	"io"
	"strconv"
)

const (
	gauge   = "gauge"
	counter = "counter"
	untyped = "untyped"

	flushBytes = 64 << 10
)

// page writes the text format. A family that gets no sample leaves no trace.
type page struct {
	to      io.Writer
	out     []byte
	failed  bool
	name    string
	heading []byte // of the current family, until its first sample
}

func newPage(to io.Writer) *page { return &page{to: to, out: make([]byte, 0, 2*flushBytes)} }

func (p *page) family(name, kind, help string) {
	p.name = name
	p.heading = appendEscaped(append(p.heading[:0], "# HELP "+name+" "...), help, false)
	p.heading = append(p.heading, "\n# TYPE "+name+" "+kind+"\n"...)
}

// begin returns the page with a line begun, which is dropped unless given to end.
func (p *page) begin() []byte { return append(append(p.out, p.heading...), p.name...) }

func (p *page) end(line []byte) {
	p.out, p.heading = append(line, '\n'), p.heading[:0] //nolint:gocritic // line extends p.out
	if len(p.out) >= flushBytes {
		p.flush()
	}
}

// sample writes a line of the current family. Labels are names and values in turn.
func (p *page) sample(value float64, labels ...string) {
	line := p.begin()
	if len(labels) > 0 {
		line = append(appendLabels(line, '{', labels...), '}')
	}
	p.end(strconv.AppendFloat(append(line, ' '), value, 'f', -1, 64))
}

func (p *page) flush() {
	if !p.failed {
		_, err := p.to.Write(p.out)
		p.failed = err != nil
	}
	p.out = p.out[:0]
}

func appendLabels(out []byte, separator byte, labels ...string) []byte {
	for ; len(labels) > 0; labels, separator = labels[2:], ',' {
		out = append(append(append(out, separator), labels[0]...), '=', '"')
		out = append(appendEscaped(out, labels[1], true), '"')
	}
	return out
}

func appendEscaped(out []byte, text string, quoted bool) []byte {
	for i := range len(text) {
		switch c := text[i]; {
		case c == '\n':
			out = append(out, '\\', 'n')
		case c == '\\' || c == '"' && quoted:
			out = append(out, '\\', c)
		default:
			out = append(out, c)
		}
	}
	return out
}
