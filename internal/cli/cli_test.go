package cli

import (
	"cmp"
	"strings"
	"testing"

	"github.com/ganglion/ganglion/internal/testbed"
)

type settings struct {
	all, check   bool
	conf, health string
	slope        string
	port         int
}

func sample(s *settings) *Command {
	return &Command{
		Name: "tool", Summary: "do a thing", Description: ".It starts with a dot.\n\nIt has a \\ too.",
		Options: []Option{
			{Long: "all", Short: "a", To: &s.all, Help: "it's [all]: of them"},
			{Long: "conf", Short: "c", To: &s.conf, Arg: "FILE", Help: "the file"},
			{Long: "convert", To: new(string), Help: "convert"},
			{Long: "check", To: &s.check, Added: true, Help: "check"},
			{Long: "health", To: &s.health, Arg: "URL", Implied: "local", Added: true, Help: "health"},
			{Long: "slope", Short: "s", To: &s.slope, Choices: []string{"zero", "both"}, Help: "slope"},
			{Long: "port", Short: "p", To: &s.port, Arg: "PORT", Help: "the port"},
		},
		Examples: []Example{{"Everything", "tool -a"}},
	}
}

func parse(line string) (s settings, stdout, stderr string, code int, done bool) {
	s.port = 80
	var out, errs strings.Builder
	code, done = sample(&s).Parse(strings.Fields(line), &out, &errs)
	return s, out.String(), errs.String(), code, done
}

func TestAccepted(t *testing.T) {
	for line, want := range map[string]settings{
		"":                      {},
		"-ap0x10 -c -x":         {all: true, port: 16, conf: "-x"},
		"--al --conf=a=b --p 1": {all: true, conf: "a=b", port: 1},
		"--ch --hea":            {check: true, health: "local"},
		"--health=u -p -1":      {health: "u", port: -1},
	} {
		want.port = cmp.Or(want.port, 80)
		if got, stdout, stderr, _, done := parse(line); got != want || done || stdout+stderr != "" {
			t.Errorf("%q: got %+v %q, want %+v", line, got, stdout+stderr, want)
		}
	}
}

func TestStrayArgumentsOnlyWarn(t *testing.T) {
	got, _, stderr, _, done := parse("per -a sec -- -p")
	if !got.all || done || !strings.Contains(stderr, `ignoring "per sec -p"`) {
		t.Errorf("got %+v, %q", got, stderr)
	}
}

func TestRefused(t *testing.T) {
	for line, want := range map[string]string{
		"-a --al":      "--all is given more than once",
		"--con x":      "--con could mean --conf or --convert",
		"--nope":       "--nope",
		"-z -V":        "-z",
		"-p":           "needs an argument",
		"-p x":         `--port needs a whole number, not "x"`,
		"--all=1":      "--all takes no value",
		"--generate x": "man, bash, zsh or fish",
	} {
		_, stdout, stderr, code, done := parse(line)
		if code != 1 || !done || stdout != "" || !strings.Contains(stderr, want) || strings.Count(stderr, "\n") != 1 {
			t.Errorf("%q: exit %d, %q %q; want one line with %q", line, code, stdout, stderr, want)
		}
	}
}

func TestHelpAndVersion(t *testing.T) {
	for line, want := range map[string]string{
		"-V -z":   "tool 4.",
		"-p 1 -h": "  -p, --port=PORT      the port (default 80)\n",
		"--he":    "  # Everything\n  tool -a\n", // not --health, which stock lacks
	} {
		if _, stdout, _, code, done := parse(line); code != 0 || !done || !strings.Contains(stdout, want) {
			t.Errorf("%q: exit %d with\n%s\nwant %q", line, code, stdout, want)
		}
	}
}

func generated(t *testing.T, kind string) string {
	t.Helper()
	_, stdout, _, _, _ := parse("--generate " + kind)
	return testbed.WriteFile(t, "_tool", stdout)
}

func TestManualPageRenders(t *testing.T) {
	page := testbed.Run(t, testbed.Tool(t, "groff", "-man", "-ww", "-Tascii", "-P-cbou", generated(t, "man")))
	for _, want := range []string{".It starts with a dot.", `It has a \ too.`, "-c, --conf=FILE", "it's [all]"} {
		if !strings.Contains(page, want) || strings.Contains(page, "warning") {
			t.Fatalf("want %q in\n%s", want, page)
		}
	}
}

func TestShellsComplete(t *testing.T) {
	t.Run("bash", func(t *testing.T) {
		for words, want := range map[string]string{"--con": "--conf --convert", "-s z": "zero", "--slope = b": "both"} {
			script := `. "$0"; COMP_WORDS=(tool $1); COMP_CWORD=$((${#COMP_WORDS[@]} - 1)); _tool; echo -n "${COMPREPLY[*]}"`
			if got := testbed.Run(t, testbed.Tool(t, "bash", "-c", script, generated(t, "bash"), words)); got != want {
				t.Errorf("%s: got %q, want %q", words, got, want)
			}
		}
	})
	t.Run("fish", func(t *testing.T) {
		script := `source $argv[1]; complete -C "tool -s z"; complete -C "tool --al"`
		got := testbed.Run(t, testbed.Tool(t, "fish", "--no-config", "-c", script, generated(t, "fish")))
		if want := "zero\tslope\n--all\tit's [all]: of them\n"; got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	})
	t.Run("zsh", func(t *testing.T) {
		// Completion runs only in the line editor, so this types into a terminal.
		script := `zmodload zsh/zpty; zpty z zsh -f
			zpty -w z "fpath=(${0:h} \$fpath); autoload compinit; compinit -u -D; tool() { print -r got:\$*: }"
			zpty -w z $'tool --al\t--slo\tz\t'; zpty -w z exit; zpty -r z`
		got := testbed.Run(t, testbed.Tool(t, "zsh", "-f", "-c", script, generated(t, "zsh")))
		if !strings.Contains(got, "got:--all --slope=zero:") {
			t.Errorf("got %q", got)
		}
	})
}
