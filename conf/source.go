package conf

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// Limits on one configuration, with all that it includes.
const (
	maxBytes    = 16 << 20
	maxFiles    = 10_000
	maxWarnings = 200
)

// loader holds what both grammars gather while they read.
type loader struct {
	warnings []Warning
	needs    []need
	bytes    int
	files    int
	open     []fs.FileInfo // the chain of includes being read
	// sending is set for gmetric, which what only gmond needs must not stop.
	sending bool
}

// parseFunc reads the text of one file.
type parseFunc func(file, text string) error

func (l *loader) warn(pos Pos, format string, args ...any) {
	switch {
	case len(l.warnings) < maxWarnings:
		l.warnings = append(l.warnings, Warning{pos, fmt.Sprintf(format, args...)})
	case len(l.warnings) == maxWarnings:
		l.warnings = append(l.warnings, Warning{pos, "more warnings follow; mend these to see them"})
	}
}

// readFile parses a file. Trouble in reading it is reported at from.
func (l *loader) readFile(from Pos, path string, parse parseFunc) error {
	data, info, err := readAtMost(path, maxBytes-l.bytes+1)
	if err != nil {
		if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
			err = pathErr.Err
		}
		if from.Line == 0 {
			return from.errorf("cannot read the file: %w; name a readable one with -c", err)
		}
		// Not wrapped: fs.ErrNotExist tells a caller that the main file is absent.
		return from.errorf("cannot include %s: %s", path, err.Error())
	}
	if slices.ContainsFunc(l.open, func(outer fs.FileInfo) bool { return os.SameFile(outer, info) }) {
		return from.errorf("%s ends up including itself; remove this include", path)
	}
	l.open = append(l.open, info)
	defer func() { l.open = l.open[:len(l.open)-1] }()
	return l.readBytes(path, data, parse)
}

func readAtMost(path string, limit int) ([]byte, fs.FileInfo, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, nil, err
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil {
		return nil, nil, err
	}
	data, err := io.ReadAll(io.LimitReader(file, int64(limit)))
	return data, info, err
}

func (l *loader) readBytes(file string, data []byte, parse parseFunc) error {
	l.files++
	l.bytes += len(data)
	if err := l.checkSize(Pos{file, 1}); err != nil {
		return err
	}
	data, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), data)
	if err != nil {
		return Pos{file, 1}.errorf("%w; save the file as UTF-8", err)
	}
	text := strings.ReplaceAll(strings.ReplaceAll(string(data), "\r\n", "\n"), "\r", "\n")
	if before, _, found := strings.Cut(text, "\x00"); found {
		return Pos{file, 1 + strings.Count(before, "\n")}.errorf("a NUL byte; save the file as UTF-8 text")
	}
	return parse(file, text)
}

func (l *loader) checkSize(pos Pos) error {
	if l.bytes > maxBytes || l.files > maxFiles {
		return pos.errorf("the configuration is over the limit of %d MiB in %d files; check that the right files are named",
			maxBytes>>20, maxFiles)
	}
	return nil
}

// include parses a file, or in name order those that match a pattern.
func (l *loader) include(from Pos, pattern string, parse parseFunc) error {
	paths, err := matchFiles(pattern)
	if err != nil {
		return from.errorf("cannot include %s: %s", pattern, err.Error())
	}
	for _, path := range paths {
		if err := l.readFile(from, path, parse); err != nil {
			return err
		}
	}
	return nil
}

func matchFiles(pattern string) ([]string, error) {
	info, err := os.Stat(pattern)
	switch {
	case err == nil && info.IsDir():
		return nil, fmt.Errorf("it is a directory; name its files, as in %s", filepath.Join(pattern, "*.conf"))
	case err == nil && !info.Mode().IsRegular() && pattern != os.DevNull:
		return nil, errors.New("it is not a regular file")
	case err == nil || !strings.ContainsAny(pattern, "*?["):
		return []string{pattern}, nil
	}
	// Glob would take a directory that it cannot read for an empty one.
	if _, err := os.ReadDir(filepath.Dir(pattern)); errors.Is(err, fs.ErrPermission) {
		return nil, err
	}
	paths, err := filepath.Glob(pattern)
	return slices.DeleteFunc(paths, func(path string) bool {
		info, err := os.Stat(path)
		return err != nil || !info.Mode().IsRegular() || strings.HasPrefix(filepath.Base(path), ".")
	}), err
}

// cutVariable reads ${NAME}, ${NAME:-fallback} or ${NAME:+text} from the start of text. It
// returns the value and the length of what it read, or 0 if there is none.
// Values count toward the size limit, which the caller must check.
func (l *loader) cutVariable(text string) (value string, length int) {
	const longest = 1024
	if !strings.HasPrefix(text, "${") || l.bytes > maxBytes {
		return "", 0
	}
	reference, _, closed := strings.Cut(text[2:min(len(text), longest)], "}")
	if !closed || strings.Contains(reference, "\n") {
		return "", 0
	}
	name, fallback, _ := strings.Cut(reference, ":-")
	value, isSet := os.LookupEnv(name)
	if !isSet {
		value = fallback
	}
	if name, text, found := strings.Cut(name, ":+"); found {
		if value = ""; os.Getenv(name) != "" {
			value = text
		}
	}
	l.bytes += len(value)
	return value, len(reference) + len("${}")
}
