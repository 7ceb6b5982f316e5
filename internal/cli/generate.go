package cli

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/ganglion/ganglion/internal/version"
)

// generate returns the manual page, or the completions for a shell.
func (c *Command) generate(kind string) (string, error) {
	switch kind {
	case "man":
		return c.manual(), nil
	case "bash":
		return c.bash(), nil
	case "zsh":
		return c.zsh(), nil
	case "fish":
		return c.fish(), nil
	}
	return "", fmt.Errorf("option --generate needs man, bash, zsh or fish, not %q", kind)
}

// Roff makes one line of text safe in a manual page.
func Roff(text string) string {
	text = strings.NewReplacer(`\`, `\e`, "-", `\-`, "'", `\(aq`, "\n", " ").Replace(text)
	if strings.HasPrefix(text, ".") {
		return `\&` + text
	}
	return text
}

func (c *Command) manual() string {
	var out strings.Builder
	fmt.Fprintf(&out, ".TH %s 1 \"\" \"Ganglion %s\" \"Ganglion manual\"\n", strings.ToUpper(c.Name), version.Number)
	fmt.Fprintf(&out, ".SH NAME\n%s \\- %s\n.SH SYNOPSIS\n.B %[1]s\n.RI [ OPTION ]...\n", c.Name, Roff(c.Summary))
	out.WriteString(".SH DESCRIPTION\n")
	for i, paragraph := range c.paragraphs() {
		if i > 0 {
			out.WriteString(".PP\n")
		}
		out.WriteString(Roff(paragraph) + "\n")
	}
	out.WriteString(".SH OPTIONS\n")
	for _, option := range c.options() {
		fmt.Fprintf(&out, ".TP\n\\fB%s\\fR\n%s\n", Roff(strings.TrimSpace(option.synopsis())), Roff(option.explanation()))
	}
	out.WriteString(".SH EXAMPLES\n")
	for _, example := range c.Examples {
		fmt.Fprintf(&out, ".TP\n%s\n.EX\n", Roff(example.Purpose))
		for line := range strings.SplitSeq(example.Line, "\n") {
			out.WriteString(Roff(line) + "\n")
		}
		out.WriteString(".EE\n")
	}
	out.WriteString(".SH SEE ALSO\n")
	for _, page := range []string{"gmond", "gmetad", "gmetric", "gstat"} {
		if page != c.Name {
			fmt.Fprintf(&out, ".BR %s (1),\n", page)
		}
	}
	out.WriteString(".BR gmond.conf (5),\n.BR gmetad.conf (5)\n")
	return out.String()
}

func (o Option) spellings() []string {
	if o.Short == "" {
		return []string{"--" + o.Long}
	}
	return []string{"-" + o.Short, "--" + o.Long}
}

func (o Option) needsValue() bool { return o.takesValue() && o.Implied == "" }

func (c *Command) bash() string {
	var out strings.Builder
	fmt.Fprintf(&out, `_%s() {
	local word=${COMP_WORDS[COMP_CWORD]} before=${COMP_WORDS[COMP_CWORD - 1]}
	if [[ $word == = ]]; then
		word=
	elif [[ $before == = ]]; then
		before=${COMP_WORDS[COMP_CWORD - 2]}
	fi
	case $before in
`, c.Name)
	var longs []string
	for _, option := range c.options() {
		longs = append(longs, "--"+option.Long)
		action := "COMPREPLY=()"
		if option.Arg == "FILE" {
			action = `compopt -o default; COMPREPLY=()`
		} else if len(option.Choices) > 0 {
			action = bashOffer(option.Choices)
		}
		if option.needsValue() {
			fmt.Fprintf(&out, "\t%s) %s ;;\n", strings.Join(option.spellings(), " | "), action)
		}
	}
	fmt.Fprintf(&out, "\t*) %s ;;\n\tesac\n}\ncomplete -F _%s %[2]s\n", bashOffer(longs), c.Name)
	return out.String()
}

func bashOffer(words []string) string {
	return `mapfile -t COMPREPLY < <(compgen -W '` + strings.Join(words, " ") + `' -- "$word")`
}

func (c *Command) zsh() string {
	var out strings.Builder
	fmt.Fprintf(&out, "#compdef %s\n_arguments -s", c.Name)
	escape := strings.NewReplacer(`\`, `\\`, "[", `\[`, "]", `\]`, ":", `\:`, "'", `'\''`).Replace
	for _, option := range c.options() {
		for _, spelling := range option.spellings() {
			joint, value := option.zshValue(spelling)
			fmt.Fprintf(&out, " \\\n\t'(%s)%s%s[%s]%s'", strings.Join(option.spellings(), " "), spelling, joint, escape(option.Help), value)
		}
	}
	return out.String() + "\n"
}

// zshValue returns how a value is joined to this spelling, and how it is completed.
func (o Option) zshValue(spelling string) (joint, value string) {
	if !o.takesValue() {
		return "", ""
	}
	value = ":" + strings.ReplaceAll(cmp.Or(o.Arg, "VALUE"), ":", `\:`) + ":"
	if o.Arg == "FILE" {
		value += "_files"
	} else if len(o.Choices) > 0 {
		value += "(" + strings.Join(o.Choices, " ") + ")"
	}
	switch {
	case o.Implied != "":
		return "=-", ":" + value
	case strings.HasPrefix(spelling, "--"):
		return "=", value
	}
	return "+", value
}

func (c *Command) fish() string {
	var out strings.Builder
	fmt.Fprintf(&out, "complete -c %s -f\n", c.Name)
	escape := strings.NewReplacer(`\`, `\\`, "'", `\'`).Replace
	for _, option := range c.options() {
		fmt.Fprintf(&out, "complete -c %s -l %s -d '%s'", c.Name, option.Long, escape(option.Help))
		if option.Short != "" {
			out.WriteString(" -s " + option.Short)
		}
		if option.Arg == "FILE" {
			out.WriteString(" -r -F")
		} else if option.needsValue() {
			fmt.Fprintf(&out, " -x -a '%s'", strings.Join(option.Choices, " "))
		}
		out.WriteByte('\n')
	}
	return out.String()
}
