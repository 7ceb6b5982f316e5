package rule

import (
	"bytes"
	_ "embed"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	prom "github.com/prometheus/common/model"
	"github.com/prometheus/prometheus/model/rulefmt"

	"github.com/ganglion/ganglion/internal/query"
)

// BuiltInText is the built-in set, as a rule file.
//
//go:embed builtin.yml
var BuiltInText string

// The alerts that gmetad raises without a query.
const (
	Nodes      = "GanglionNodes"
	Partitions = "GanglionPartitions"
	Raft       = "GanglionRaft"
	DataLoss   = "GanglionDataLoss"
	HostDown   = "GanglionHostDown"
	HostStale  = "GanglionHostStale"
	Trouble    = "GanglionTrouble"
)

// Native lists the alerts that gmetad raises without a query.
func Native() []string {
	return []string{Nodes, Partitions, Raft, DataLoss, HostDown, HostStale, Trouble}
}

// Set is the rules of one configuration. It is immutable.
type Set struct {
	Groups []*Group // to be evaluated
	Off    []*Group // what has been turned off, in copies of its groups

	off, replaced []string // names
}

// Load reads the files that the patterns match. An alert in one of them replaces
// the built-in alert of its name, and the alerts named in off are left out.
func Load(patterns, off []string) (*Set, error) {
	paths, err := match(patterns)
	if err != nil {
		return nil, err
	}
	var own []*Group
	for _, path := range paths {
		text, err := os.ReadFile(path)
		if err != nil {
			return nil, fmt.Errorf("alert_rules: %w", err)
		}
		groups, err := parse(text, File, path)
		if err != nil {
			return nil, err
		}
		own = append(own, groups...)
	}
	builtIn, err := parse([]byte(BuiltInText), BuiltIn, "")
	if err != nil {
		return nil, err
	}
	s := &Set{off: off, replaced: alertNames(own)}
	known := slices.Concat(Native(), alertNames(builtIn), s.replaced)
	for _, name := range off {
		if at := slices.IndexFunc(known, func(k string) bool { return strings.EqualFold(k, name) }); at < 0 {
			return nil, fmt.Errorf("alert_rules_off: no alert is named %q; gmetad --built-in-rules lists the built-in ones", name)
		}
	}
	for _, g := range builtIn {
		g.Rules = slices.DeleteFunc(g.Rules, func(r *Rule) bool { return s.Replaces(r.Name) })
	}
	s.add(slices.Concat(builtIn, own))
	return s, nil
}

// IsOff reports whether the alerts of a name are turned off.
func (s *Set) IsOff(name string) bool {
	return slices.ContainsFunc(s.off, func(off string) bool { return strings.EqualFold(off, name) })
}

// Replaces reports whether a file has an alert of this name.
func (s *Set) Replaces(name string) bool { return slices.Contains(s.replaced, name) }

// Has reports whether any alert has this name, be it on or off.
func (s *Set) Has(name string) bool {
	return slices.Contains(slices.Concat(Native(), alertNames(s.Groups), alertNames(s.Off)), name)
}

func (s *Set) add(groups []*Group) {
	var recorded []string
	recorders := map[string][]*Rule{}
	for _, g := range groups {
		on, off := *g, *g
		on.Rules, off.Rules = nil, nil
		for _, r := range g.Rules {
			if r.Record {
				recorded, recorders[r.Name] = append(recorded, r.Name), append(recorders[r.Name], r)
			}
			if !r.Record && s.IsOff(r.Name) {
				off.Rules = append(off.Rules, r)
			} else {
				on.Rules = append(on.Rules, r)
			}
		}
		if on.Rules != nil {
			s.Groups = append(s.Groups, &on)
		}
		if off.Rules != nil {
			s.Off = append(s.Off, &off)
		}
	}
	alike := map[string]int{}
	for _, g := range s.Groups {
		for _, r := range g.Rules {
			if alike[r.Key]++; alike[r.Key] > 1 {
				r.Key += strconv.Itoa(alike[r.Key])
			}
			r.traceParts(recorders)
			if r.screen != nil && slices.ContainsFunc(recorded, r.screen.reads) {
				r.screen = nil // no snapshot holds recorded series
			}
		}
	}
}

// Kin returns the part of a key that rules with the same name and labels share.
func Kin(key string) string {
	if kin := strings.TrimRight(key, "0123456789"); strings.HasSuffix(kin, "}") {
		return kin
	}
	return key
}

func alertNames(groups []*Group) (names []string) {
	for _, g := range groups {
		for _, r := range g.Rules {
			if !r.Record {
				names = append(names, r.Name)
			}
		}
	}
	return names
}

// match lists each file once. A folder may be empty, but a mistyped or unreadable
// one must not pass for that, or its alerts would quietly cease.
func match(patterns []string) (paths []string, err error) {
	const wildcards = "*?["
	for _, pattern := range patterns {
		found, err := filepath.Glob(pattern)
		if err == nil && len(found) == 0 {
			if dir := filepath.Dir(pattern); !strings.ContainsAny(pattern, wildcards) {
				_, err = os.Stat(pattern)
			} else if !strings.ContainsAny(dir, wildcards) {
				_, err = os.ReadDir(dir)
			}
		}
		if err != nil {
			return nil, fmt.Errorf("alert_rules %q: %w", pattern, err)
		}
		for _, path := range found {
			// As in the shell, a wildcard leaves out hidden files, such as an editor's.
			hidden := strings.HasPrefix(filepath.Base(path), ".") && !strings.HasPrefix(filepath.Base(pattern), ".")
			if path = filepath.Clean(path); !hidden && !slices.Contains(paths, path) {
				paths = append(paths, path)
			}
		}
	}
	return paths, nil
}

func parse(text []byte, origin Origin, path string) (groups []*Group, err error) {
	var warnings bytes.Buffer
	written, faults := rulefmt.Parse(text, false, prom.UTF8Validation, query.Parser(), slog.New(slog.NewTextHandler(&warnings, nil)))
	if len(faults) == 0 && warnings.Len() > 0 {
		faults = append(faults, errors.New("it holds several YAML documents; put all groups under one \"groups:\", or each document in a file of its own"))
	}
	for i := 0; len(faults) == 0 && i < len(written.Groups); i++ {
		g, err := newGroup(written.Groups[i], origin, path)
		if groups = append(groups, g); err != nil {
			faults = append(faults, err)
		}
	}
	for _, fault := range faults {
		err = errors.Join(err, fmt.Errorf("%s: %w", path, fault))
	}
	return groups, err
}
