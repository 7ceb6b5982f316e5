package carbon

import (
	"cmp"
	"fmt"
	"iter"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/ganglion/ganglion/internal/export"
	"github.com/ganglion/ganglion/internal/history/row"
	"github.com/ganglion/ganglion/internal/model"
)

const defaultPath = "%s.%h.%m"

// template returns the prefix, and then the path's text around each %m. Stock's
// write_data_to_carbon ignores either if it is one character long.
func (s Settings) template() []string {
	prefix, path := "", ""
	if len(s.Prefix) > 1 {
		prefix = s.Prefix + "."
	}
	if len(s.Path) > 1 {
		path = s.Path
	}
	pieces := strings.Split(cmp.Or(path, defaultPath), "%m")
	for i, piece := range pieces {
		pieces[i] = string(word(piece, unicode.IsSpace))
	}
	return append([]string{string(word(prefix, unicode.IsSpace))}, pieces...)
}

// lines writes the lines of the log's batches.
type lines struct {
	template []string
	pieces   []string // for the current host
	line     []byte

	// Neighbouring hosts mostly have one shape, so its names are kept at hand.
	shape *row.Shape
	names []metricName
}

// metricName is a metric's part of a path, and the tags that follow the path.
type metricName struct{ word, tags []byte }

func newLines(settings Settings) *lines { return &lines{template: settings.template()} }

// of lists a line for each number of each host. A line is valid until the next.
func (l *lines) of(batch *row.Batch) iter.Seq[[]byte] {
	return func(yield func([]byte) bool) {
		cluster := string(word(batch.Cluster, breaksName))
		ending := fmt.Appendf(nil, " %d\n", batch.Time/1000)
		for r := range batch.Rows() {
			if r.Shape == nil || r.Host == "" || row.IsOwn(r.Host) {
				continue
			}
			l.setHost(cluster, r.Host)
			l.setShape(r.Shape)
			for i, sample := range r.Samples() {
				if sample.Value.Known() && !yield(l.format(l.names[i], sample.Value, ending)) {
					return
				}
			}
		}
	}
}

// setHost fills in the template. Names are never searched for macros themselves.
func (l *lines) setHost(cluster, name string) {
	host := string(word(name, func(r rune) bool { return r == '.' || breaksName(r) }))
	l.pieces = l.pieces[:0]
	for _, piece := range l.template[1:] {
		around := strings.Split(piece, "%s")
		for i := range around {
			around[i] = strings.ReplaceAll(around[i], "%h", host)
		}
		l.pieces = append(l.pieces, strings.Join(around, cluster))
	}
	l.pieces[0] = l.template[0] + l.pieces[0]
}

func (l *lines) setShape(shape *row.Shape) {
	if shape == l.shape {
		return
	}
	l.shape, l.names = shape, l.names[:0]
	for _, column := range shape.Columns {
		// Labels are written as tags already. Graphite keeps the tag "name" for the path, and refuses a leading "~".
		base := model.BaseName(column.Name)
		tags := strings.ReplaceAll(strings.ReplaceAll(column.Name[len(base):], ";name=", ";exported_name="), "=~", "=%7E")
		l.names = append(l.names, metricName{word(base, breaksName), []byte(tags)})
	}
}

func (l *lines) format(name metricName, value row.Value, ending []byte) []byte {
	line := l.line[:0]
	line = append(line, l.pieces[0]...)
	for _, piece := range l.pieces[1:] {
		line = append(append(line, name.word...), piece...)
	}
	line = append(append(line, name.tags...), ' ')
	number := value.AppendText(line)
	if !export.IsPlainNumber(number[len(line):]) {
		number = strconv.AppendFloat(line, value.Float(), 'g', -1, 64)
	}
	l.line = append(number, ending...) //nolint:gocritic // number is l.line, grown
	return l.line
}

// breaksName is true of what would end a path or a line, or start Graphite's tags.
func breaksName(r rune) bool {
	return r <= ' ' || r == ';' || r >= 0x7f && (unicode.IsSpace(r) || unicode.IsControl(r))
}

func word(text string, replace func(rune) bool) (out []byte) {
	for _, r := range text {
		if replace(r) {
			r = '_'
		}
		out = utf8.AppendRune(out, r)
	}
	return out
}
