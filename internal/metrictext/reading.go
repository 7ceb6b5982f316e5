package metrictext

import (
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/ganglion/ganglion/internal/model"
)

// MaxName is the longest name with labels that crosses a stock gmond, which cuts a METRIC tag at 1,024 bytes.
const MaxName = 800

// Reading is one metric as the user wrote it.
type Reading struct {
	Name, Value, Type, Units, Slope    string
	TMax, DMax                         int
	Group, Cluster, Desc, Title, Spoof string
	Labels                             []string // each NAME=VALUE
}

// Types lists the types that a metric can have.
func Types() []string {
	return []string{"string", "int8", "uint8", "int16", "uint16", "int32", "uint32", "float", "double"}
}

// Groups splits Group at commas and spaces.
func (r *Reading) Groups() []string {
	return strings.FieldsFunc(r.Group, func(c rune) bool { return c == ',' || c == ' ' })
}

// Split returns the bare name and the labels, whether they are in Labels or were
// typed into the name, in any order. Of two with one name, the later counts.
func (r *Reading) Split() (base string, labels []model.Pair, _ error) {
	base, labels = typedLabels(r.Name)
	for _, text := range r.Labels {
		name, value, isPair := strings.Cut(text, "=")
		if !isPair || !model.IsLabelName(name) {
			return "", nil, fmt.Errorf("the label %q is not NAME=VALUE, with a name of letters, digits and _", text)
		}
		labels = withLabel(labels, name, value)
	}
	return base, labels, nil
}

func typedLabels(metric string) (base string, labels []model.Pair) {
	base, tags, _ := strings.Cut(metric, ";")
	for tag := range strings.SplitSeq(tags, ";") {
		name, value, isPair := strings.Cut(tag, "=")
		if !isPair || base == "" || !model.IsLabelName(name) {
			return metric, nil
		}
		labels = withLabel(labels, name, unescaped(value))
	}
	return unescaped(base), labels
}

// unescaped leaves text such as "95%" as it is.
func unescaped(text string) string {
	if plain, err := url.PathUnescape(text); err == nil {
		return plain
	}
	return text
}

func withLabel(labels []model.Pair, name, value string) []model.Pair {
	return append(slices.DeleteFunc(labels, func(label model.Pair) bool { return label.Name == name }), model.Pair{Name: name, Value: value})
}

// Join is model.JoinLabels for a name that has to be sent.
func Join(base string, labels []model.Pair) (string, error) {
	name := model.JoinLabels(base, labels)
	if len(labels) > 0 && len(name) > MaxName {
		return "", fmt.Errorf("%.80s has %d bytes with its labels, and %d is the most that a stock gmond can pass on", base, len(name), MaxName)
	}
	return name, nil
}

// Check returns what stock gmetric would refuse.
func (r *Reading) Check() error {
	// A stock gmond copies these into its XML unescaped.
	if strings.Contains(r.Name+r.Value+r.Units, `"`) {
		return errors.New(`a name, value or unit cannot contain a double quote, which would break a stock gmond's XML`)
	}
	if !slices.Contains(Types(), r.Type) {
		return fmt.Errorf("the type %q is not one of %s", r.Type, strings.Join(Types(), ", "))
	}
	if r.Type != "string" && !isNumber(r.Value) {
		return fmt.Errorf("the value %q is not a number such as 1234.5; for text, use the type string", r.Value)
	}
	return nil
}

// isNumber reports whether C's strtod would leave nothing of the text, which is
// stock's test for every numeric type. So the empty text passes.
func isNumber(text string) bool {
	number := strings.ToLower(strings.TrimLeft(text, " \t\n\v\f\r"))
	if number != "" && (number[0] == '+' || number[0] == '-') {
		number = number[1:]
	}
	if strings.HasPrefix(number, "0x") && !strings.Contains(number, "p") {
		number += "p0"
	}
	_, err := strconv.ParseFloat(number, 64)
	return text == "" || (err == nil || errors.Is(err, strconv.ErrRange)) && !strings.ContainsAny(number[:1], "+-") && !strings.Contains(number, "_")
}
