package alert

import (
	"cmp"
	"crypto/rand"
	"fmt"
	"maps"
	"slices"
	"strings"
	"unicode"

	"github.com/ganglion/ganglion/internal/alert/rule"
	"github.com/ganglion/ganglion/internal/health"
	"github.com/ganglion/ganglion/internal/hostlist"
)

const (
	maxOpenSilences = 1000   // that have not ended
	maxSilences     = 10_000 // with those that have
	longestSilence  = 366 * day
	maxSilenceText  = 16 << 10
)

// Silence keeps alerts from being told for a time. One that names hosts and no
// labels is also a maintenance window of those hosts, and stays readable as one.
type Silence struct {
	ID      string            `json:"id"`
	Cluster string            `json:"cluster,omitempty"` // "" is any
	Hosts   string            `json:"hosts,omitempty"`   // a host list; "" is any
	Labels  map[string]string `json:"labels,omitempty"`  // an alert must have them all
	Start   int64             `json:"start"`
	End     int64             `json:"end"` // the first second that it does not cover
	Why     string            `json:"why"`
	By      string            `json:"by,omitempty"`
	Created int64             `json:"created"`
}

// Subject says what the silence is of: "n[01-16] in prod".
func (s Silence) Subject() string {
	var words []string
	for _, name := range slices.Sorted(maps.Keys(s.Labels)) {
		words = append(words, name+"="+s.Labels[name])
	}
	if s.Hosts != "" && words != nil {
		words = append(words, "on")
	}
	if s.Hosts != "" {
		words = append(words, s.Hosts)
	}
	if words == nil {
		return "all of " + s.Cluster
	}
	if s.Cluster != "" {
		words = append(words, "in", s.Cluster)
	}
	return strings.Join(words, " ")
}

// silence is a Silence that is ready to match.
type silence struct {
	Silence
	hosts hostlist.List
}

func parseSilence(s Silence) (*silence, error) {
	parsed := &silence{Silence: s}
	return parsed, parsed.hosts.UnmarshalText([]byte(s.Hosts))
}

func (s *silence) covers(cluster, host string) bool {
	return (s.Cluster == "" || s.Cluster == cluster) && (s.Hosts == "" || host != "" && s.hosts.Matches(host))
}

func (s *silence) hasLabels(labels map[string]string) bool {
	for name, value := range s.Labels {
		if labels[name] != value {
			return false
		}
	}
	return true
}

// silences are all that are remembered, oldest first. The lists are replaced, never changed.
type silences struct {
	file    file
	all     []*silence
	current []*silence
	// current is right from one time until another.
	from, until int64
}

type savedSilences struct {
	Version  int       `json:"version"`
	Silences []Silence `json:"silences"`
}

func (all *silences) load(path string) {
	var saved savedSilences
	all.file.read(path, &saved)
	for _, s := range saved.Silences {
		parsed, err := parseSilence(s)
		if all.file.refuse(err); err == nil {
			all.all = append(all.all, parsed)
		}
	}
}

// advance reports whether other silences may be in force than before.
func (all *silences) advance(now int64) bool {
	// Rules are concluded under the second at which they began, which must not undo a silence made since.
	if now = max(now, min(all.from, now+5*minute)); now >= all.from && now < all.until {
		return false
	}
	all.current, all.from, all.until = nil, now, now+day
	for _, s := range all.all {
		switch {
		case now < s.Start:
			all.until = min(all.until, s.Start)
		case now < s.End:
			all.current, all.until = append(all.current, s), min(all.until, s.End)
		}
	}
	return true
}

// Silence adds one, of which it reads all but ID and Created. Its hosts are looked for in the clusters
// that sees accepts. If they are all in one, the silence is for that cluster alone. sees is asked
// about "" if the silence would reach into every cluster.
func (e *Engine) Silence(s Silence, sees func(cluster string) bool, now int64) (Silence, error) {
	s.ID, s.Created, s.Start = strings.ToLower(rand.Text()[:8]), now, max(s.Start, now)
	s.Hosts, s.Why = oneLine(s.Hosts), oneLine(s.Why)
	s.Cluster = cmp.Or(s.Cluster, s.Labels[ClusterLabel])
	parsed, err := parseSilence(s)
	if err != nil {
		return s, rule.Invalid{Field: "hosts", Reason: err.Error()}
	}
	if err := s.check(); err != nil {
		return s, err
	}
	err = e.editSilences(now, func(all []*silence) ([]*silence, error) {
		open := 0
		for _, other := range all {
			if other.End > now {
				open++
			}
		}
		if open >= maxOpenSilences {
			return nil, rule.Invalid{Field: "end", Reason: fmt.Sprintf("%d silences have yet to end; end some first", open)}
		}
		return append(all, parsed), e.place(parsed, sees)
	})
	return parsed.Silence, err
}

func oneLine(text string) string {
	return strings.Join(strings.FieldsFunc(text, func(r rune) bool { return unicode.IsSpace(r) || unicode.IsControl(r) }), " ")
}

func (s Silence) check() error {
	size := len(s.Cluster) + len(s.Hosts) + len(s.Why)
	for name, value := range s.Labels {
		if size += len(name) + len(value); name == "" || value == "" || strings.ContainsFunc(name+value, unicode.IsControl) {
			return rule.Invalid{Field: "labels", Reason: "each label needs a name and a value, on one line"}
		}
	}
	switch {
	case s.Cluster == "" && s.Hosts == "" && len(s.Labels) == 0:
		return rule.Invalid{Field: "hosts", Reason: "name hosts, a cluster or labels"}
	case s.Why == "":
		return rule.Invalid{Field: "why", Reason: "say why, for whoever finds the silence later"}
	case s.End <= s.Start:
		return rule.Invalid{Field: "end", Reason: "the end must be after the start, and in the future"}
	case s.End > s.Created+longestSilence:
		return rule.Invalid{Field: "end", Reason: "the end must be within a year; to be rid of an alert for good, use alert_rules_off"}
	case size > maxSilenceText:
		return rule.Invalid{Field: "hosts", Reason: fmt.Sprintf("the hosts, labels and reason may have %d KiB in all", maxSilenceText>>10)}
	}
	return nil
}

// place finds a silence's cluster. It refuses one that covers nothing, as a mistyped name would be found out only by the pager.
func (e *Engine) place(s *silence, sees func(cluster string) bool) error {
	if e.sight == nil {
		return rule.Invalid{Field: "hosts", Reason: "gmetad has only just started, and knows no host yet; try again in a moment"}
	}
	if s.Cluster != "" && (e.sight.nodes(s.Cluster) == nil || !sees(s.Cluster)) {
		return rule.Invalid{Field: "cluster", Reason: fmt.Sprintf("there is no cluster %q", s.Cluster)}
	}
	if name, given := s.Labels[NameLabel]; given && !e.knows(name) {
		return rule.Invalid{Field: "labels", Reason: fmt.Sprintf("no alert is named %.200q; the Alerts page lists the rules", name)}
	}
	var clusters []string
	for _, nodes := range e.sight.report.Nodes {
		if s.Hosts != "" && sees(nodes.Cluster) && slices.ContainsFunc(nodes.Hosts, func(h health.Host) bool { return s.covers(nodes.Cluster, h.Name) }) {
			clusters = append(clusters, nodes.Cluster)
		}
	}
	switch {
	case s.Hosts != "" && len(clusters) == 0:
		return rule.Invalid{Field: "hosts", Reason: fmt.Sprintf("no host is in the list %.200q", s.Hosts)}
	case len(clusters) == 1:
		s.Cluster = clusters[0]
	case s.Cluster == "" && !sees(""):
		return rule.Invalid{Field: "cluster", Reason: "name one, as some clusters are private"}
	}
	return nil
}

// knows reports whether an alert of a name can fire, or still does.
func (e *Engine) knows(name string) bool {
	return e.rules.Has(name) || e.ledger.byOwner[rule.SavedKey(name)] != nil ||
		slices.ContainsFunc(e.thresholds.saved.Thresholds, func(t rule.Threshold) bool { return t.Name == name })
}

// EndSilence ends a silence that may accepts. One that has not begun is removed.
func (e *Engine) EndSilence(id string, may func(Silence) bool, now int64) error {
	return e.editSilences(now, func(all []*silence) ([]*silence, error) {
		at := slices.IndexFunc(all, func(s *silence) bool { return s.ID == id && s.End > now && may(s.Silence) })
		if at < 0 {
			return nil, ErrNotFound
		}
		if all[at].Start >= now {
			return slices.Delete(all, at, at+1), nil
		}
		all[at] = new(*all[at])
		all[at].End = now
		return all, nil
	})
}

// editSilences puts an edit in force even if the disk refuses it, since a full disk is when silences are wanted.
func (e *Engine) editSilences(now int64, edit func([]*silence) ([]*silence, error)) error {
	e.editing.Lock()
	defer e.editing.Unlock()
	e.mu.Lock()
	all, err := edit(slices.Clone(e.silences.all))
	if err == nil {
		excess := len(all) - maxSilences
		e.silences.all = slices.DeleteFunc(all, func(s *silence) bool {
			expired := s.End <= now && (excess > 0 || now-s.End > e.options.Retention)
			if expired {
				excess--
			}
			return expired
		})
		e.silences.until = 0
		e.settle(now)
	}
	e.mu.Unlock()
	if err == nil {
		e.writeSilences()
		e.Publish()
	}
	return err
}

// writeSilences needs the editing lock.
func (e *Engine) writeSilences() {
	err := e.silences.file.write(savedSilences{fileVersion, e.Silences()})
	e.mu.Lock()
	defer e.mu.Unlock()
	e.silences.file.unwritten = err
}

func (e *Engine) retrySilences() {
	if e.editing.TryLock() {
		defer e.editing.Unlock()
		if e.silences.file.unwritten != nil {
			e.writeSilences()
		}
	}
}

// Silences returns all that are remembered, oldest first.
func (e *Engine) Silences() []Silence {
	e.mu.Lock()
	defer e.mu.Unlock()
	all := make([]Silence, len(e.silences.all))
	for i, s := range e.silences.all {
		all[i] = s.Silence
	}
	return all
}

// SilencesUnwritten returns why the latest change of the silences is not on disk, or nil.
func (e *Engine) SilencesUnwritten() error {
	e.mu.Lock()
	defer e.mu.Unlock()
	return e.silences.file.unwritten
}
