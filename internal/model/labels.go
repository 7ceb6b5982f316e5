package model

import (
	"net/url"
	"slices"
	"strings"
)

// JobLabel marks a series that came from an exporter, and so keeps the exporter's name for it.
const JobLabel = "job"

// BaseName returns a metric's name without its labels.
func BaseName(metric string) string {
	base, _ := SplitLabels(metric)
	return base
}

// SplitLabels reads the labels in a name such as "disk_read;device=sda". A name that
// JoinLabels would not have written is all name, so no two names mean one series.
func SplitLabels(metric string) (base string, labels []Pair) {
	base, rest, labelled := strings.Cut(metric, ";")
	if !labelled || base == "" {
		return metric, nil
	}
	for tag := range strings.SplitSeq(rest, ";") {
		name, escaped, _ := strings.Cut(tag, "=")
		value, err := url.PathUnescape(escaped)
		if err != nil || value == "" || !IsLabelName(name) || escapeLabel(value) != escaped ||
			len(labels) > 0 && name <= labels[len(labels)-1].Name {
			return metric, nil
		}
		labels = append(labels, Pair{name, value})
	}
	return base, labels
}

// JoinLabels writes labels into a metric's name, in the order of their names, which
// must be distinct and valid. As in Prometheus, an empty value is no label.
func JoinLabels(base string, labels []Pair) string {
	var name strings.Builder
	name.WriteString(base)
	for _, label := range slices.SortedFunc(slices.Values(labels), func(x, y Pair) int { return strings.Compare(x.Name, y.Name) }) {
		if label.Value != "" {
			name.WriteString(";" + label.Name + "=" + escapeLabel(label.Value))
		}
	}
	return name.String()
}

// IsLabelName reports whether every Prometheus-compatible store accepts the name.
func IsLabelName(name string) bool {
	for i, c := range []byte(name) {
		if c != '_' && (c|0x20 < 'a' || c|0x20 > 'z') && (i == 0 || c < '0' || c > '9') {
			return false
		}
	}
	return name != ""
}

// escapeLabel hides the separator, and whatever stock gmond would garble or write into its XML unescaped.
func escapeLabel(value string) string {
	const hex = "0123456789ABCDEF"
	escaped := make([]byte, 0, len(value))
	for _, c := range []byte(value) {
		if c <= ' ' || c > '~' || strings.IndexByte(`;%"'&<>`, c) >= 0 {
			escaped = append(escaped, '%', hex[c>>4], hex[c&15])
		} else {
			escaped = append(escaped, c)
		}
	}
	return string(escaped)
}
