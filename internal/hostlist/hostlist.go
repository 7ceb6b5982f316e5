// Package hostlist reads and writes lists of hosts as Slurm does: n[01-16,20],gpu3.
//
// Commas or white space part the items. An item may have several brackets, and text
// after the last. A range is padded with zeros to the width of its first number.
package hostlist

import (
	"errors"
	"fmt"
	"math"
	"net/netip"
	"strconv"
	"strings"
	"unicode"
)

const (
	// MaxBytes is the longest list that Parse takes.
	MaxBytes = 1 << 20
	// maxBrackets bounds the ways in which an item can be tried against a name.
	maxBrackets = 4
	// maxDigits keeps every number within a uint64.
	maxDigits = 18
)

// List is a parsed host list. The zero List names no host.
type List struct {
	text    string
	items   []item
	plain   map[string]bool // the items without brackets, in lower case
	bracket []item          // the others
}

// An item is text and brackets in turn. Its last part has no bracket.
type item []part

type part struct {
	text   string
	ranges []span
}

type span struct {
	low, high uint64
	width     int
}

// Parse reads a host list. It expands nothing, so a wide range costs no more than a narrow one.
func Parse(text string) (List, error) {
	if len(text) > MaxBytes {
		return List{}, fmt.Errorf("the host list is longer than %d bytes; write ranges, as in n[001-500]", MaxBytes)
	}
	list := List{text: strings.TrimSpace(strings.TrimPrefix(text, "\ufeff")), plain: map[string]bool{}}
	for rest := list.text; ; {
		if rest = strings.TrimLeftFunc(rest, isSeparator); rest == "" {
			break
		}
		next, after, err := parseItem(rest)
		if err != nil {
			return List{}, fmt.Errorf("%.80q is not a host list such as n[01-16,20],gpu3: %w", list.text, err)
		}
		list.items, rest = append(list.items, next), after
		if len(next) == 1 {
			list.plain[strings.ToLower(next[0].text)] = true
		} else {
			list.bracket = append(list.bracket, next)
		}
	}
	if len(list.items) == 0 {
		return List{}, errors.New("the host list is empty; write one such as n[01-16,20],gpu3")
	}
	return list, nil
}

func isSeparator(r rune) bool { return r == ',' || unicode.IsSpace(r) }

func parseItem(text string) (parsed item, rest string, err error) {
	for {
		end := strings.IndexFunc(text, func(r rune) bool { return r == '[' || r == ']' || isSeparator(r) })
		switch {
		case end < 0:
			return append(parsed, part{text: text}), "", nil
		case text[end] == ']':
			return nil, "", errors.New("a ] has no [ before it")
		case text[end] != '[':
			return append(parsed, part{text: text[:end]}), text[end:], nil
		case len(parsed) == maxBrackets:
			return nil, "", fmt.Errorf("a name has more than %d brackets", maxBrackets)
		}
		inside, after, closed := strings.Cut(text[end+1:], "]")
		if !closed {
			return nil, "", errors.New("a [ is not closed")
		}
		next := part{text: text[:end]}
		for field := range strings.SplitSeq(inside, ",") {
			numbers, err := parseSpan(field)
			if err != nil {
				return nil, "", err
			}
			next.ranges = append(next.ranges, numbers)
		}
		parsed, text = append(parsed, next), after
	}
}

func parseSpan(field string) (span, error) {
	first, last, isRange := strings.Cut(field, "-")
	if !isRange {
		last = first
	}
	first, last = strings.TrimSpace(first), strings.TrimSpace(last)
	low, lowErr := strconv.ParseUint(first, 10, 64)
	high, highErr := strconv.ParseUint(last, 10, 64)
	switch {
	case lowErr != nil || highErr != nil || max(len(first), len(last)) > maxDigits:
		return span{}, fmt.Errorf("%.40q is neither a number nor a range", field)
	case low > high:
		return span{}, fmt.Errorf("the range %s-%s runs backwards", first, last)
	}
	return span{low, high, len(first)}, nil
}

// String returns the list as it was written.
func (l List) String() string { return l.text }

// MarshalText lets a List be kept in JSON as its text.
func (l List) MarshalText() ([]byte, error) { return []byte(l.text), nil }

// UnmarshalText is Parse, except that no text gives the zero List.
func (l *List) UnmarshalText(text []byte) (err error) {
	if *l = (List{}); len(text) > 0 {
		*l, err = Parse(string(text))
	}
	return err
}

// IsZero reports whether the list names no host.
func (l List) IsZero() bool { return len(l.items) == 0 }

// Matches reports whether the list names a host, in any letter case, by its whole name
// or by its name without the domain. Schedulers use short names, and gmond long ones.
func (l List) Matches(host string) bool {
	short := Short(host)
	return l.Contains(host) || short != host && l.Contains(short)
}

// Short returns a host's name without its domain. An address stays whole.
func Short(host string) string {
	if short, _, hasDomain := strings.Cut(host, "."); hasDomain && !isAddress(host) {
		return short
	}
	return host
}

func isAddress(host string) bool {
	_, err := netip.ParseAddr(host)
	return err == nil
}

// Contains reports whether the list has exactly this name, in any letter case.
func (l List) Contains(name string) bool {
	if l.plain[strings.ToLower(name)] {
		return true
	}
	for _, candidate := range l.bracket {
		if candidate.has(name) {
			return true
		}
	}
	return false
}

func (it item) has(name string) bool {
	first := it[0]
	if len(name) < len(first.text) || !strings.EqualFold(name[:len(first.text)], first.text) {
		return false
	}
	if name = name[len(first.text):]; len(it) == 1 {
		return name == ""
	}
	// Digits may follow the bracket, so each length of number is tried.
	var number uint64
	for digits := 1; digits <= min(len(name), maxDigits) && isDigit(name[digits-1]); digits++ {
		number = number*10 + uint64(name[digits-1]-'0')
		if first.has(number, name[:digits]) && it[1:].has(name[digits:]) {
			return true
		}
	}
	return false
}

func (p part) has(number uint64, written string) bool {
	for _, s := range p.ranges {
		if s.low <= number && number <= s.high && s.writes(written) {
			return true
		}
	}
	return false
}

// writes reports whether digits are padded as the range pads them.
func (s span) writes(digits string) bool {
	return len(digits) == s.width || len(digits) > s.width && digits[0] != '0'
}

func isDigit(c byte) bool { return '0' <= c && c <= '9' }

// Len counts the names, repeats included, up to the largest int32.
func (l List) Len() int {
	var total float64
	for _, it := range l.items {
		names := 1.0
		for _, p := range it[:len(it)-1] {
			var numbers float64
			for _, s := range p.ranges {
				numbers += float64(s.high - s.low + 1)
			}
			names *= numbers
		}
		total += names
	}
	return int(min(total, math.MaxInt32))
}

// Expand returns the names in the order written, each once. It refuses more than limit.
func (l List) Expand(limit int) ([]string, error) {
	if l.Len() > limit {
		return nil, fmt.Errorf("the host list %.80q names more than %d hosts", l.text, limit)
	}
	var names []string
	seen := map[string]bool{}
	for _, it := range l.items {
		it.expand("", func(name string) {
			if !seen[name] {
				seen[name], names = true, append(names, name)
			}
		})
	}
	return names, nil
}

func (it item) expand(prefix string, visit func(string)) {
	if prefix += it[0].text; len(it) == 1 {
		visit(prefix)
		return
	}
	for _, s := range it[0].ranges {
		for number := s.low; number <= s.high; number++ {
			it[1:].expand(fmt.Sprintf("%s%0*d", prefix, s.width, number), visit)
		}
	}
}
