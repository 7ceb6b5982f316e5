// Package testbed runs our programs and their peers for tests and benchmarks.
package testbed

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
	"testing"
)

// Missing skips a test that lacks something, except in CI, where it fails.
func Missing(t testing.TB, format string, args ...any) {
	t.Helper()
	if os.Getenv("CI") != "" {
		t.Fatalf(format, args...)
	}
	t.Skipf(format, args...)
}

// Root returns the top directory of the checkout.
func Root() string {
	dir, _ := os.Getwd()
	for dir != filepath.Dir(dir) {
		if _, err := os.Stat(filepath.Join(dir, "go.mod")); err == nil {
			break
		}
		dir = filepath.Dir(dir)
	}
	return dir
}

// Corpus returns a path in the optional collection of other people's files,
// which is not ours to distribute. It lies in GANGLION_CORPUS, or in "shared"
// beside the checkout.
func Corpus(t testing.TB, path string) string {
	t.Helper()
	dir := os.Getenv("GANGLION_CORPUS")
	if dir == "" {
		dir = filepath.Join(Root(), "..", "shared")
	}
	path = filepath.Join(dir, path)
	if _, err := os.Stat(path); err != nil {
		t.Skipf("no third-party sample at %s; set GANGLION_CORPUS", path)
	}
	return path
}

// PeerPath returns a path inside the tree that scripts/fetch-peers unpacks.
func PeerPath(path string) string {
	dir := os.Getenv("GANGLION_PEERS")
	if dir == "" {
		cache, _ := os.UserCacheDir()
		dir = filepath.Join(cache, "ganglion", "peers")
	}
	return filepath.Join(dir, path)
}

// PeerEnv returns an environment in which the unpacked peers find their libraries.
func PeerEnv() []string {
	dirs, _ := filepath.Glob(PeerPath("usr/lib/*-linux-gnu"))
	more, _ := filepath.Glob(PeerPath("lib/*-linux-gnu"))
	dirs = append(append(dirs, more...), PeerPath("usr/lib"))
	return append(os.Environ(), "LD_LIBRARY_PATH="+strings.Join(dirs, ":"))
}

// Peer prepares a command that runs a program of scripts/fetch-peers: stock gmond,
// gmetad, gmetric or gstat, rrdtool, etcd, prometheus, promtool, victoria-metrics and so on.
func Peer(t testing.TB, name string, args ...string) *exec.Cmd {
	t.Helper()
	for _, dir := range []string{"usr/local/bin", "usr/bin", "usr/sbin"} {
		if path, err := exec.LookPath(PeerPath(filepath.Join(dir, name))); err == nil {
			cmd := exec.Command(path, args...)
			cmd.Env = PeerEnv()
			return cmd
		}
	}
	Missing(t, "%s has not been fetched; run `make peers`", name)
	return nil
}

// Tool prepares a command that runs an installed program, such as chromium.
func Tool(t testing.TB, name string, args ...string) *exec.Cmd {
	t.Helper()
	if _, err := exec.LookPath(name); err != nil {
		Missing(t, "%s is not installed", name)
	}
	return exec.Command(name, args...)
}

var builds sync.Map // program name to func() (string, error)

// Ours prepares a command that runs one of our programs, built from this checkout.
func Ours(t testing.TB, name string, args ...string) *exec.Cmd {
	t.Helper()
	once, _ := builds.LoadOrStore(name, sync.OnceValues(func() (string, error) { return build(name) }))
	path, err := once.(func() (string, error))()
	if err != nil {
		t.Fatal(err)
	}
	return exec.Command(path, args...)
}

// build uses the same flags and place as `make build`, so it is usually a no-op.
func build(name string) (string, error) {
	if runtime.GOOS == "windows" {
		return "", errors.New("the end-to-end tests need a Unix system")
	}
	path := filepath.Join(Root(), "bin", name)
	cmd := exec.Command("go", "build", "-trimpath", "-o", path, "./cmd/"+name)
	cmd.Dir = Root()
	cmd.Env = append(os.Environ(), "CGO_ENABLED=0")
	if output, err := cmd.CombinedOutput(); err != nil {
		return "", fmt.Errorf("building %s: %w\n%s", name, err, output)
	}
	return path, nil
}
