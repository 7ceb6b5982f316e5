package carbon

import (
	"cmp"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/ganglion/ganglion/internal/export"
	"github.com/ganglion/ganglion/internal/model"
)

const defaultPath = "%s.%h.%m"

// template returns the prefix, and then the path's text around each %m. Stock's
// write_data_to_carbon ignores either if it is one character long.
func (s *Settings) template() []string {
	prefix, path := "", ""
	if len(s.Prefix) > 1 {
		prefix = s.Prefix + "."
	}
	if len(s.Path) > 1 {
		path = s.Path
	}
	pieces := strings.Split(cmp.Or(path, defaultPath), "%m")
	for i, piece := range pieces {
		pieces[i] = string(appendWord(nil, piece, unicode.IsSpace))
	}
	return append([]string{string(appendWord(nil, prefix, unicode.IsSpace))}, pieces...)
}

// lines writes one poll's lines.
type lines struct {
	template  []string
	lowercase bool
	cluster   string
	ending    []byte
	pieces    []string // for the current host
}

func newLines(settings *Settings, p poll) *lines {
	return &lines{
		template: settings.template(), lowercase: settings.LowercaseHosts,
		cluster: string(appendWord(nil, p.cluster, breaksName)),
		ending:  append(strconv.AppendInt([]byte{' '}, p.time, 10), '\n'),
	}
}

// setHost fills in the template. Names are never searched for macros themselves.
func (l *lines) setHost(name string) {
	host := appendWord(nil, name, func(r rune) bool { return r == '.' || breaksName(r) })
	for i, c := range host {
		if l.lowercase && 'A' <= c && c <= 'Z' {
			host[i] += 'a' - 'A'
		}
	}
	l.pieces = l.pieces[:0]
	for _, piece := range l.template[1:] {
		around := strings.Split(piece, "%s")
		for i := range around {
			around[i] = strings.ReplaceAll(around[i], "%h", string(host))
		}
		l.pieces = append(l.pieces, strings.Join(around, l.cluster))
	}
	l.pieces[0] = l.template[0] + l.pieces[0]
}

// append adds the metric's line, if it has a number.
func (l *lines) append(out []byte, metric model.Metric) []byte {
	if !metric.Numeric() || metric.Stale {
		return out
	}
	line := append(out, l.pieces[0]...) //nolint:gocritic // out is what is left if there is no number
	for _, piece := range l.pieces[1:] {
		line = append(appendWord(line, metric.Name, breaksName), piece...)
	}
	line, ok := export.AppendNumber(append(line, ' '), metric.Value)
	if !ok {
		return out
	}
	return append(line, l.ending...)
}

// breaksName is true of what would end a path or a line, or start Graphite's tags.
func breaksName(r rune) bool {
	return r <= ' ' || r == ';' || r >= 0x7f && (unicode.IsSpace(r) || unicode.IsControl(r))
}

func appendWord(out []byte, text string, replace func(rune) bool) []byte {
	for _, r := range text {
		if replace(r) {
			r = '_'
		}
		out = utf8.AppendRune(out, r)
	}
	return out
}
