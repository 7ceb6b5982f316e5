//go:build !portable

package machine

import (
	"bytes"
	"errors"
	"fmt"
	"math"
	"os"
	"strconv"
)

var errLayout = errors.New("unexpected contents; is this a Linux /proc?")

// load reads a file and parses it.
func load[T any](m *Machine, path string, parse func([]byte) (T, error)) (parsed T, err error) {
	data, err := m.Read(path)
	if err != nil {
		return parsed, err
	}
	if parsed, err = parse(data); err != nil {
		err = fmt.Errorf("%s: %w", m.Path(path), err)
	}
	return parsed, err
}

// process returns the /proc directory whose mounts and interfaces are the
// watched machine's. From inside a container that is its first process.
func (m *Machine) process() string {
	if m.root == "/" {
		return "proc/self"
	}
	return "proc/1"
}

func (m *Machine) exists(path string) bool {
	_, err := os.Lstat(m.Path(path))
	return err == nil
}

// word splits off the first space-separated word.
func word(text []byte) (first, rest []byte) {
	first, rest, _ = bytes.Cut(bytes.TrimSpace(text), []byte(" "))
	return first, rest
}

// counters fills numbers from the start of text, and returns how many it found.
func counters(text []byte, numbers []uint64) int {
	for i := range numbers {
		var digits []byte
		digits, text = word(text)
		number, err := strconv.ParseUint(string(digits), 10, 64)
		if err != nil {
			return i
		}
		numbers[i] = number
	}
	return len(numbers)
}

// number parses the first word of text, or returns NaN.
func number(text []byte) float64 {
	digits, _ := word(text)
	value, err := strconv.ParseFloat(string(digits), 64)
	if err != nil {
		return math.NaN()
	}
	return value
}

// labelled returns the rest of the first line that starts with label.
func labelled(data []byte, label string) []byte {
	for line := range bytes.Lines(data) {
		if rest, found := bytes.CutPrefix(line, []byte(label)); found {
			return rest
		}
	}
	return nil
}
