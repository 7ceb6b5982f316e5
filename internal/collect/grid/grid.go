// Package grid holds the gmond modules that read a grid system on this node and
// state what they find as facts (see package facts). They do not judge.
//
// Every poll states whether the member is up, down or cannot be read, since old
// values linger in gmonds. Modules ask only what the member can answer without a
// quorum. Neither facts nor errors ever quote a credential or a reply's body.
package grid

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"time"

	"github.com/ganglion/ganglion/internal/collect"
	"github.com/ganglion/ganglion/internal/model"
	"github.com/ganglion/ganglion/internal/model/facts"
)

// mainGroup names the consensus group of a system that has only one.
const mainGroup = "main"

// reader reads one member of a system.
type reader interface {
	// read fills in the sheet. After an error, the sheet is ignored.
	read(ctx context.Context, sheet *sheet) error
}

// system describes a module.
type system struct {
	name   string
	url    string   // the default
	params []string // beyond the common ones
	// voter is set if a member that has never answered is presumed to be in mainGroup.
	voter bool
	open  func(*endpoint, params) (reader, error)
}

func systems() []system {
	basic := []string{"username", "password", "password_file"}
	token := []string{"token", "token_file"}
	both := slices.Concat(basic, token)
	return []system{
		{"etcd", "http://127.0.0.1:2379", basic, true, openEtcd},
		{"zookeeper", "tcp://127.0.0.1:2181", nil, true, openZooKeeper},
		{"consul", "http://127.0.0.1:8500", token, true, openConsul},
		{"hazelcast", "http://127.0.0.1:5701", append([]string{"cluster_name", "metrics_period"}, basic...), false, openHazelcast},
		{"elasticsearch", "http://127.0.0.1:9200", both, false, openElasticsearch},
		{"hbase", "http://127.0.0.1:16010", both, false, openHBase},
		{"hdfs", "http://127.0.0.1:9870", both, false, openHDFS},
		{"yarn", "http://127.0.0.1:8088", both, false, openYARN},
		{"scaleout", "http://127.0.0.1:4000", both, false, openScaleOut},
	}
}

// Poller is a grid module.
type Poller struct {
	options
	endpoint *endpoint
	reader   reader
	metrics  map[facts.Name]*collect.Metric
	groups   []string // those that the member held when it last answered
}

// New makes the module that a block names, or returns nil if it names none of
// ours. It opens nothing.
func New(block collect.Settings) (*Poller, error) {
	all := systems()
	at := slices.IndexFunc(all, func(s system) bool { return s.name+"_module" == block.Name })
	if at < 0 {
		return nil, nil
	}
	sys, poller := all[at], &Poller{metrics: map[facts.Name]*collect.Metric{}}
	given, err := readParams(block, sys)
	if err != nil {
		return nil, err
	}
	if poller.options, err = given.options(sys); err != nil {
		return nil, err
	}
	if poller.endpoint, err = newEndpoint(given, sys.url); err != nil {
		return nil, err
	}
	if poller.reader, err = sys.open(poller.endpoint, given); err != nil {
		return nil, err
	}
	if sys.voter {
		poller.groups = []string{mainGroup}
	}
	return poller, nil
}

// Clashes reports whether two modules would send the same metrics.
func (p *Poller) Clashes(other *Poller) bool {
	return p.instance == other.instance && p.member == other.member
}

func (p *Poller) Interval() time.Duration { return p.interval }

func (p *Poller) Timeout() time.Duration { return p.timeout }

func (p *Poller) Close() error {
	p.endpoint.close()
	return nil
}

// Poll returns samples even with an error, to say that the member is down or cannot be read.
func (p *Poller) Poll(ctx context.Context) ([]collect.Sample, error) {
	ctx, cancel := context.WithTimeout(ctx, p.timeout)
	defer cancel()
	found := &sheet{}
	err := p.reader.read(ctx, found)
	state, cause, absentRole := facts.Up, facts.None, facts.None
	if err != nil {
		p.endpoint.close()
		found = &sheet{lapse: err}
		state, cause = diagnose(err)
	} else if found.lapse != nil {
		_, cause = diagnose(found.lapse)
	}
	if err != nil || found.groupsUnknown {
		absentRole = facts.Unknown
	}
	for _, group := range p.groups {
		if !found.mentions(group) {
			found.group(group).word(facts.Role, absentRole)
		}
	}
	p.groups = found.heldGroups()
	if p.system != "" {
		found.word(facts.System, p.system)
	}
	if p.expected > 0 {
		found.count(facts.ExpectedMembers, p.expected)
	}
	found.word(facts.Error, cause)
	found.word(facts.State, state)
	if found.lapse != nil {
		return p.samples(found), fmt.Errorf("reading %s: %w", p.endpoint.base.Host, found.lapse)
	}
	return p.samples(found), nil
}

// samples puts each group's role after its figures, and the state last, so that
// a gmond that is read halfway through the packets never shows a claim too early.
func (p *Poller) samples(found *sheet) []collect.Sample {
	names := slices.SortedFunc(maps.Keys(found.values), sendingOrder)
	samples := make([]collect.Sample, 0, len(names))
	for _, name := range names {
		if p.metrics[name] == nil {
			p.metrics[name] = p.describe(name)
		}
		sample := collect.Sample{Metric: p.metrics[name], Text: found.values[name]}
		if !name.Fact.Info().Text {
			sample.Number, _ = strconv.ParseFloat(sample.Text, 64)
		}
		samples = append(samples, sample)
	}
	// Groups come and go, and their metrics must not pile up.
	maps.DeleteFunc(p.metrics, func(name facts.Name, _ *collect.Metric) bool {
		return name.Group != "" && !found.mentions(name.Group)
	})
	return samples
}

func (p *Poller) describe(name facts.Name) *collect.Metric {
	name.Instance, name.Member = p.instance, p.member
	info := name.Fact.Info()
	metric := &collect.Metric{
		Name: name.String(), Type: "double", Format: "%.0f", Slope: model.SlopeBoth,
		// A fact is stale after twice this, which covers a wait and then a poll that times out.
		TMax:  uint32(max(p.interval, p.timeout) / time.Second),
		Title: info.Title, Extra: []model.Pair{{Name: "GROUP", Value: p.instance}},
	}
	if name.Group != "" {
		metric.Title += " (" + name.Group + ")"
	}
	if info.Text {
		metric.Type, metric.Format, metric.Slope = "string", "%s", model.SlopeZero
	}
	return metric
}
