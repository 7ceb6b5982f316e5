package collect_test

import (
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/ganglion/ganglion/internal/collect/collecttest"
	"github.com/ganglion/ganglion/internal/testbed"
)

func recordOurs(t *testing.T, settings string) *recorder {
	conn, err := net.ListenPacket("udp4", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	return record(t, conn, func(args ...string) *exec.Cmd { return testbed.Ours(t, "gmond", args...) }, settings)
}

// documented returns the first block of code in a language from the manual's page.
func documented(t *testing.T, language string) string {
	page, err := os.ReadFile(filepath.Join(testbed.Root(), "docs", "python-modules.md"))
	if err != nil {
		t.Fatal(err)
	}
	return string(regexp.MustCompile("(?s)```" + language + "\n(.*?)```").FindSubmatch(page)[1])
}

func TestPythonModules(t *testing.T) {
	testbed.Tool(t, "python3")
	dir := collecttest.NewRoot(t)
	dir.Write(t, "spool.py", documented(t, "python"))
	dir.Write(t, "spool.pyconf", strings.ReplaceAll(documented(t, "pyconf"), "/var/spool/jobs", filepath.Dir(dir.Write(t, "jobs/1", ""))))
	for name, rest := range map[string]string{
		"hangs":   `lambda name: time.sleep(600)`,
		"raises":  `lambda name: 1 / 0`,
		"crashes": `lambda name: os._exit(3)`,
		"old":     `lambda name: 1)]` + "\nprint 'x'\nimport no_such_library\n[(1",
		"spoofs":  `lambda name: print("noise") or 7, spoof_host="192.0.2.9:switch1", spoof_name="fan"`,
	} {
		dir.Write(t, name+".py", fmt.Sprintf("import os, time\ndef metric_init(params):\n    return [dict(name='%s:switch1', call_back=%s)]\n", name, rest))
		dir.Write(t, name+".pyconf", fmt.Sprintf(
			"modules { module { name = %[1]s language = python } }\ncollection_group { collect_every = 1 time_threshold = 1 metric { name = %[1]s } }", name))
	}
	start := time.Now()
	ours := recordOurs(t, fmt.Sprintf(`modules { module { name = python_module path = "modpython.so" params = %q } } include("%[1]s/*.pyconf")`, dir))

	if got := ours.await(t, "spool_jobs", start, 1); got.text != "1" {
		t.Errorf("spool_jobs: got %+v", got)
	}
	if got := ours.await(t, "fan:spoofs:switch1", start, 3); got.text != "7" || got.host != "192.0.2.9:switch1" {
		t.Errorf("the spoofed metric: got %+v", got)
	}
	testbed.Eventually(t, time.Minute, func() error {
		for _, cause := range []string{"ZeroDivisionError", "exit status 3", "Python 2", "no value came for hangs"} {
			if !strings.Contains(ours.gmond.Output(), cause) {
				return fmt.Errorf("the log does not say %q", cause)
			}
		}
		return nil
	})
	ours.await(t, "fan:spoofs:switch1", time.Now(), 1)
	if code := ours.gmond.Stop(); code != 0 {
		t.Errorf("exit code %d", code)
	}
	ours.mu.Lock()
	defer ours.mu.Unlock()
	if len(ours.values) != 2 {
		t.Errorf("a failing module sent a value: %v", ours.values)
	}
}

func TestExtrasNeedOneBlock(t *testing.T) {
	start := time.Now()
	ours := recordOurs(t, `modules { module { name = "extras_module" param interval { value = 1 } param ignore { value = "" } } }`)
	if got := ours.await(t, "mem_available", start, 2); got.number <= 0 {
		t.Errorf("mem_available: got %+v", got)
	}
	testbed.Eventually(t, time.Minute, func() error {
		for _, v := range ours.since("tx_bytes_lo", start) {
			if v.number > 0 {
				return nil
			}
		}
		return fmt.Errorf("gmond does not see its own packets")
	})
	if log := ours.gmond.Output(); strings.Contains(log, "extras_module") {
		t.Errorf("absent hardware must be silent, but the log has:\n%s", log)
	}
}
