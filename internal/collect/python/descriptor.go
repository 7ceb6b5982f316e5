package python

import (
	"fmt"
	"math"
	"regexp"
	"strconv"
	"strings"

	"github.com/ganglion/ganglion/internal/collect"
	"github.com/ganglion/ganglion/internal/model"
)

// descriptor is the keys and values of one of the dicts that metric_init returns.
type descriptor [][2]string

func (d descriptor) metric() *collect.Metric {
	metric := &collect.Metric{Type: "uint32", Slope: model.SlopeBoth, TMax: 60}
	var groups []model.Pair
	for _, pair := range d {
		switch key, value := pair[0], pair[1]; strings.ToLower(key) {
		case "name":
			metric.Name = value
		case "value_type":
			metric.Type = gangliaType(value)
		case "units":
			metric.Units = value
		case "slope":
			metric.Slope = model.ParseSlope(strings.ToLower(value))
		case "format":
			metric.Format = value
		case "description":
			metric.Description = value
		case "time_max":
			if seconds, ok := model.ParseNumber(value); ok && seconds >= 0 && seconds <= math.MaxUint32 {
				metric.TMax = uint32(seconds)
			}
		case "groups":
			for group := range strings.SplitSeq(value, ",") {
				if group = strings.TrimSpace(group); group != "" {
					groups = append(groups, model.Pair{Name: "GROUP", Value: group})
				}
			}
		case "spoof_host", "spoof_name":
			metric.Extra = append(metric.Extra, model.Pair{Name: strings.ToUpper(key), Value: value})
		case "call_back":
		default:
			metric.Extra = append(metric.Extra, model.Pair{Name: key, Value: value})
		}
	}
	metric.Extra = append(groups, metric.Extra...)
	metric.Format = suitableFormat(metric.Type, metric.Format)
	return metric
}

// gangliaType also takes gmetric's type names, which modules use by mistake.
// Any number fits a double, so that serves for the rest.
func gangliaType(valueType string) string {
	switch name := strings.ToLower(valueType); name {
	case "string", "float":
		return name
	case "uint", "uint8", "uint16", "uint32":
		return "uint32"
	case "int", "int8", "int16", "int32":
		return "int32"
	}
	return "double"
}

var (
	realFormat    = regexp.MustCompile(`%[-+ #0-9.]*l?[feEgG]`)
	integerFormat = regexp.MustCompile(`%[-+ #0-9.]*[hl]?[diu]`)
)

// suitableFormat replaces a format that does not fit the type, which a stock
// receiver would print as nonsense or crash on.
func suitableFormat(typ, format string) string {
	pattern, fallback := realFormat, "%f"
	switch typ {
	case "string":
		return "%s"
	case "uint32":
		pattern, fallback = integerFormat, "%u"
	case "int32":
		pattern, fallback = integerFormat, "%d"
	}
	if verb := pattern.FindString(format); verb != "" {
		return verb
	}
	return fallback
}

// sample converts what a callback returned. NaN and infinities yield none.
func sample(metric *collect.Metric, text string) (_ collect.Sample, known bool, _ error) {
	result := collect.Sample{Metric: metric}
	if metric.Type == "string" {
		result.Text = text
		return result, true, nil
	}
	text = strings.TrimSpace(text)
	number, err := strconv.ParseFloat(text, 64)
	if err != nil {
		return result, false, fmt.Errorf("its callback returned %q, which is not a number", text)
	}
	if math.IsNaN(number) || math.IsInf(number, 0) {
		return result, false, nil
	}
	if metric.Type == "uint32" || metric.Type == "int32" {
		number = math.Trunc(number) // "/" gives a float in Python 3
	}
	if metric.Type == "uint32" && number < 0 {
		return result, false, fmt.Errorf("its callback returned %s, but its value_type is unsigned", text)
	}
	result.Number = number
	if math.Abs(number) > exactUpTo(metric.Type) {
		if result.Text = text; strings.ContainsAny(text, ".eExXpP") {
			result.Text = strconv.FormatFloat(number, 'f', -1, 64)
		}
	}
	return result, true, nil
}

// exactUpTo returns the size above which a type's packet would wrap a whole
// number or round it, so that the number must travel as text.
func exactUpTo(typ string) float64 {
	switch typ {
	case "uint32", "int32":
		return math.MaxInt32
	case "float":
		return 1 << 24
	}
	return 1<<53 - 1
}
