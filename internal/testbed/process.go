package testbed

import (
	"io"
	"math/rand/v2"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"testing"
	"time"
)

// Process is a running program. It ends with the test that started it.
type Process struct {
	Cmd     *exec.Cmd
	logPath string
	exited  chan struct{}
}

// Start runs a command in the background. Its output is shown if the test fails.
func Start(t testing.TB, cmd *exec.Cmd) *Process {
	t.Helper()
	return StartLogging(t, cmd, filepath.Join(t.TempDir(), "output"))
}

// StartLogging is like Start, and appends to the given file the output that
// the command does not send elsewhere.
func StartLogging(t testing.TB, cmd *exec.Cmd, path string) *Process {
	t.Helper()
	log, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	if err != nil {
		t.Fatal(err)
	}
	defer log.Close()
	cmd.Stderr = log
	if cmd.Stdout == nil {
		cmd.Stdout = log
	}
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	process := &Process{Cmd: cmd, logPath: log.Name(), exited: make(chan struct{})}
	go func() {
		_ = cmd.Wait()
		close(process.exited)
	}()
	t.Cleanup(func() {
		process.Kill()
		if output := process.Output(); t.Failed() && output != "" {
			t.Logf("%s wrote:\n%s", cmd, output[max(0, len(output)-4000):])
		}
	})
	return process
}

// Output returns what the program has written so far.
func (p *Process) Output() string {
	output, _ := os.ReadFile(p.logPath)
	return string(output)
}

// Exited is closed when the program has ended.
func (p *Process) Exited() <-chan struct{} { return p.exited }

// Stop sends SIGTERM, waits, and returns the exit code.
func (p *Process) Stop() int {
	_ = p.Cmd.Process.Signal(syscall.SIGTERM)
	<-p.exited
	return p.Cmd.ProcessState.ExitCode()
}

// Kill ends the program with no chance to clean up.
func (p *Process) Kill() {
	_ = p.Cmd.Process.Kill()
	<-p.exited
}

// Run runs a command that must succeed, and returns its output.
func Run(t testing.TB, cmd *exec.Cmd) string {
	t.Helper()
	output, err := cmd.CombinedOutput()
	if err != nil {
		t.Fatalf("%s: %v\n%s", cmd, err, output)
	}
	return string(output)
}

// WriteFile writes a file in a new temporary directory and returns its path.
func WriteFile(t testing.TB, name, content string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), name)
	if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

// FreePort returns a loopback port that is free for both TCP and UDP, and stays
// so. It lies below those that the kernel hands out, and until the test ends,
// other tests in any process see that it is taken because its twin is open.
func FreePort(t testing.TB) int {
	t.Helper()
	const first, count = 21000, 10000
	var err error
	for range 1000 {
		port := first + rand.IntN(count)
		var twin net.PacketConn
		if twin, err = net.ListenPacket("udp4", Loopback(port-count)); err != nil {
			continue
		}
		if err = probe(Loopback(port)); err == nil {
			t.Cleanup(func() { _ = twin.Close() })
			return port
		}
		_ = twin.Close()
	}
	t.Fatal("no port is free:", err)
	return 0
}

func probe(address string) error {
	tcp, err := net.Listen("tcp4", address)
	if err != nil {
		return err
	}
	defer tcp.Close()
	udp, err := net.ListenPacket("udp4", address)
	if err != nil {
		return err
	}
	return udp.Close()
}

// Ask connects to a TCP port, sends the request if any, and reads to the end.
func Ask(address, request string) ([]byte, error) {
	conn, err := net.DialTimeout("tcp", address, 5*time.Second)
	if err != nil {
		return nil, err
	}
	defer conn.Close()
	_ = conn.SetDeadline(time.Now().Add(time.Minute))
	if _, err := io.WriteString(conn, request); err != nil {
		return nil, err
	}
	return io.ReadAll(conn)
}

// Eventually retries check until it returns nil, and fails with its last error
// if that takes longer than limit.
func Eventually(t testing.TB, limit time.Duration, check func() error) {
	t.Helper()
	deadline := time.Now().Add(limit)
	for pause := 10 * time.Millisecond; ; pause = min(2*pause, 250*time.Millisecond) {
		err := check()
		if err == nil {
			return
		}
		if time.Now().After(deadline) {
			t.Fatalf("after %v: %v", limit, err)
		}
		time.Sleep(pause)
	}
}
