package param

import (
	"regexp"
	"slices"

	"github.com/ganglion/ganglion/internal/hostlist"
	"github.com/ganglion/ganglion/internal/model"
	"github.com/ganglion/ganglion/internal/pattern"
)

// These tell host lists from patterns, as lib/hosts.js does for the pages.
var (
	patternOnly = regexp.MustCompile(`[\\^$*+?(){}|]`)
	// listOnly finds a comma, or a range with a number of several digits. Neither makes sense in a pattern.
	listOnly = regexp.MustCompile(`,|\[\d{2,}-\d+\]|\[\d+-\d{2,}\]`)
	// digitRange could be either, unless it is the usual way to write any digit.
	digitRange = regexp.MustCompile(`\[([1-9]-\d|0-[0-8])\]`)
)

// Hosts chooses hosts by host lists and patterns. The zero Hosts chooses all.
type Hosts struct{ choices []hostChoice }

// A hostChoice has both a list and a pattern while its text could be either.
type hostChoice struct {
	list    hostlist.List
	pattern *regexp.Regexp
}

// CompileHosts reads each text as a host list or as a pattern. One that could be
// either, such as n[1-4], counts as a pattern until Among is called.
func CompileHosts(texts ...string) (Hosts, error) {
	var hosts Hosts
	var patternTexts []string
	var lists []hostlist.List
	listBytes := 0
	for _, text := range texts {
		var list hostlist.List
		if !patternOnly.MatchString(text) && (listOnly.MatchString(text) || digitRange.MatchString(text)) {
			list, _ = hostlist.Parse(text)
		}
		if listBytes += len(text); !list.IsZero() && listOnly.MatchString(text) && listBytes <= pattern.MaxSize {
			hosts.choices = append(hosts.choices, hostChoice{list: list})
		} else {
			patternTexts, lists = append(patternTexts, text), append(lists, list)
		}
	}
	patterns, err := Compile(patternTexts...)
	if err == nil && listBytes > pattern.MaxSize {
		err = errTooLong
	}
	if err != nil {
		return Hosts{}, err
	}
	for i, pattern := range patterns {
		hosts.choices = append(hosts.choices, hostChoice{lists[i], pattern})
	}
	return hosts, nil
}

// Among settles what could be either: it is a host list if that names a host of the grid.
func (h Hosts) Among(grid *model.Grid) Hosts {
	settled := slices.Clone(h.choices)
	for i, choice := range settled {
		switch {
		case choice.pattern == nil || choice.list.IsZero():
		case namesAny(choice.list, grid):
			settled[i].pattern = nil
		default:
			settled[i].list = hostlist.List{}
		}
	}
	return Hosts{settled}
}

func namesAny(list hostlist.List, grid *model.Grid) bool {
	for _, cluster := range grid.KnownClusters() {
		for host := range grid.KnownHosts(cluster) {
			if list.Matches(host.Name) {
				return true
			}
		}
	}
	return false
}

// All reports whether nothing narrows the choice.
func (h Hosts) All() bool { return len(h.choices) == 0 }

// Match reports whether a host is chosen.
func (h Hosts) Match(name string) bool {
	return h.All() || slices.ContainsFunc(h.choices, func(choice hostChoice) bool {
		if choice.pattern != nil {
			return choice.pattern.MatchString(name)
		}
		return choice.list.Matches(name)
	})
}

// ReadAs says how the texts were understood: "list", "pattern", "both", or "" if there were none.
func (h Hosts) ReadAs() (how string) {
	for _, choice := range h.choices {
		this := "list"
		if choice.pattern != nil {
			this = "pattern"
		}
		if how != "" && how != this {
			return "both"
		}
		how = this
	}
	return how
}

// Hosts returns all of a parameter's values as a choice of hosts.
func (r *Reader) Hosts(name string) Hosts {
	hosts, err := CompileHosts(r.List(name)...)
	if err != nil {
		r.Fail(name, "%v", err)
	}
	return hosts
}
