package python

import (
	"bytes"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
)

// Source is where a module's code is, and what runs it.
type Source struct{ Name, Path, Interpreter string }

// Find looks for NAME.py in the first of the directories that has it. Like
// stock, it accepts a name in the wrong letter case.
func Find(name string, directories []string, interpreter string) (Source, error) {
	path, found := findFile(name+".py", directories)
	if !found {
		return Source{}, fmt.Errorf("there is no %s.py in %s; put it there, or name its directory in the params of python_module",
			name, strings.Join(directories, " or "))
	}
	program, err := exec.LookPath(interpreter)
	if err != nil {
		return Source{}, fmt.Errorf("%w; install Python 3, or give its path as the interpreter param of python_module", err)
	}
	path, err = filepath.Abs(path)
	return Source{Name: name, Path: path, Interpreter: program}, err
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

// Inspect looks for the commonest signs of Python 2, without running anything.
func (s Source) Inspect() error {
	code, err := os.ReadFile(s.Path)
	if err != nil {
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
		return fmt.Errorf("line %d of %s is Python 2 code, and modules run under Python 3: convert it, for example with 2to3", line, s.Path)
	}
	return nil
}
