package python

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strings"
)

// Source is where a module's code is, and what can run it.
type Source struct {
	Name, Path string
	// Interpreters is the usual one, and then Python 2. The machine may lack either.
	Interpreters []string
	hasPython2   bool
}

// Find looks for NAME.py in the first of the directories that has it. Like
// stock, it accepts a name in the wrong letter case. An interpreter that is
// given must exist; one that is "" is looked for under its usual names.
func Find(name string, directories []string, interpreter, python2 string) (Source, error) {
	path, found := findFile(name+".py", directories)
	if !found {
		return Source{}, fmt.Errorf("there is no %s.py in %s; put it there, or name its directory in the params of python_module",
			name, strings.Join(directories, " or "))
	}
	usual := "python3"
	if runtime.GOOS == "windows" {
		usual = "python"
	}
	first, firstErr := findProgram(interpreter, usual)
	second, secondErr := findProgram(python2, "python2", "python2.7")
	if err := cmp.Or(firstErr, secondErr); err != nil {
		return Source{}, fmt.Errorf("%w; correct the interpreter or python2 param of python_module", err)
	}
	source := Source{Name: name, Interpreters: slices.Compact(slices.Concat(first, second)), hasPython2: second != nil}
	if len(source.Interpreters) == 0 {
		return Source{}, errors.New("there is no python3 or python2 in PATH; install one, or give its path as the interpreter param of python_module")
	}
	var err error
	source.Path, err = filepath.Abs(path)
	return source, err
}

// findProgram returns the path of the given program, or else of the first usual one, if any.
func findProgram(given string, usual ...string) ([]string, error) {
	if given != "" {
		path, err := exec.LookPath(given)
		return []string{path}, err
	}
	for _, name := range usual {
		if path, err := exec.LookPath(name); err == nil {
			return []string{path}, nil
		}
	}
	return nil, nil
}

func findFile(file string, directories []string) (path string, found bool) {
	for _, directory := range directories {
		entries, _ := os.ReadDir(directory)
		for _, entry := range entries {
			if entry.Name() == file || !found && strings.EqualFold(entry.Name(), file) {
				path, found = filepath.Join(directory, entry.Name()), true
			}
		}
		if found {
			break
		}
	}
	return path, found
}

var (
	stringsAndComments = regexp.MustCompile(`(?s)"""(?:\\.|[^\\])*?"""|'''(?:\\.|[^\\])*?'''|"(?:\\.|[^"\\\n])*"|'(?:\\.|[^'\\\n])*'|#[^\n]*`)
	python2Statement   = regexp.MustCompile(`(?m)^[ \t]*(?:print[ \t]*["']|print[ \t]+[\w>]|except[ \t]+(?:[\w.]+|\([^)]*\))[ \t]*,[ \t]*[a-z_]+[ \t]*:)` +
		`|^(?:import|from)[ \t]+(?:urllib2|commands|ConfigParser|httplib)\b`)
)

const needsPython2 = "Python 2 code, and there is no python2 in PATH: install it, give its path as the python2 param of python_module, or convert the module"

// Inspect looks for the commonest signs of Python 2 on a machine that lacks it, without running anything.
func (s Source) Inspect() error {
	code, err := os.ReadFile(s.Path)
	if err != nil || s.hasPython2 {
		return err
	}
	code = stringsAndComments.ReplaceAllFunc(code, func(text []byte) []byte {
		blank := bytes.Repeat([]byte("\n"), bytes.Count(text, []byte("\n")))
		if text[0] == '#' {
			return blank
		}
		return append([]byte(`""`), blank...)
	})
	if at := python2Statement.FindIndex(code); at != nil {
		line := 1 + bytes.Count(code[:at[0]], []byte("\n"))
		return fmt.Errorf("line %d of %s is %s", line, s.Path, needsPython2)
	}
	return nil
}
