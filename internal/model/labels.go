package model

import (
	"net/url"
	"slices"
	"strings"
)

// JobLabel marks a series that came from an exporter, and so keeps the exporter's name for it.
const JobLabel = "job"

// InstanceLabel says which of a job's exporters a series is from. For one on the
// sending host it is only ":PORT", so that all hosts share their metrics' names.
const InstanceLabel = "instance"

// Instance returns an InstanceLabel's value as Prometheus would have it.
func Instance(value, host string) string {
	if strings.HasPrefix(value, ":") {
		return host + value
	}
	return value
}

// FromExporter reports whether a metric's name has a JobLabel.
func FromExporter(metric string) bool {
	_, labels := SplitLabels(metric)
	return slices.ContainsFunc(labels, func(label Pair) bool { return label.Name == JobLabel })
}

// BaseName returns a metric's name without its labels.
func BaseName(metric string) string {
	base, _ := SplitLabels(metric)
	return base
}

// SplitLabels reads the labels in a name such as "disk_read;device=sda". A name that
// JoinLabels would not have written is all name, so no two names mean one series.
func SplitLabels(metric string) (base string, labels []Pair) {
	head, rest, labelled := strings.Cut(metric, ";")
	if !labelled {
		return metric, nil
	}
	base, ok := unescapeLabel(head)
	if !ok {
		return metric, nil
	}
	for tag := range strings.SplitSeq(rest, ";") {
		name, escaped, _ := strings.Cut(tag, "=")
		value, ok := unescapeLabel(escaped)
		if !ok || !IsLabelName(name) || len(labels) > 0 && name <= labels[len(labels)-1].Name {
			return metric, nil
		}
		labels = append(labels, Pair{name, value})
	}
	return base, labels
}

// JoinLabels writes labels into a metric's name, in the order of their names, which
// must be distinct and valid. As in Prometheus, an empty value is no label.
func JoinLabels(base string, labels []Pair) string {
	if !slices.ContainsFunc(labels, func(label Pair) bool { return label.Value != "" }) {
		return base
	}
	var name strings.Builder
	name.WriteString(escapeLabel(base))
	for _, label := range slices.SortedFunc(slices.Values(labels), func(x, y Pair) int { return strings.Compare(x.Name, y.Name) }) {
		if label.Value != "" {
			name.WriteString(";" + label.Name + "=" + escapeLabel(label.Value))
		}
	}
	return name.String()
}

// DisplayName writes a metric's name as people read it: disk_read{device="sda"}.
// An exporter's instance and job tell the least, and come last.
func DisplayName(metric string) string {
	base, labels := SplitLabels(metric)
	if labels == nil {
		return metric
	}
	var own, origin []string
	for _, label := range labels {
		if text := label.Name + `="` + label.Value + `"`; label.Name == JobLabel || label.Name == InstanceLabel {
			origin = append(origin, text)
		} else {
			own = append(own, text)
		}
	}
	return base + "{" + strings.Join(append(own, origin...), ", ") + "}"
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

// unescapeLabel accepts only what escapeLabel writes, and nothing empty.
func unescapeLabel(escaped string) (value string, ok bool) {
	value, err := url.PathUnescape(escaped)
	return value, err == nil && value != "" && escapeLabel(value) == escaped
}

// needsEscape covers the separator, what stock gmond writes into its XML unescaped,
// and the colon, which every gmond replaces or cuts a name at.
func needsEscape(c rune) bool { return c <= ' ' || c > '~' || strings.ContainsRune(`;%"'&<>:`, c) }

func escapeLabel(value string) string {
	if !strings.ContainsFunc(value, needsEscape) {
		return value
	}
	const hex = "0123456789ABCDEF"
	escaped := make([]byte, 0, len(value))
	for _, c := range []byte(value) {
		if needsEscape(rune(c)) {
			escaped = append(escaped, '%', hex[c>>4], hex[c&15])
		} else {
			escaped = append(escaped, c)
		}
	}
	return string(escaped)
}
