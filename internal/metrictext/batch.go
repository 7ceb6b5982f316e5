// Package metrictext reads the two forms in which programs print metrics: the lines
// of gmetric --batch, and Prometheus's text format.
package metrictext

import (
	"bufio"
	"cmp"
	"errors"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"
	"unicode"

	textunicode "golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/ganglion/ganglion/internal/model"
)

// Lines splits text that may start with a byte order mark. A line may be 64 kB.
func Lines(in io.Reader) *bufio.Scanner {
	return bufio.NewScanner(transform.NewReader(in, textunicode.BOMOverride(transform.Nop)))
}

// ParseBatchLine reads NAME VALUE [KEY=VALUE]... over the defaults in r. It finds nothing in a blank line or a comment.
func ParseBatchLine(line string, r Reading) (_ Reading, found bool, _ error) {
	line = strings.TrimSpace(line)
	if strings.ContainsAny(line, "\r\x00") {
		return r, false, errors.New("it holds a carriage return or a NUL; save the input as UTF-8 with LF or CRLF line ends")
	}
	if line == "" || line[0] == '#' {
		return r, false, nil
	}
	words, err := splitWords(line)
	if err != nil {
		return r, false, err
	}
	if len(words) < 2 || words[0] == "" {
		return r, false, errors.New("want NAME VALUE, with a space between them")
	}
	r.Name, r.Value, r.Type = words[0], words[1], cmp.Or(r.Type, "double")
	for _, word := range words[2:] {
		if err := r.set(word); err != nil {
			return r, false, err
		}
	}
	return r, true, nil
}

// splitWords splits at white space. A quote that opens a word, or follows its
// equals sign, runs to the next one like it. There are no escapes.
func splitWords(line string) (words []string, err error) {
	for ; line != ""; line = strings.TrimLeftFunc(line, unicode.IsSpace) {
		end := strings.IndexFunc(line+" ", unicode.IsSpace)
		open := strings.IndexAny(line[:end], `"'`)
		if open < 0 || open > 0 && line[open-1] != '=' {
			words, line = append(words, line[:end]), line[end:]
			continue
		}
		quoted, rest, closed := strings.Cut(line[open+1:], line[open:open+1])
		if !closed || rest != "" && rest == strings.TrimLeftFunc(rest, unicode.IsSpace) {
			return nil, fmt.Errorf("the quote %c must be closed at the end of a word", line[open])
		}
		words, line = append(words, line[:open]+quoted), rest
	}
	return words, nil
}

// set applies one KEY=VALUE.
func (r *Reading) set(word string) error {
	key, value, isPair := strings.Cut(word, "=")
	if !isPair {
		return fmt.Errorf("want KEY=VALUE after the name and the value, not %q; quote what contains spaces", word)
	}
	switch key = strings.ToLower(key); key {
	case "type":
		r.Type = strings.ToLower(value)
	case "slope":
		if r.Slope = strings.ToLower(value); model.ParseSlope(r.Slope).String() != r.Slope {
			return fmt.Errorf("the slope %q is not one of zero, positive, negative, both, derivative", value)
		}
	case "label":
		r.Labels = append(slices.Clip(r.Labels), value)
	case "tmax":
		return setSeconds(&r.TMax, key, value)
	case "dmax":
		return setSeconds(&r.DMax, key, value)
	default:
		texts := map[string]*string{"units": &r.Units, "group": &r.Group, "cluster": &r.Cluster, "desc": &r.Desc, "title": &r.Title, "spoof": &r.Spoof}
		if texts[key] == nil {
			return fmt.Errorf("the key %q is not one of label, type, units, slope, tmax, dmax, group, cluster, desc, title, spoof", key)
		}
		*texts[key] = value
	}
	return nil
}

func setSeconds(to *int, key, value string) error {
	seconds, err := strconv.ParseUint(value, 10, 31)
	if err != nil {
		return fmt.Errorf("%s needs a whole number of seconds, not %q", key, value)
	}
	*to = int(seconds)
	return nil
}
