//go:build linux

package main

import (
	"fmt"
	"io"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"
	"sync"
	"text/tabwriter"
)

// The programs that figures belong to.
const (
	ours           = "ours"
	stock          = "stock"
	prometheusName = "Prometheus"
	victoriaName   = "VictoriaMetrics"
)

// unit writes a figure. For all of them, less is better.
type unit func(float64) string

func count(value float64) string {
	if value == 0 || value >= 100 {
		return strconv.FormatFloat(value, 'f', 0, 64)
	}
	return strconv.FormatFloat(value, 'f', 2-int(math.Floor(math.Log10(value))), 64)
}

func percent(share float64) string   { return count(100*share) + "%" }
func seconds(value float64) string   { return scaled(value*1e6, "µs", "ms", "s") }
func byteCount(value float64) string { return scaled(value, "B", "kB", "MB", "GB") }

func scaled(value float64, names ...string) string {
	for len(names) > 1 && value >= 1000 {
		value, names = value/1000, names[1:]
	}
	return count(value) + " " + names[0]
}

type report []*section

// section is a scenario's figures. It is safe for concurrent use.
type section struct {
	name, title string
	mu          sync.Mutex
	rows        []*figure
}

// figure is one row of a table, with a value for each program that has it.
type figure struct {
	name    string
	unit    unit
	values  map[string]float64
	targets []func() (text string, met bool)
}

func newReport(chosen []scenario) (r report) {
	for _, s := range chosen {
		if r.section(s.name) == nil {
			r = append(r, &section{name: s.name, title: s.title})
		}
	}
	return r
}

func (r report) section(name string) *section {
	if i := slices.IndexFunc(r, func(s *section) bool { return s.name == name }); i >= 0 {
		return r[i]
	}
	return nil
}

func (s *section) row(name string) *figure {
	s.mu.Lock()
	defer s.mu.Unlock()
	if i := slices.IndexFunc(s.rows, func(r *figure) bool { return r.name == name }); i >= 0 {
		return s.rows[i]
	}
	s.rows = append(s.rows, &figure{name: name, unit: count, values: map[string]float64{}})
	return s.rows[len(s.rows)-1]
}

func (s *section) note(name, program string, unit unit, value float64) {
	r := s.row(name)
	s.mu.Lock()
	defer s.mu.Unlock()
	r.unit, r.values[program] = unit, value
}

// variant returns the row of a figure that ours also has in another configuration,
// with the same peers beside it. It must be called once they have been measured.
func (s *section) variant(name, configuration string) *figure {
	usual, variant := s.row(name), s.row(name+configuration)
	s.mu.Lock()
	defer s.mu.Unlock()
	variant.unit = usual.unit
	for program, value := range usual.values {
		if program != ours {
			variant.values[program] = value
		}
	}
	s.rows = slices.DeleteFunc(s.rows, func(r *figure) bool { return r == variant })
	s.rows = slices.Insert(s.rows, slices.Index(s.rows, usual)+1, variant)
	return variant
}

// want sets the target of being so many times better than each of the peers. One that was not measured is a miss.
func (r *figure) want(factor float64, peers ...string) *figure {
	r.targets = append(r.targets, func() (string, bool) {
		missed := slices.ContainsFunc(peers, func(peer string) bool {
			theirs, measured := r.values[peer]
			return !measured || factor*r.values[ours] > theirs
		})
		return fmt.Sprintf("%g× %s", factor, strings.Join(peers, " and ")), !missed
	})
	return r
}

func (r *figure) wantAtMost(limit float64) {
	r.targets = append(r.targets, func() (string, bool) { return "at most " + r.unit(limit), r.values[ours] <= limit })
}

// print writes Markdown tables. A peer's figure is followed by its ratio to ours.
func (r report) print(to io.Writer) {
	var missed []string
	targets := 0
	for _, s := range r {
		peers := map[string]bool{}
		for _, row := range s.rows {
			for program := range row.values {
				peers[program] = true
			}
		}
		delete(peers, ours)
		columns := slices.Sorted(maps.Keys(peers))
		fmt.Fprintf(to, "\n## %s: %s\n\n", s.name, s.title)
		table := tabwriter.NewWriter(to, 0, 0, 1, ' ', 0)
		line := func(cells []string) { fmt.Fprintf(table, "| %s\t|\n", strings.Join(cells, "\t| ")) }
		line(slices.Concat([]string{"", ours}, columns, []string{"target"}))
		line(slices.Repeat([]string{"---"}, len(columns)+3))
		for _, row := range s.rows {
			line(row.cells(columns))
			for _, verdict := range row.verdicts() {
				if targets++; strings.HasSuffix(verdict, "MISSED") {
					missed = append(missed, fmt.Sprintf("- %s: %s: %s\n", s.name, row.name, verdict))
				}
			}
		}
		_ = table.Flush()
	}
	fmt.Fprintf(to, "\n## %d of %d targets met\n\n%s", targets-len(missed), targets, strings.Join(missed, ""))
}

func (r *figure) cells(peers []string) []string {
	cells := []string{r.name, ""}
	own, measured := r.values[ours]
	if measured {
		cells[1] = r.unit(own)
	}
	for _, peer := range peers {
		switch theirs, has := r.values[peer]; {
		case !has:
			cells = append(cells, "")
		case own > 0:
			cells = append(cells, fmt.Sprintf("%s (%s×)", r.unit(theirs), count(theirs/own)))
		default:
			cells = append(cells, r.unit(theirs))
		}
	}
	return append(cells, strings.Join(r.verdicts(), "; "))
}

func (r *figure) verdicts() (verdicts []string) {
	_, measured := r.values[ours]
	for _, target := range r.targets {
		if text, met := target(); met && measured {
			verdicts = append(verdicts, text+": met")
		} else {
			verdicts = append(verdicts, text+": MISSED")
		}
	}
	return verdicts
}
