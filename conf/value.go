package conf

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"net"
	"net/netip"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"
)

// value turns a directive's words into a setting.
type value struct {
	kind  string // for the reference pages
	list  bool   // takes every word on its line, not just one
	alone string // the word implied if the directive stands alone
	set   func(words []string) error
}

// notice is what a setter returns to accept a value with a warning.
type notice string

func (n notice) Error() string { return string(n) }

// An unset variable leaves an empty value.
const errEmptyNumber = notice("the value is empty, which counts as 0")

func noticef(format string, args ...any) error { return notice(fmt.Sprintf(format, args...)) }

// scalar makes a value of one word.
func scalar[T any](kind string, to *T, parse func(string) (T, error)) value {
	return value{kind: kind, set: func(words []string) (err error) {
		*to, err = parse(words[0])
		return err
	}}
}

// list makes a value that grows with each word, over any number of lines.
func list(kind string, add func(word string) error) value {
	return value{kind: kind, list: true, set: func(words []string) error {
		for _, word := range splitCommas(words) {
			if err := add(word); err != nil {
				return err
			}
		}
		return nil
	}}
}

// splitCommas lets a list be typed with commas as well as spaces.
func splitCommas(words []string) []string {
	return strings.FieldsFunc(strings.Join(words, ","), func(r rune) bool { return r == ',' })
}

func names(to *[]string) value {
	return list("list", func(word string) error {
		*to = append(*to, word)
		return nil
	})
}

func text(to *string) value {
	return scalar("text", to, func(word string) (string, error) { return word, nil })
}

func oneOf(to *string, choices ...string) value {
	kind := strings.Join(choices, " or ")
	return scalar(kind, to, func(word string) (string, error) {
		if choice := strings.ToLower(word); slices.Contains(choices, choice) {
			return choice, nil
		}
		return "", fmt.Errorf("want %s, not %s", kind, quote(word))
	})
}

func parseBoolean(word string) (bool, error) {
	switch strings.ToLower(word) {
	case "yes", "true", "on":
		return true, nil
	case "no", "false", "off":
		return false, nil
	}
	return false, fmt.Errorf("want yes or no, not %s", quote(word))
}

func boolean(to *bool) value { return scalar("yes or no", to, parseBoolean) }

// parseInteger reads C's notation, in which 0x10 is 16 and 010 is 8.
func parseInteger(word string) (int64, error) {
	n, err := strconv.ParseInt(strings.TrimSpace(word), 0, 64)
	switch {
	case errors.Is(err, strconv.ErrRange):
		return 0, fmt.Errorf("%s is too large a number", quote(word))
	case word == "":
		return 0, errEmptyNumber
	case err != nil || strings.ContainsAny(word, "_oO") || strings.HasPrefix(word, "0b"):
		return 0, fmt.Errorf("want a whole number, not %s", quote(word))
	}
	return n, nil
}

// clamped reads a number that stock takes at any size. One out of range is
// moved into it with a warning, as refusing would stop a working site.
func clamped[T int | uint32 | time.Duration](kind string, to *T, low, high int64, unit T) value {
	return scalar(kind, to, func(word string) (T, error) {
		n, err := parseInteger(word)
		used := min(max(n, low), high)
		if err == nil && used != n {
			err = noticef("%d is out of range; using %d", n, used)
		}
		return T(used) * unit, err
	})
}

func integer(to *int, low, high int64) value { return clamped("number", to, low, high, 1) }

func wholeSeconds(to *uint32) value { return clamped("seconds", to, 0, math.MaxInt32, 1) }

func seconds(to *time.Duration, least int64) value {
	return clamped("seconds", to, least, math.MaxInt32, time.Second)
}

// bounded reads a number that must be in range.
func bounded[T int | int64 | time.Duration](kind string, to *T, low, high int64, unit T) value {
	return scalar(kind, to, func(word string) (T, error) {
		n, err := parseInteger(word)
		if word == "" || err == nil && (n < low || n > high) {
			err = fmt.Errorf("want a number from %d to %d, not %s", low, high, quote(word))
		}
		return T(n) * unit, err
	})
}

func port(to *int) value { return bounded("port", to, 1, math.MaxUint16, 1) }

func limit(to *int) value { return bounded("number", to, 1, math.MaxInt32, 1) }

func megabytes(to *int64, least int64) value {
	return bounded("MiB", to, least, math.MaxInt32, 1<<20)
}

func decimal(to *float64) value {
	return scalar("number", to, func(word string) (float64, error) {
		if word == "" {
			return 0, errEmptyNumber
		}
		n, err := strconv.ParseFloat(strings.TrimSpace(word), 64)
		if err != nil || math.IsNaN(n) {
			return 0, fmt.Errorf("want a number such as 1.5, not %s", quote(word))
		}
		return n, nil
	})
}

// webURL never repeats the value in a message, as a URL may hold a password.
func webURL(to *string) value {
	return scalar("URL", to, func(word string) (string, error) {
		u, err := url.Parse(word)
		if err != nil || u.Hostname() == "" || (u.Scheme != "http" && u.Scheme != "https") {
			return "", errors.New("want a URL that starts with http:// or https:// and names a host")
		}
		return word, nil
	})
}

// ignored accepts anything, and says why it has no effect.
func ignored(why string) value {
	return value{kind: "ignored", list: true, set: func([]string) error { return notice(why) }}
}

// hostPort completes "host", "host:port", "[v6]:port" or "v6" for net.Dial.
func hostPort(word string, defaultPort int) (string, error) {
	host, portText, err := net.SplitHostPort(word)
	if err != nil {
		host = strings.Trim(word, "[]")
	}
	portText = cmp.Or(portText, strconv.Itoa(defaultPort))
	if _, err := netip.ParseAddr(host); err != nil && strings.ContainsAny(host, ":/ ") {
		return "", fmt.Errorf("want HOST or HOST:PORT, not %s", quote(word))
	}
	n, err := strconv.ParseUint(portText, 10, 16)
	if err != nil || n == 0 {
		return "", fmt.Errorf("%s needs a port from 1 to 65535 after the colon", quote(word))
	}
	return net.JoinHostPort(host, strconv.FormatUint(n, 10)), nil
}
