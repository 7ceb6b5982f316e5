package daemon

import (
	"errors"
	"flag"
	"fmt"
	"net"
	"os"
	"os/exec"
	"os/user"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/ganglion/ganglion/internal/testbed"
)

// With this variable set, the test binary is a small daemon.
const sampleVariable = "GANGLION_SAMPLE_DAEMON"

func TestMain(m *testing.M) {
	if os.Getenv(sampleVariable) != "" {
		os.Exit(sampleDaemon())
	}
	os.Exit(m.Run())
}

func sampleDaemon() int {
	options := Options{Name: "sample"}
	flag.BoolVar(&options.Background, "background", false, "")
	flag.StringVar(&options.PIDFile, "pid", "", "")
	name := flag.String("user", "root", "")
	flag.Parse()
	time.AfterFunc(2*time.Minute, func() { os.Exit(9) })
	syscall.Umask(0)

	d, err := Start(options)
	if err != nil {
		return Fail("sample", err)
	}
	defer d.Close()
	if err := d.DropPrivileges(*name); err != nil {
		return Fail("sample", err)
	}
	reloads := []error{errors.New("bad file"), nil}
	d.Wait(func() (err error) {
		err, reloads = reloads[0], reloads[1:]
		d.Log.Info("reloading", "troubles", len(d.Troubles()))
		return err
	})
	d.Log.Info("stopping", "troubles", len(d.Troubles()))
	return 0
}

func sample(args ...string) *exec.Cmd {
	cmd := exec.Command(os.Args[0], args...)
	cmd.Env = append(os.Environ(), sampleVariable+"=1")
	return cmd
}

// startInBackground returns once the first process has exited and the daemon
// has let go of its output.
func startInBackground(t *testing.T, args ...string) (pid int, pidFile string) {
	t.Helper()
	pidFile = testbed.WriteFile(t, "pid", "2147483646\n") // a stale one
	testbed.Run(t, sample(append(args, "-background", "-pid", pidFile)...))
	text, _ := os.ReadFile(pidFile)
	pid, err := strconv.Atoi(strings.TrimSuffix(string(text), "\n"))
	if err != nil {
		t.Fatal(err)
	}
	process, _ := os.FindProcess(pid)
	t.Cleanup(func() { _ = process.Kill() })
	return pid, pidFile
}

func statusField(t *testing.T, path, name string) string {
	t.Helper()
	status, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	_, rest, _ := strings.Cut(string(status), "\n"+name+":")
	line, _, _ := strings.Cut(rest, "\n")
	return strings.Join(strings.Fields(line), " ")
}

func TestBackground(t *testing.T) {
	pid, pidFile := startInBackground(t)
	status := fmt.Sprintf("/proc/%d/status", pid)
	if session := statusField(t, status, "NSsid"); !strings.HasSuffix(session, strconv.Itoa(pid)) {
		t.Errorf("process %d is in session %s", pid, session)
	}
	if umask := statusField(t, status, "Umask"); umask != "0002" {
		t.Errorf("the umask is %s", umask)
	}

	output, err := sample("-background", "-pid", pidFile).CombinedOutput()
	if err == nil || !strings.Contains(string(output), fmt.Sprint("already running as process ", pid)) {
		t.Errorf("a second daemon: %v, %q", err, output)
	}

	_ = syscall.Kill(pid, syscall.SIGTERM)
	testbed.Eventually(t, time.Minute, func() error {
		if _, err := os.Stat(pidFile); err == nil {
			return errors.New("the pid file is still there")
		}
		return nil
	})
}

func TestPIDFileIsNeverWrittenThroughALink(t *testing.T) {
	target, link := testbed.WriteFile(t, "target", "precious"), filepath.Join(t.TempDir(), "pid")
	if err := errors.Join(os.Symlink(target, link), writePIDFile(link)); err != nil {
		t.Fatal(err)
	}
	if text, _ := os.ReadFile(target); string(text) != "precious" {
		t.Errorf("the target now holds %q", text)
	}
}

func TestEveryThreadLosesRoot(t *testing.T) {
	if os.Geteuid() != 0 {
		testbed.Missing(t, "dropping privileges needs root")
	}
	nobody, err := user.Lookup("nobody")
	if err != nil {
		t.Fatal(err)
	}
	pid, _ := startInBackground(t, "-user", "nobody")
	threads, _ := filepath.Glob(fmt.Sprintf("/proc/%d/task/*/status", pid))
	if len(threads) < 2 {
		t.Fatalf("threads: %v", threads)
	}
	four := func(id string) string { return strings.TrimSpace(strings.Repeat(id+" ", 4)) }
	for _, thread := range threads {
		for name, want := range map[string]string{"Uid": four(nobody.Uid), "Gid": four(nobody.Gid), "Groups": nobody.Gid, "CapPrm": "0000000000000000"} {
			if got := statusField(t, thread, name); got != want {
				t.Errorf("%s: %s is %s, want %s", thread, name, got, want)
			}
		}
	}

	cmd := sample("-background", "-user", "no-such-user")
	if output, _ := cmd.CombinedOutput(); cmd.ProcessState.ExitCode() != 1 || !strings.Contains(string(output), "create the user") {
		t.Errorf("an unknown user: %v, %q", cmd.ProcessState, output)
	}
}

func TestSystemdHearsOfEachStage(t *testing.T) {
	socket := filepath.Join(t.TempDir(), "n")
	systemd, err := net.ListenPacket("unixgram", socket)
	if err != nil {
		t.Fatal(err)
	}
	defer systemd.Close()
	expect := func(want string) {
		t.Helper()
		buffer := make([]byte, 100)
		_ = systemd.SetDeadline(time.Now().Add(time.Minute))
		if n, _, err := systemd.ReadFrom(buffer); err != nil || !strings.HasPrefix(string(buffer[:n]), want) {
			t.Fatalf("got %q, %v; want %q", buffer[:n], err, want)
		}
	}

	cmd := sample()
	cmd.Env = append(cmd.Env, "NOTIFY_SOCKET="+socket)
	process := testbed.Start(t, cmd)
	expect("READY=1")
	for range 2 {
		_ = cmd.Process.Signal(syscall.SIGHUP)
		expect("RELOADING=1\nMONOTONIC_USEC=")
		expect("READY=1")
	}
	if code := process.Stop(); code != 0 {
		t.Errorf("SIGTERM: exit %d", code)
	}
	expect("STOPPING=1")
	for _, want := range []string{`error="bad file"`, "reloading troubles=1", "stopping troubles=0"} {
		if !strings.Contains(process.Output(), want) {
			t.Errorf("the log lacks %q", want)
		}
	}
}
