package modules

import (
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/ganglion/ganglion/internal/collect/machine"
	"github.com/ganglion/ganglion/internal/collect/table"
	"github.com/ganglion/ganglion/internal/testbed"
)

var update = flag.Bool("update", false, "rewrite the tables in docs/metrics.md")

// generated matches "<!-- metrics: NAME DEVICE -->" and the table after it, if any.
var generated = regexp.MustCompile(`<!-- metrics: (\S+) ?(\S*) -->\n(?:\|.*\n)*`)

func TestMetricsReference(t *testing.T) {
	path := filepath.Join(testbed.Root(), "docs", "metrics.md")
	page, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	tables := builtIn(machine.New("/"))
	for _, e := range extras("/", nil, "") {
		if e.name != "disks" { // the same as io_module
			tables[e.name] = e.table
		}
	}
	var all []table.Table
	for _, e := range vitals("/", nil, "") {
		all = append(all, e.table)
	}
	tables[vitalsName] = table.Join(all...)
	fresh := generated.ReplaceAllStringFunc(string(page), func(block string) string {
		marker := generated.FindStringSubmatch(block)
		source := tables[marker[1]]
		if source == nil {
			t.Fatalf("%s is listed twice or does not exist", marker[1])
		}
		delete(tables, marker[1])
		comment, _, _ := strings.Cut(block, "\n")
		rows := []string{comment, "| Metric | Type | Units | Description |", "|---|---|---|---|"}
		for _, m := range source.Templates() {
			rows = append(rows, fmt.Sprintf("| `%s` | %s | %s | %s |", m.Name, m.Type, strings.TrimSpace(m.Units), m.Description))
		}
		return strings.ReplaceAll(strings.Join(rows, "\n"), table.Device, marker[2]) + "\n"
	})
	for name := range tables {
		t.Errorf("docs/metrics.md needs the line <!-- metrics: %s -->", name)
	}
	if !strings.Contains(fresh, defaultIgnore) {
		t.Error("docs/metrics.md does not give the default of the ignore param")
	}
	if *update {
		if err := os.WriteFile(path, []byte(fresh), 0o644); err != nil {
			t.Fatal(err)
		}
	} else if fresh != string(page) {
		t.Error("docs/metrics.md is out of date; run: go test ./internal/collect/modules -run Reference -update")
	}
}
