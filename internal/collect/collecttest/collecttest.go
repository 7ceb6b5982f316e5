// Package collecttest helps to test collectors on a made-up machine.
package collecttest

import (
	"math"
	"os"
	"path/filepath"
	"testing"

	"github.com/ganglion/ganglion/internal/collect"
)

// Root is a directory that stands for a machine's file system.
type Root string

// NewRoot returns an empty machine.
func NewRoot(t testing.TB) Root { return Root(t.TempDir()) }

// Write creates or replaces a file, which is executable, and returns its path.
func (r Root) Write(t testing.TB, path, content string) string {
	t.Helper()
	path = filepath.Join(string(r), path)
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile(path, []byte(content), 0o700); err != nil {
		t.Fatal(err)
	}
	return path
}

// Link makes a symbolic link in a directory that exists.
func (r Root) Link(t testing.TB, path, target string) {
	t.Helper()
	if err := os.Symlink(target, filepath.Join(string(r), path)); err != nil {
		t.Fatal(err)
	}
}

// Reading is samples by the name of their metric.
type Reading map[string]collect.Sample

// ByName indexes samples.
func ByName(samples []collect.Sample) Reading {
	reading := Reading{}
	for _, sample := range samples {
		reading[sample.Metric.Name] = sample
	}
	return reading
}

// Try collects all that is on offer, and returns the last error.
func Try(t testing.TB, collector collect.Collector) (Reading, error) {
	metrics, listErr := collector.Metrics(t.Context())
	samples, err := collector.Collect(t.Context(), metrics, nil)
	if err == nil {
		err = listErr
	}
	return ByName(samples), err
}

// Read collects all that is on offer, which must succeed.
func Read(t testing.TB, collector collect.Collector) Reading {
	t.Helper()
	reading, err := Try(t, collector)
	if err != nil {
		t.Fatal(err)
	}
	return reading
}

// Want holds expectations by metric name: a number, a string for a sample's Text, or nil for no sample.
type Want map[string]any

// Check compares the reading with what is wanted. It ignores other metrics.
func (r Reading) Check(t testing.TB, want Want) {
	t.Helper()
	for name, wanted := range want {
		sample, present := r[name]
		if whole, ok := wanted.(int); ok {
			wanted = float64(whole)
		}
		right := !present
		switch wanted := wanted.(type) {
		case string:
			right = present && sample.Text == wanted
		case float64:
			right = present && math.Abs(sample.Number-wanted) <= 1e-9*math.Abs(wanted)
		}
		if !right {
			t.Errorf("%s: got %v %q (present: %v), want %v", name, sample.Number, sample.Text, present, wanted)
		}
	}
}
