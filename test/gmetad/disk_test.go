package gmetad_test

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/ganglion/ganglion/internal/testbed"
)

// unprivileged starts a gmetad that gives up root, on a tree in which it may not write.
func unprivileged(t *testing.T, settings string) (process *testbed.Process, xml string) {
	parent, err := os.MkdirTemp("", "tree") // Others cannot enter t.TempDir.
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = os.Remove(parent) })
	if err := os.Chmod(parent, 0o555); err != nil {
		t.Fatal(err)
	}
	port := testbed.FreePort(t)
	settings += fmt.Sprintf("rrd_rootdir %s\nbind_address 127.0.0.1\nhttp_listen off\nxml_port %d\ninteractive_port %d\n", parent, port, testbed.FreePort(t))
	path := testbed.WriteFile(t, "gmetad.conf", settings+steadySource(t, "c", hostXML("n1", 0)))
	return testbed.Start(t, testbed.Ours(t, "gmetad", "-f", "-c", path)), testbed.Loopback(port)
}

func awaitOutput(t *testing.T, process *testbed.Process, text string) {
	t.Helper()
	testbed.Eventually(t, patience, func() error {
		if !strings.Contains(process.Output(), text) {
			return fmt.Errorf("the log lacks %q", text)
		}
		return nil
	})
}

func TestTreeOfAnotherUserIsRefused(t *testing.T) {
	t.Parallel()
	process, _ := unprivileged(t, "")
	awaitOutput(t, process, "setuid_username")
}

func TestWithoutRRDsNoDirectoryIsNeeded(t *testing.T) {
	t.Parallel()
	process, xml := unprivileged(t, "write_rrds off\n")
	awaitAnswer(t, xml, "", `<HOST NAME="n1"`)
	awaitOutput(t, process, "cannot write the health history")
	if code := process.Stop(); code != 0 {
		t.Errorf("gmetad exits with %d", code)
	}
}

// The disk is a small tmpfs that only this gmetad sees.
func TestSmallDiskThatIsReadOnlyAndThenFull(t *testing.T) {
	t.Parallel()
	if os.Geteuid() != 0 || testbed.Tool(t, "unshare", "--mount", "true").Run() != nil {
		t.Skip("it needs the right to make a mount namespace")
	}
	confined := testbed.Maker{Name: ours.Name, Command: func(t testing.TB, name string, args ...string) *exec.Cmd {
		gmetad := ours.Command(t, name, args...)
		const script = `mount -t tmpfs -o size=20m,ro tmpfs "$(sed -n 's/^rrd_rootdir "\(.*\)"/\1/p' "$5")" && exec "$@"`
		return testbed.Tool(t, "unshare", append([]string{"--mount", "sh", "-c", script, "sh"}, gmetad.Args...)...)
	}}
	var metrics atomic.Value
	metrics.Store(gauge("first", 1))
	source := testbed.ServeXML(t, func() string { return gmondXML("c", time.Now().Unix(), hostXML("n1", 0, metrics.Load().(string))) })
	server := testbed.StartGmetad(t, confined, "", shortArchives+"data_source c 1 "+source)
	pid := fmt.Sprint(server.Cmd.Process.Pid)
	inside := filepath.Join("/proc", pid, "root", server.RRDs)
	awaitAPI := func(path string, patterns ...string) {
		t.Helper()
		awaitAnswer(t, server.HTTP, "GET /api/v1/"+path+" HTTP/1.0\r\n\r\n", patterns...)
	}

	awaitAPI("status", "RRD files cannot be written[^}]*read-only file system")
	awaitAPI("graph?c=c&h=n1&m=first&r=60s", `[\[,]1,`)
	testbed.Run(t, testbed.Tool(t, "nsenter", "--mount", "--target", pid, "mount", "-o", "remount,rw", server.RRDs))
	awaitRow(t, inside+"/c/n1/first.rrd", 1)
	awaitAPI("status", `"troubles":\[\]`)

	if os.WriteFile(inside+"/filler", make([]byte, 20<<20), 0o600) == nil {
		t.Fatal("the disk did not fill")
	}
	metrics.Store(gauge("first", 2) + gauge("second", 3))
	awaitAPI("status", "lack of disk space")
	awaitRow(t, inside+"/c/n1/first.rrd", 2)
	if err := os.Remove(inside + "/filler"); err != nil {
		t.Fatal(err)
	}
	awaitRow(t, inside+"/c/n1/second.rrd", 3)
	awaitAPI("status", `"troubles":\[\]`)
}
