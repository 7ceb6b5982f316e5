package cli

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/ganglion/ganglion/internal/version"
)

const helpWidth = 79

func (c *Command) help() string {
	var out strings.Builder
	fmt.Fprintf(&out, "%s %s: %s\n\nUsage: %[1]s [OPTION]...\n\n", c.Name, version.Number, c.Summary)
	for _, paragraph := range c.paragraphs() {
		fmt.Fprintf(&out, "%s\n\n", wrap(paragraph, 0))
	}
	out.WriteString("Options:\n")
	width := 0
	for _, option := range c.options() {
		width = max(width, len(option.synopsis()))
	}
	for _, option := range c.options() {
		fmt.Fprintf(&out, "  %-*s  %s\n", width, option.synopsis(), wrap(option.explanation(), width+4))
	}
	out.WriteString("\nExamples:\n")
	for _, example := range c.Examples {
		fmt.Fprintf(&out, "  # %s\n  %s\n", example.Purpose, example.Line)
	}
	return out.String()
}

func (c *Command) paragraphs() []string {
	if c.Description == "" {
		return nil
	}
	return strings.Split(c.Description, "\n\n")
}

// synopsis is like "-c, --conf=FILE".
func (o Option) synopsis() string {
	text := "    --" + o.Long
	if o.Short != "" {
		text = "-" + o.Short + ", --" + o.Long
	}
	switch value := "=" + cmp.Or(o.Arg, "VALUE"); {
	case o.Implied != "":
		text += "[" + value + "]"
	case o.takesValue():
		text += value
	}
	return text
}

// explanation is the help with the choices and the default.
func (o Option) explanation() string {
	text, fallback := o.Help, o.Implied
	if len(o.Choices) > 0 {
		text += ": " + strings.Join(o.Choices, ", ")
	}
	switch to := o.To.(type) {
	case *string:
		fallback = cmp.Or(fallback, *to)
	case *int:
		if *to > 0 {
			fallback = fmt.Sprint(*to)
		}
	}
	if fallback != "" {
		text += " (default " + fallback + ")"
	}
	return text
}

// wrap fills lines with text that starts at the column indent.
func wrap(text string, indent int) string {
	var out strings.Builder
	column := indent
	for word := range strings.FieldsSeq(text) {
		switch {
		case column == indent:
		case column+1+len(word) > helpWidth:
			out.WriteString("\n" + strings.Repeat(" ", indent))
			column = indent
		default:
			out.WriteByte(' ')
			column++
		}
		out.WriteString(word)
		column += len(word)
	}
	return out.String()
}
