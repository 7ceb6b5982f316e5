// Package cli reads a command line as stock Ganglia's programs do, with GNU
// getopt's rules: long options may be shortened, none may be repeated, and
// stray arguments do not stop the program.
//
// A [Command] is plain data, from which come its parser, its --help, its manual
// page and its shell completions. Every command has -h, -V and --generate.
package cli

import (
	"errors"
	"fmt"
	"io"
	"strconv"
	"strings"

	"github.com/spf13/pflag"

	"github.com/ganglion/ganglion/internal/version"
)

// Command describes a program.
type Command struct {
	Name        string
	Summary     string // a phrase in lower case: "send a metric to gmond"
	Description string // sentences; a blank line starts a paragraph
	Options     []Option
	Examples    []Example
	// Strict, if set, is asked after parsing whether a stray argument is an error.
	Strict func() bool

	given map[string]bool
}

// Option describes one option.
type Option struct {
	Long  string
	Short string // one letter, or ""
	// To is a *bool, *string, *int or, for an option that may be repeated, *[]string. What it holds beforehand is the default.
	To   any
	Arg  string // names the value in help; "FILE" also completes file names
	Help string // a phrase with no full stop
	// Choices are offered by help and completions. The program checks the value.
	Choices []string
	// Implied makes the value optional: --long alone then means --long=Implied.
	Implied string
	// Added marks an option that stock lacks. It never takes an abbreviation
	// away from one of stock's.
	Added bool
}

// Example is a command line and what it does.
type Example struct{ Purpose, Line string }

// errStop ends parsing at an option that is all the program will do.
var errStop = errors.New("stop")

// Parse fills the options from the arguments after the program's name. If done
// is true it has printed help, the version or an error, and the program should
// exit with the code.
func (c *Command) Parse(args []string, stdout, stderr io.Writer) (code int, done bool) {
	c.given = map[string]bool{}
	flags := c.flagSet()
	// Nothing is stored until all is read, so that help shows the real defaults.
	var stores []func()
	err := flags.ParseAll(args, func(flag *pflag.Flag, value string) error {
		option := c.matches(flag.Name)[0]
		if _, repeatable := option.To.(*[]string); c.given[flag.Name] && !repeatable {
			return fmt.Errorf("option --%s is given more than once", flag.Name)
		}
		c.given[flag.Name] = true
		if option.To == nil {
			return c.describe(stdout, option.Long, value)
		}
		store, err := option.read(value)
		stores = append(stores, store)
		return err
	})
	if errors.Is(err, errStop) {
		return 0, true
	}
	if err != nil {
		fmt.Fprintf(stderr, "%s: %s; see %[1]s --help\n", c.Name, c.explain(err))
		return 1, true
	}
	for _, store := range stores {
		store()
	}
	if stray := flags.Args(); len(stray) > 0 && c.Strict != nil && c.Strict() {
		fmt.Fprintf(stderr, "%s: %q belongs to no option; put quotes around a value with spaces\n", c.Name, strings.Join(stray, " "))
		return 1, true
	} else if len(stray) > 0 {
		fmt.Fprintf(stderr, "%s: warning: ignoring %q, which belongs to no option\n", c.Name, strings.Join(stray, " "))
	}
	return 0, false
}

// Given reports whether the command line had the option with this long name.
func (c *Command) Given(long string) bool { return c.given[long] }

// options lists the command's own options, then those that every command has.
func (c *Command) options() []Option {
	return append(c.Options[:len(c.Options):len(c.Options)],
		Option{Long: "help", Short: "h", Help: "print this help"},
		Option{Long: "version", Short: "V", Help: "print the version"},
		Option{Long: "generate", Arg: "KIND", Added: true, Help: "print the manual page or a shell's completions",
			Choices: []string{"man", "bash", "zsh", "fish"}},
	)
}

// switchedOn is what pflag reports for an option without a value. No argument
// can contain it, which tells --all from --all=x.
const switchedOn = "\x00"

func (c *Command) flagSet() *pflag.FlagSet {
	flags := pflag.NewFlagSet(c.Name, pflag.ContinueOnError)
	flags.SetOutput(io.Discard)
	for _, option := range c.options() {
		flags.StringP(option.Long, option.Short, "", "")
		flags.Lookup(option.Long).NoOptDefVal = option.Implied
		if !option.takesValue() {
			flags.Lookup(option.Long).NoOptDefVal = switchedOn
		}
	}
	flags.SetNormalizeFunc(func(_ *pflag.FlagSet, name string) pflag.NormalizedName {
		if matches := c.matches(name); len(matches) == 1 {
			name = matches[0].Long
		}
		return pflag.NormalizedName(name)
	})
	return flags
}

// matches returns the options that a long name, perhaps shortened, could mean.
func (c *Command) matches(name string) []Option {
	var stock, added []Option
	for _, option := range c.options() {
		switch {
		case option.Long == name:
			return []Option{option}
		case !strings.HasPrefix(option.Long, name):
		case option.Added:
			added = append(added, option)
		default:
			stock = append(stock, option)
		}
	}
	if len(stock) > 0 {
		return stock
	}
	return added
}

func (c *Command) explain(err error) string {
	unknown, ok := errors.AsType[*pflag.NotExistError](err)
	if !ok || unknown.GetSpecifiedShortnames() != "" {
		return err.Error()
	}
	var names []string
	for _, option := range c.matches(unknown.GetSpecifiedName()) {
		names = append(names, "--"+option.Long)
	}
	if len(names) == 0 {
		return err.Error()
	}
	return fmt.Sprintf("--%s could mean %s", unknown.GetSpecifiedName(), strings.Join(names, " or "))
}

// describe answers one of the options that every command has.
func (c *Command) describe(stdout io.Writer, long, value string) (err error) {
	var text string
	switch long {
	case "help":
		text = c.help()
	case "version":
		text = c.Name + " " + version.Number + "\n"
	default:
		if text, err = c.generate(value); err != nil {
			return err
		}
	}
	if _, err := io.WriteString(stdout, text); err != nil {
		return err
	}
	return errStop
}

func (o Option) takesValue() bool {
	switch o.To.(type) {
	case *string, *int, *[]string:
		return true
	}
	return o.Arg != ""
}

// read checks a value, and returns the function that stores it.
func (o Option) read(value string) (store func(), err error) {
	switch to := o.To.(type) {
	case *string:
		return func() { *to = value }, nil
	case *[]string:
		return func() { *to = append(*to, value) }, nil
	case *int:
		n, err := strconv.ParseInt(strings.TrimSpace(value), 0, strconv.IntSize)
		if err != nil {
			return nil, fmt.Errorf("option --%s needs a whole number, not %q", o.Long, value)
		}
		return func() { *to = int(n) }, nil
	case *bool:
		if value != switchedOn {
			return nil, fmt.Errorf("option --%s takes no value", o.Long)
		}
		return func() { *to = true }, nil
	}
	panic("cli: option --" + o.Long + " has an unsupported type")
}
