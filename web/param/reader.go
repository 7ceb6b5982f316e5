// Package param reads a request's parameters. A Reader remembers the first
// fault, so a handler reads all that it needs and then checks Err once. An empty
// value means unset, since Ganglia's forms submit every field.
package param

import (
	"math"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/ganglion/ganglion/internal/model"
)

// Reader reads the parameters of one request.
type Reader struct {
	values url.Values
	err    error
}

// Parse reads a query string. PHP's name[] and name[0] count as name.
func Parse(query string) *Reader {
	r := &Reader{values: url.Values{}}
	for pair := range strings.SplitSeq(query, "&") {
		rawName, rawValue, _ := strings.Cut(pair, "=")
		name, nameErr := url.QueryUnescape(rawName)
		value, valueErr := url.QueryUnescape(rawValue)
		name, _, _ = strings.Cut(name, "[")
		if nameErr != nil || valueErr != nil {
			r.Fail(rawName, "write %% as %%25")
		} else if name != "" {
			r.values.Add(name, value)
		}
	}
	return r
}

// Err returns the first fault.
func (r *Reader) Err() error { return r.err }

// Fail records a fault in a parameter.
func (r *Reader) Fail(name, format string, args ...any) {
	if r.err == nil {
		r.err = Bad(name, format, args...)
	}
}

// Has reports whether a parameter is present, even if empty.
func (r *Reader) Has(name string) bool { return r.values.Has(name) }

// Set replaces a parameter; without values it removes it.
func (r *Reader) Set(name string, values ...string) {
	if r.values[name] = values; len(values) == 0 {
		delete(r.values, name)
	}
}

// Encode writes the named parameters as a query string.
func (r *Reader) Encode(names ...string) string {
	kept := url.Values{}
	for _, name := range names {
		kept[name] = r.List(name)
	}
	return kept.Encode()
}

// Text returns a parameter's last value, as PHP does.
func (r *Reader) Text(name string) string {
	if values := r.values[name]; len(values) > 0 {
		return values[len(values)-1]
	}
	return ""
}

// Required returns a parameter that must be set.
func (r *Reader) Required(name string) string {
	text := r.Text(name)
	if text == "" {
		r.Fail(name, "it is required")
	}
	return text
}

// List returns all of a parameter's values.
func (r *Reader) List(name string) []string {
	return slices.DeleteFunc(slices.Clone(r.values[name]), func(value string) bool { return value == "" })
}

// Int returns a whole number from low to high, or fallback if it is unset.
func (r *Reader) Int(name string, fallback, low, high int) int {
	text := r.Text(name)
	if text == "" {
		return fallback
	}
	number, err := strconv.Atoi(strings.TrimSpace(text))
	if err != nil || number < low || number > high {
		r.Fail(name, "%.40q is not a whole number from %d to %d", text, low, high)
		return fallback
	}
	return number
}

// Number returns a finite number, or NaN if it is unset.
func (r *Reader) Number(name string) float64 {
	text := r.Text(name)
	number, ok := model.ParseNumber(text)
	if ok {
		return number
	}
	if text != "" {
		r.Fail(name, "%.40q is not a number", text)
	}
	return math.NaN()
}

// Flag returns a switch, which is off if it is unset.
func (r *Reader) Flag(name string) bool {
	return slices.Contains([]string{"1", "true", "yes", "on"}, r.Choice(name, "0", "1", "false", "true", "no", "yes", "off", "on"))
}

// Choice returns one of the options, the first if the parameter is unset.
func (r *Reader) Choice(name string, options ...string) string {
	text := strings.ToLower(r.Text(name))
	if slices.Contains(options, text) {
		return text
	}
	if text != "" {
		r.Fail(name, "%.40q is not one of %s", text, strings.Join(options, ", "))
	}
	return options[0]
}
