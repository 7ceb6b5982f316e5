package remotewrite

import (
	"encoding/binary"
	"slices"
	"strings"

	"google.golang.org/protobuf/encoding/protowire"

	"github.com/ganglion/ganglion/internal/export"
	"github.com/ganglion/ganglion/internal/model"
)

// maxNamed bounds the metrics whose labels are kept encoded.
const maxNamed = 1 << 17

// labels are a series' own, encoded: those that sort before cluster, those
// between that and the place, and those after it.
type labels struct {
	head, middle, tail []byte
	// A local exporter's instance differs by host. It follows the tail, and the rest follow it.
	localInstance string
	rest          []byte
}

func encodeLabels(name export.Name, placeLabel string) *labels {
	all := append(slices.Clip(name.Labels), model.Pair{Name: "__name__", Value: name.Family})
	slices.SortFunc(all, func(x, y model.Pair) int { return strings.Compare(x.Name, y.Name) })
	l := new(labels)
	for _, label := range all {
		to := &l.tail
		switch {
		case label.Name == model.InstanceLabel && name.NeedsHost():
			l.localInstance = label.Value
			continue
		case l.localInstance != "":
			to = &l.rest
		case label.Name < export.ClusterLabel:
			to = &l.head
		case label.Name < placeLabel:
			to = &l.middle
		}
		*to = appendLabel(*to, label.Name, label.Value)
	}
	return l
}

// appendTail appends all that sorts after the place, for a local exporter's series.
func (l *labels) appendTail(out []byte, place string) []byte {
	return append(appendLabel(append(out, l.tail...), model.InstanceLabel, model.Instance(l.localInstance, place)), l.rest...)
}

// appendLabel leaves out an empty label, which the protocol forbids.
func appendLabel(out []byte, name, value string) []byte {
	if value == "" {
		return out
	}
	out = binary.AppendUvarint(append(out, firstMessage), uint64(2+protowire.SizeBytes(len(name))+protowire.SizeBytes(len(value))))
	out = protowire.AppendString(append(out, firstMessage), name)
	return protowire.AppendString(append(out, secondMessage), value)
}

// subject is what a row of the log is about.
type subject uint8

const (
	ofHost subject = iota
	ofSums
	ofCluster // how many hosts it has, for other gmetads
)

// metricLabels are the series that one stored metric is sent as: a host's value and
// its rate, or a sum and its count of hosts.
type metricLabels struct{ value, companion *labels }

// namer remembers the labels of the metrics that it has seen.
type namer map[namerKey]metricLabels

type namerKey struct {
	subject
	metric string
}

func (n namer) labelsOf(about subject, metric string) metricLabels {
	key := namerKey{about, metric}
	found, ok := n[key]
	if ok {
		return found
	}
	derived := func(family, placeLabel string) *labels {
		return encodeLabels(export.Name{Family: family, Labels: []model.Pair{{Name: export.MetricLabel, Value: metric}}}, placeLabel)
	}
	switch about {
	case ofHost:
		found = metricLabels{encodeLabels(export.NameOf(metric), export.HostNameLabel), derived(export.RateName, export.HostNameLabel)}
	case ofSums:
		found = metricLabels{derived(export.SumName, export.GridLabel), derived(export.NumName, export.GridLabel)}
	case ofCluster:
		found = metricLabels{value: encodeLabels(export.OwnName(metric), "")}
	}
	if len(n) >= maxNamed {
		clear(n)
	}
	n[key] = found
	return found
}
