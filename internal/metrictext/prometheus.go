package metrictext

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/ganglion/ganglion/internal/model"
)

// mostLabels is far more than fit into MaxName.
const mostLabels = 256

const blanks = " \t"

// Sample is a line of Prometheus's text format that has a value.
type Sample struct {
	Name   string
	Labels []model.Pair // in the order in which they came
	Value  float64
	// Family is the name under which TYPE and HELP describe it, such as a histogram's without _bucket.
	Family  string
	Help    string
	Counter bool // it is a running total
}

// Exposition reads one page of Prometheus's text format, or of OpenMetrics without its
// exemplars. Timestamps are dropped, as Ganglia's packets have none. The zero value is ready.
//
// Prometheus's own parsers would bring protobuf's registry into every agent's memory. They are the oracle in tests.
type Exposition struct {
	// The format has all of a family's lines together, so only the latest is remembered.
	family, kind, help string
}

// ParseLine finds nothing in a blank line or a comment, but notes TYPE and HELP.
func (e *Exposition) ParseLine(line string) (s Sample, found bool, err error) {
	line = strings.Trim(line, blanks+"\r")
	if line == "" {
		return s, false, nil
	}
	if comment, is := strings.CutPrefix(line, "#"); is {
		e.note(comment)
		return s, false, nil
	}
	var rest string
	if s.Name, rest = cutName(line); s.Name == "" || rest != "" && !strings.ContainsAny(rest[:1], blanks+"{") {
		return s, false, fmt.Errorf("%.40q does not start with a metric's name", line)
	}
	if labels, has := strings.CutPrefix(strings.TrimLeft(rest, blanks), "{"); has {
		if s.Labels, rest, err = cutLabels(labels); err != nil {
			return s, false, fmt.Errorf("%.80s: %w", s.Name, err)
		}
	}
	if s.Value, err = parseValue(rest); err != nil {
		return s, false, fmt.Errorf("%.80s: %w", s.Name, err)
	}
	e.describe(&s)
	return s, true, nil
}

// Describes reports whether the latest TYPE or HELP is of this name, or of its family.
func (e *Exposition) Describes(name string) bool {
	suffix, is := strings.CutPrefix(name, e.family)
	return is && e.family != "" && (suffix == "" || e.counts(suffix))
}

func (e *Exposition) note(comment string) {
	keyword, rest := cutWord(comment)
	if keyword != "TYPE" && keyword != "HELP" {
		return
	}
	name, text := cutWord(rest)
	if name != e.family {
		*e = Exposition{family: name}
	}
	if text = strings.TrimLeft(text, blanks); keyword == "TYPE" {
		e.kind = strings.ToLower(text)
	} else {
		e.help = unescapeText(text)
	}
}

func (e *Exposition) describe(s *Sample) {
	if !e.Describes(s.Name) {
		s.Family, s.Counter = s.Name, strings.HasSuffix(s.Name, "_total")
		return
	}
	s.Family, s.Help = e.family, e.help
	// Many exporters leave their counters untyped, and name them by the convention.
	untyped := e.kind == "" || e.kind == "untyped" || e.kind == "unknown"
	s.Counter = e.counts(s.Name[len(e.family):]) || untyped && strings.HasSuffix(s.Name, "_total")
	for i, label := range s.Labels {
		if e.kind == "histogram" && label.Name == "le" || e.kind == "summary" && label.Name == "quantile" {
			s.Labels[i].Value = normalizeBound(label.Value)
		}
	}
}

// normalizeBound spells a bucket's bound or a quantile as Prometheus 3 stores it, since queries match it as text.
func normalizeBound(text string) string {
	bound, err := strconv.ParseFloat(text, 64)
	if err != nil {
		return text
	} else if bound == 0 {
		return "0.0" // never with a sign
	}
	if text = strconv.FormatFloat(bound, 'g', -1, 64); !strings.ContainsAny(text, ".eNI") {
		text += ".0"
	}
	return text
}

// counts reports whether the family has a running total with this suffix.
func (e *Exposition) counts(suffix string) bool {
	switch e.kind {
	case "counter":
		return suffix == "" || suffix == "_total"
	case "histogram":
		return suffix == "_bucket" || suffix == "_sum" || suffix == "_count"
	case "summary":
		return suffix == "_sum" || suffix == "_count"
	}
	return false
}

func cutWord(text string) (word, rest string) {
	text = strings.TrimLeft(text, blanks)
	if end := strings.IndexAny(text, blanks); end >= 0 {
		return text[:end], text[end:]
	}
	return text, ""
}

func cutName(text string) (name, rest string) {
	end := 0
	for ; end < len(text); end++ {
		if c := text[end]; c != '_' && c != ':' && (c|0x20 < 'a' || c|0x20 > 'z') && (end == 0 || c < '0' || c > '9') {
			break
		}
	}
	return text[:end], text[end:]
}

// cutLabels reads what follows an opening brace.
func cutLabels(text string) (labels []model.Pair, rest string, _ error) {
	skip := func(token string) (found bool) {
		text, found = strings.CutPrefix(strings.TrimLeft(text, blanks), token)
		return found
	}
	for more := true; !skip("}"); more = skip(",") {
		var name string
		if name, text = cutName(text); !more || !model.IsLabelName(name) || !skip("=") || !skip(`"`) {
			return nil, "", errors.New(`want labels such as {device="sda",mode="read"}`)
		}
		end := closingQuote(text)
		switch {
		case end < 0 || !utf8.ValidString(text[:end]):
			return nil, "", fmt.Errorf("the value of the label %.80s must be UTF-8, and end in a quote", name)
		case name == "__name__" || slices.ContainsFunc(labels, func(label model.Pair) bool { return label.Name == name }):
			return nil, "", fmt.Errorf("it has the label %.80s twice", name)
		case len(labels) == mostLabels:
			return nil, "", fmt.Errorf("it has more than %d labels", mostLabels)
		}
		labels, text = append(labels, model.Pair{Name: name, Value: unescapeText(text[:end])}), text[end+1:]
	}
	return labels, text, nil
}

func closingQuote(text string) int {
	for i := 0; i < len(text); i++ {
		switch text[i] {
		case '"':
			return i
		case '\\':
			i++
		}
	}
	return -1
}

var textEscapes = strings.NewReplacer(`\\`, `\`, `\"`, `"`, `\n`, "\n")

func unescapeText(text string) string {
	if !strings.Contains(text, `\`) {
		return text
	}
	return textEscapes.Replace(text)
}

func parseValue(text string) (float64, error) {
	text, _, _ = strings.Cut(text, " # ") // an exemplar
	word, rest := cutWord(text)
	value, err := strconv.ParseFloat(word, 64)
	if err != nil || strings.ContainsAny(word, "pP_") {
		return 0, fmt.Errorf("the value %.40q is not a number such as 1234.5", word)
	}
	if rest = strings.Trim(rest, blanks); rest != "" {
		if _, err := strconv.ParseFloat(rest, 64); err != nil {
			return 0, fmt.Errorf("%.40q follows the value, and is no timestamp", rest)
		}
	}
	return value, nil
}

// IsPrometheusLine tells a line that only Prometheus's format allows from one of gmetric --batch.
// NAME VALUE alone is valid in both.
func IsPrometheusLine(line string) bool {
	_, rest := cutName(strings.TrimLeft(line, blanks))
	if strings.HasPrefix(strings.TrimLeft(rest, blanks), "{") {
		return true
	}
	words := strings.Fields(line)
	return len(words) == 3 && !strings.ContainsAny(line, `"'`) && strings.Trim(words[2], "-.0123456789") == ""
}
