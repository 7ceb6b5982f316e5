//go:build linux

package main

import (
	"crypto/sha256"
	"embed"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/ganglion/ganglion/internal/testbed"
)

func must(t testing.TB, err error) {
	if err != nil {
		t.Fatal(err)
	}
}

// Cached returns a directory in the peers' cache, which fill makes the first time.
func Cached(t testing.TB, name string, fill func(dir string)) string {
	dir := testbed.PeerPath(filepath.Join("lab", name))
	must(t, os.MkdirAll(filepath.Dir(dir), 0o755))
	lock, err := os.Create(dir + ".lock")
	must(t, err)
	defer lock.Close()
	must(t, syscall.Flock(int(lock.Fd()), syscall.LOCK_EX))
	complete := filepath.Join(dir, ".complete")
	if _, err := os.Stat(complete); err != nil {
		t.Logf("making %s", dir)
		must(t, errors.Join(os.RemoveAll(dir), os.Mkdir(dir, 0o755)))
		fill(dir)
		must(t, os.WriteFile(complete, nil, 0o644))
	}
	return dir
}

// versioned adds to a name in the cache a digest of what it is made from.
func versioned(name string, sources ...string) string {
	return fmt.Sprintf("%s-%.4x", name, sha256.Sum256([]byte(strings.Join(sources, "\n"))))
}

// Maven fetches artifacts, each "group:artifact:version[:classifier]", with all that
// they need, and returns their class path.
func Maven(t testing.TB, name string, artifacts ...string) string {
	dir := Cached(t, versioned(name, artifacts...), func(dir string) {
		var pom strings.Builder
		pom.WriteString("<project><modelVersion>4.0.0</modelVersion><groupId>lab</groupId><artifactId>lab</artifactId><version>1</version><dependencies>\n")
		for _, artifact := range artifacts {
			parts := append(strings.Split(artifact, ":"), "")
			fmt.Fprintf(&pom, "<dependency><groupId>%s</groupId><artifactId>%s</artifactId><version>%s</version><classifier>%s</classifier></dependency>\n",
				parts[0], parts[1], parts[2], parts[3])
		}
		pom.WriteString("</dependencies></project>\n")
		path := filepath.Join(dir, "pom.xml")
		must(t, os.WriteFile(path, []byte(pom.String()), 0o644))
		testbed.Run(t, testbed.Tool(t, "mvn", "--batch-mode", "--quiet", "--file", path, "dependency:copy-dependencies",
			"-DincludeScope=runtime", "-Dmdep.prependGroupId", "-DoutputDirectory="+dir))
	})
	return filepath.Join(dir, "*")
}

// Conda installs packages from conda-forge, and returns their prefix.
func Conda(t testing.TB, name string, packages ...string) string {
	return filepath.Join(Cached(t, versioned(name, packages...), func(dir string) {
		args := []string{"create", "--yes", "--quiet", "--prefix", filepath.Join(dir, "env"), "--channel", "conda-forge"}
		testbed.Run(t, testbed.Tool(t, "micromamba", append(args, packages...)...))
	}), "env")
}

// Java prepares a JVM that is sparing with memory and CPU, since many share the machine.
func Java(t testing.TB, heapMB int, classpath string, args ...string) *exec.Cmd {
	return testbed.Tool(t, "java", append([]string{
		fmt.Sprintf("-Xmx%dm", heapMB), "-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC", "-XX:-UsePerfData",
		"-Djava.net.preferIPv4Stack=true", "-cp", classpath,
	}, args...)...)
}

//go:embed clients/*.java
var javaSources embed.FS

// CompileJava compiles a class in clients, and returns the class path with it added.
func CompileJava(t testing.TB, classpath, class string) string {
	read := func(class string) string {
		source, err := javaSources.ReadFile("clients/" + class + ".java")
		must(t, err)
		return string(source)
	}
	return Cached(t, versioned(class, classpath, read("Probe"), read(class)), func(dir string) {
		args := []string{"-J-XX:TieredStopAtLevel=1", "-proc:none", "-cp", classpath, "-d", dir}
		for _, class := range []string{"Probe", class} {
			path := filepath.Join(dir, class+".java")
			must(t, os.WriteFile(path, []byte(read(class)), 0o644))
			args = append(args, path)
		}
		testbed.Run(t, testbed.Tool(t, "javac", args...))
	}) + ":" + classpath
}

// JavaClient prepares a command that runs a class in clients.
func JavaClient(t testing.TB, classpath, class string, args ...string) *exec.Cmd {
	return Java(t, 256, CompileJava(t, classpath, class), append([]string{class}, args...)...)
}
