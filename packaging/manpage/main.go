// Manpage turns a reference page of the docs, on standard input, into a section
// 5 manual page. It knows just the Markdown that those pages use.
package main

import (
	"fmt"
	"io"
	"log"
	"os"
	"strings"

	"github.com/ganglion/ganglion/internal/cli"
	"github.com/ganglion/ganglion/internal/version"
)

func main() {
	markdown, err := io.ReadAll(os.Stdin)
	if err == nil {
		_, err = io.WriteString(os.Stdout, convert(string(markdown)))
	}
	if err != nil {
		log.Fatal(err)
	}
}

func convert(markdown string) string {
	var out strings.Builder
	lines := strings.Split(markdown, "\n")
	inCode := false
	for i, line := range lines {
		mark, title, _ := strings.Cut(line, " ")
		switch {
		case strings.HasPrefix(line, "```") && inCode:
			inCode = false
			out.WriteString(".EE\n.RE\n")
		case strings.HasPrefix(line, "```"):
			inCode = true
			out.WriteString(".PP\n.RS 4\n.EX\n")
		case inCode:
			out.WriteString(cli.Roff(line) + "\n")
		case mark == "#":
			fmt.Fprintf(&out, ".TH %s 5 \"\" \"Ganglion %s\" \"Ganglion manual\"\n", strings.ToUpper(title), version.Number)
			fmt.Fprintf(&out, ".SH NAME\n%s \\- the settings of %s\n.SH DESCRIPTION\n", title, strings.TrimSuffix(title, ".conf"))
		case mark == "##":
			fmt.Fprintf(&out, ".SH %s\n", cli.Roff(title))
		case mark == "###":
			fmt.Fprintf(&out, ".SS %s\n", cli.Roff(title))
		case isRule(line), mark == "<!--", i+1 < len(lines) && isRule(lines[i+1]):
		case mark == "|":
			out.WriteString(row(strings.Split(strings.Trim(line, "| "), " | ")))
		case line == "":
		case i == 0 || lines[i-1] == "":
			out.WriteString(".PP\n" + inline(line) + "\n")
		default:
			out.WriteString(inline(line) + "\n")
		}
	}
	return out.String()
}

// isRule recognises the line under a table's heading.
func isRule(line string) bool { return strings.HasPrefix(line, "|---") }

// row makes a tagged paragraph of "topic, rule" or "name, takes, default, meaning".
func row(cells []string) string {
	tag := cells[0]
	if len(cells) == 4 {
		tag += " (" + strings.TrimSuffix(cells[1]+"; default "+cells[2], "; default ") + ")"
	}
	return ".TP\n" + inline(tag) + "\n" + inline(cells[len(cells)-1]) + "\n"
}

// inline sets what is between backquotes in bold.
func inline(text string) string {
	parts := strings.Split(cli.Roff(text), "`")
	for i := 1; i < len(parts); i += 2 {
		parts[i] = `\fB` + parts[i] + `\fR`
	}
	return strings.Join(parts, "")
}
