package conf

import (
	"flag"
	"fmt"
	"os"
	"strings"
	"testing"
)

var update = flag.Bool("update", false, "rewrite the reference pages from the tables")

func writeKeys(out *strings.Builder, keys []key) {
	if len(keys) == 0 {
		return
	}
	out.WriteString("\n| Name | Takes | Default | Meaning |\n|---|---|---|---|\n")
	for _, k := range keys {
		def := k.def
		if def != "" {
			def = "`" + strings.ReplaceAll(def, " ", "` `") + "`"
		}
		fmt.Fprintf(out, "| `%s` | %s | %s | %s |\n", k.name, k.value.kind, def, k.help)
	}
}

func writeSections(out *strings.Builder, b *block, path string, written map[string]bool) {
	for _, s := range b.sections {
		title, heading := s.name, "##"
		if s.titled {
			title += " NAME"
		}
		if path != "" {
			title, heading = path+" > "+title, "###"
		}
		fmt.Fprintf(out, "\n%s %s\n\n%s", heading, title, s.help)
		if s.repeats {
			out.WriteString(" Repeatable.")
		}
		if written[s.name] {
			out.WriteString(" Its keys are as above.\n")
			continue
		}
		written[s.name] = true
		out.WriteString("\n")
		inner := s.open("")
		writeKeys(out, inner.keys)
		writeSections(out, inner, title, written)
	}
}

func TestReferencePagesFollowTheTables(t *testing.T) {
	var gmond, gmetad strings.Builder
	writeSections(&gmond, new(loader).gmondBlock(&Gmond{}, Pos{}), "", map[string]bool{})
	for _, topic := range newGmetadReader(Pos{}).topics() {
		fmt.Fprintf(&gmetad, "\n## %s\n", topic.title)
		writeKeys(&gmetad, topic.keys)
	}

	const marker = "go test ./conf -update -->\n"
	for path, want := range map[string]string{"../docs/gmond-conf.md": gmond.String(), "../docs/gmetad-conf.md": gmetad.String()} {
		page, err := os.ReadFile(path)
		if err != nil {
			t.Fatal(err)
		}
		introduction, got, _ := strings.Cut(string(page), marker)
		if *update {
			if err := os.WriteFile(path, []byte(introduction+marker+want), 0o644); err != nil {
				t.Fatal(err)
			}
		} else if got != want {
			t.Errorf("%s is out of date; run: go test ./conf -update", path)
		}
	}
}

func TestExamplesInTheReferencePagesAreClean(t *testing.T) {
	example := func(path string) []byte {
		page, _ := os.ReadFile(path)
		return []byte(strings.Split(string(page), "```")[3])
	}
	if _, warnings, err := ParseGmond("example", example("../docs/gmond-conf.md")); err != nil || warnings != nil {
		t.Error(err, warnings)
	}
	if _, warnings, err := ParseGmetad("example", example("../docs/gmetad-conf.md")); err != nil || warnings != nil {
		t.Error(err, warnings)
	}
}
