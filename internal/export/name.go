package export

import (
	"slices"
	"strings"

	"github.com/ganglion/ganglion/internal/model"
)

// The labels that gmetad gives a series.
const (
	NameLabel     = "__name__"
	ClusterLabel  = "cluster"
	HostNameLabel = "host"
	GridLabel     = "grid"
	// AuthorityLabel is the address of the frontend that has a cluster's hosts.
	AuthorityLabel = "authority"
	// MetricLabel holds a metric's own name where its Prometheus name does not.
	// Names are thereby distinct and reversible, whatever other metrics exist.
	MetricLabel = "metric"
)

// Prefix starts the Prometheus name of every host metric that is not an exporter's, and of nothing else.
const Prefix = "ganglia_"

// The series that gmetad derives from a metric. Their MetricLabel holds its whole name.
const (
	RateName = "ganglion_rate"        // a host's counter, per second between its last two readings
	SumName  = "ganglion_summary_sum" // a cluster's total, or for a counter the total of the rates
	NumName  = "ganglion_summary_num" // the hosts in that total
)

// The series that describe a cluster to other gmetads.
const (
	UpName   = "ganglion_summary_up"
	DownName = "ganglion_summary_down"
	StepName = "ganglion_summary_step_seconds"
)

// Those series are a row of the log under one of these groups, just before the cluster's sums.
const (
	SummaryGroup = "summary"
	// NamesakeGroup is for a child grid that has our grid's name.
	NamesakeGroup = "namesake"
)

// exported is put before a sender's label that clashes with one of ours, as Prometheus does.
const exported = "exported_"

// Name is what Prometheus calls a stored metric, short of the labels that say where it is from.
type Name struct {
	Family string
	Labels []model.Pair // sorted by name
}

// NameOf names a host's metric. The series also has the labels cluster and host; see also On.
// No two metrics get the same Name, and MetricOf is the way back.
func NameOf(metric string) Name {
	base, labels := model.SplitLabels(metric)
	name := Name{base, labels}
	if !keepsName(base, labels) {
		name.Family = Prefix + strings.Map(toNameRune, base)
	}
	prefixed := strings.HasPrefix(name.Family, Prefix)
	for i, label := range labels {
		if clashes(label.Name, prefixed) {
			labels[i].Name = exported + label.Name
		}
	}
	if prefixed && name.Family[len(Prefix):] != base {
		name.Labels = append(name.Labels, model.Pair{Name: MetricLabel, Value: base})
	}
	slices.SortFunc(name.Labels, func(x, y model.Pair) int { return strings.Compare(x.Name, y.Name) })
	return name
}

// CouldBeIn is a quick test that every metric of a family passes, and few others.
func CouldBeIn(metric, family string) bool {
	family = strings.TrimPrefix(family, Prefix)
	for i := range len(metric) {
		if i == len(family) || metric[i] != family[i] {
			return toNameRune(rune(metric[i])) != rune(metric[i])
		}
	}
	return len(metric) == len(family)
}

// IsShared reports whether other metrics may have this name too, with a MetricLabel added, as a.b has that of a_b.
func (n Name) IsShared() bool {
	base, prefixed := strings.CutPrefix(n.Family, Prefix)
	return prefixed && strings.Contains(base, "_") && valueOf(n.Labels, MetricLabel) == ""
}

// NeedsHost reports whether the name is a local exporter's, whose instance lacks the host until On adds it.
func (n Name) NeedsHost() bool { return n.localInstance() >= 0 }

// On returns the name as a host has it.
func (n Name) On(host string) Name {
	if i := n.localInstance(); i >= 0 {
		n.Labels = slices.Clone(n.Labels)
		n.Labels[i].Value = model.Instance(n.Labels[i].Value, host)
	}
	return n
}

func (n Name) localInstance() int {
	if valueOf(n.Labels, model.JobLabel) == "" {
		return -1
	}
	return slices.IndexFunc(n.Labels, func(label model.Pair) bool {
		return label.Name == model.InstanceLabel && strings.HasPrefix(label.Value, ":")
	})
}

func valueOf(labels []model.Pair, name string) string {
	for _, label := range labels {
		if label.Name == name {
			return label.Value
		}
	}
	return ""
}

// OwnName names a series that gmetad makes itself, which is stored under its
// Prometheus name and labels. One that is stored under a cluster also has that label.
func OwnName(metric string) Name {
	base, labels := model.SplitLabels(metric)
	return Name{base, labels}
}

// MetricOf returns the host's metric that a series stands for. The series may have all its labels.
func MetricOf(name Name) string {
	base, prefixed := strings.CutPrefix(name.Family, Prefix)
	labels := make([]model.Pair, 0, len(name.Labels))
	for _, label := range name.Labels {
		original, renamed := strings.CutPrefix(label.Name, exported)
		if label.Name == model.InstanceLabel && valueOf(name.Labels, model.JobLabel) != "" {
			if port, local := strings.CutPrefix(label.Value, valueOf(name.Labels, HostNameLabel)+":"); local {
				label.Value = ":" + port
			}
		}
		switch {
		case prefixed && label.Name == MetricLabel:
			base = label.Value
		case !clashes(label.Name, prefixed):
			labels = append(labels, label)
		case renamed:
			labels = append(labels, model.Pair{Name: original, Value: label.Value})
		}
	}
	return model.JoinLabels(base, labels)
}

// keepsName reports whether a metric is an exporter's, with a name that every store takes and that cannot pass for ours.
func keepsName(base string, labels []model.Pair) bool {
	return valueOf(labels, model.JobLabel) != "" && model.IsLabelName(strings.ReplaceAll(base, ":", "_")) &&
		!strings.HasPrefix(base, Prefix) && !strings.HasPrefix(base, "ganglion_") && !strings.HasPrefix(base, "gmetad_")
}

// clashes also holds for a label that looks renamed already, or host and exported_host would become one.
func clashes(label string, prefixed bool) bool {
	for strings.HasPrefix(label, exported) {
		label = label[len(exported):]
	}
	return label == ClusterLabel || label == HostNameLabel || prefixed && label == MetricLabel || strings.HasPrefix(label, "__")
}

func toNameRune(r rune) rune {
	if (r < '0' || r > '9') && (r < 'A' || r > 'Z') && (r < 'a' || r > 'z') {
		return '_'
	}
	return r
}
