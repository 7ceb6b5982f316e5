package main

import (
	"bufio"
	"cmp"
	"errors"
	"fmt"
	"io"
	"strconv"
	"strings"
	"unicode"

	textunicode "golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/ganglion/ganglion/internal/model"
)

// mostComplaints bounds the bad lines that are reported one by one.
const mostComplaints = 20

// sendBatch sends each line as soon as it is read. A bad line costs only itself.
func (s *sender) sendBatch(in io.Reader, complaints io.Writer) error {
	if s.Given("name") || s.Given("value") || s.heartbeat {
		return errors.New("--batch takes names and values from standard input; leave out --name, --value and --heartbeat")
	}
	lines := bufio.NewScanner(transform.NewReader(in, textunicode.BOMOverride(transform.Nop)))
	number, bad := 0, 0
	for lines.Scan() {
		number++
		if err := s.sendLine(lines.Text()); err != nil {
			if bad++; bad <= mostComplaints {
				fmt.Fprintf(complaints, "gmetric: line %d: %v\n", number, err)
			}
		}
	}
	if err := lines.Err(); err != nil {
		return fmt.Errorf("line %d: %w; it and the rest were not sent", number+1, err)
	}
	if bad > 0 {
		return fmt.Errorf("%d of %d lines were not sent", bad, number)
	}
	return nil
}

func (s *sender) sendLine(line string) error {
	line = strings.TrimSpace(line)
	if strings.ContainsAny(line, "\r\x00") {
		return errors.New("it holds a carriage return or a NUL; save the input as UTF-8 with LF or CRLF line ends")
	}
	if line == "" || line[0] == '#' {
		return nil
	}
	words, err := splitWords(line)
	if err != nil {
		return err
	}
	if len(words) < 2 || words[0] == "" {
		return errors.New("want NAME VALUE, with a space between them")
	}
	r := s.reading
	r.name, r.value, r.typeName = words[0], words[1], cmp.Or(r.typeName, "double")
	for _, word := range words[2:] {
		if err := r.set(word); err != nil {
			return err
		}
	}
	return s.send(r)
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
func (r *reading) set(word string) error {
	key, value, isPair := strings.Cut(word, "=")
	if !isPair {
		return fmt.Errorf("want KEY=VALUE after the name and the value, not %q; quote what contains spaces", word)
	}
	switch key = strings.ToLower(key); key {
	case "type":
		r.typeName = strings.ToLower(value)
	case "slope":
		if r.slope = strings.ToLower(value); model.ParseSlope(r.slope).String() != r.slope {
			return fmt.Errorf("the slope %q is not one of zero, positive, negative, both, derivative", value)
		}
	case "tmax":
		return setSeconds(&r.tmax, key, value)
	case "dmax":
		return setSeconds(&r.dmax, key, value)
	default:
		texts := map[string]*string{"units": &r.units, "group": &r.group, "cluster": &r.cluster, "desc": &r.desc, "title": &r.title, "spoof": &r.spoof}
		if texts[key] == nil {
			return fmt.Errorf("the key %q is not one of type, units, slope, tmax, dmax, group, cluster, desc, title, spoof", key)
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
