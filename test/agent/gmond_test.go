package agent_test

import (
	"fmt"
	"net"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/ganglion/ganglion/internal/testbed"
	"github.com/ganglion/ganglion/xdrproto"
)

const self = "127.0.0.1"

func TestReportsAgreeWithStock(t *testing.T) {
	t.Parallel()
	path := testbed.WriteFile(t, "gmond.conf", basics+loopback(testbed.FreePort(t))+measuring(7))
	ours := testbed.Run(t, testbed.Ours(t, "gmond", "-c", path, "-m"))
	for line := range strings.Lines(testbed.Run(t, testbed.Peer(t, "gmond", "-c", path, "-m"))) {
		if !strings.Contains(ours, line) {
			t.Errorf("-m lacks %q", line)
		}
	}
	if got, want := testbed.Run(t, testbed.Ours(t, "gmond", "-c", path, "-b")), testbed.Run(t, testbed.Peer(t, "gmond", "-c", path, "-b")); got != want {
		t.Errorf("-b printed %q, want %q", got, want)
	}
	printed := testbed.WriteFile(t, "default.conf", testbed.Run(t, testbed.Ours(t, "gmond", "-t")))
	testbed.Run(t, testbed.Ours(t, "gmond", "--check", "-c", printed))
}

func TestRefusalsExitWithOne(t *testing.T) {
	t.Parallel()
	running := startLocal(t, testbed.Ours, "")
	misspelt := testbed.WriteFile(t, "bad.conf", basics+"globals { mutte = yes }")
	module := testbed.WriteFile(t, "module.conf", basics+"modules { module { name = etcd_module param urll { value = x } } }")
	for want, args := range map[string][]string{
		"bad.conf:2:":            {"-c", misspelt},
		"module.conf:2:":         {"--check", "-c", module},
		"absent":                 {"-c", misspelt + ".absent"},
		"not supported":          {"-r", misspelt},
		"address already in use": {"-c", running.path},
	} {
		cmd := testbed.Ours(t, "gmond", args...)
		if output, _ := cmd.CombinedOutput(); cmd.ProcessState.ExitCode() != 1 || !strings.Contains(string(output), want) {
			t.Errorf("%v: %s: %s", args, cmd.ProcessState, output)
		}
	}
}

func TestCheckReadsAnExportersFiles(t *testing.T) {
	t.Parallel()
	bad := testbed.WriteFile(t, "bad", "two\nlines\n")
	for _, c := range []struct {
		param, file, want string
		status            int
	}{
		{"ca_file", bad, "holds no certificate", 1},
		{"token_file", bad, "must hold one line", 1},
		{"token_file", bad + ".absent", "bad.absent", 0},
	} {
		block := fmt.Sprintf(`modules { module { name = prometheus_module param url { value = "https://localhost:1" } param %s { value = %q } } }`, c.param, c.file)
		cmd := testbed.Ours(t, "gmond", "--check", "-c", testbed.WriteFile(t, "gmond.conf", basics+block))
		if output, _ := cmd.CombinedOutput(); cmd.ProcessState.ExitCode() != c.status || !strings.Contains(string(output), c.want) {
			t.Errorf("%s %s: %s: %s", c.param, c.file, cmd.ProcessState, output)
		}
	}
}

func TestDaemonizesAndDropsPrivileges(t *testing.T) {
	t.Parallel()
	port, pidFile := testbed.FreePort(t), filepath.Join(t.TempDir(), "pid")
	path := testbed.WriteFile(t, "gmond.conf", loopback(port)+measuring(1))
	testbed.Run(t, testbed.Ours(t, "gmond", "-c", path, "-p", pidFile, "-l", "7,8,9"))
	written, _ := os.ReadFile(pidFile)
	pid, err := strconv.Atoi(strings.TrimSpace(string(written)))
	if err != nil {
		t.Fatal(err)
	}
	if daemon, err := os.FindProcess(pid); err == nil {
		defer daemon.Kill() //nolint:errcheck // It may have ended.
	}
	g := &gmond{t: t, address: fmt.Sprint("127.0.0.1:", port)}
	g.await(func(c *cluster) error {
		if location := c.host(self).get("LOCATION"); location != "7,8,9" {
			return fmt.Errorf("the location is %q", location)
		}
		return nil
	})
	if status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", pid)); err == nil && regexp.MustCompile(`Uid:.*\b0\b`).Match(status) {
		t.Errorf("still root:\n%s", status)
	}
}

func TestReloadKeepsTheState(t *testing.T) {
	t.Parallel()
	g := startLocal(t, testbed.Ours, measuring(1))
	report(t, g.dial(g.address), "192.0.2.7:ups", "battery", "full")
	g.await(shows("192.0.2.7", "battery", "full"))
	started := g.await(has(stockNames(), self)).host(self).get("GMOND_STARTED")
	original, _ := os.ReadFile(g.path)
	reload := func(more string) {
		if err := os.WriteFile(g.path, append(original, more...), 0o600); err != nil {
			t.Fatal(err)
		}
		_ = g.Cmd.Process.Signal(syscall.SIGHUP)
	}

	added := fmt.Sprint("127.0.0.1:", testbed.FreePort(t))
	reload(`cluster { name = renamed } globals { gexec = yes allow_extra_data = no tags = "a,b" }
		tcp_accept_channel { bind = 127.0.0.1 port = ` + strings.TrimPrefix(added, "127.0.0.1:") + " }")
	g.address = added
	g.await(shows(self, "gexec", "ON"))
	reload("cluster { name = broken } nonsense")
	g.awaitLog("nonsense")
	state := g.await(shows("192.0.2.7", "battery", "full"))
	if host := state.host(self); state.get("NAME") != "renamed" || host.get("GMOND_STARTED") != started || host.get("TAGS") != "a,b" ||
		len(state.metric("192.0.2.7", "battery").Children) > 0 {
		t.Errorf("after two reloads: %v", flatten(state))
	}
	if code := g.Stop(); code != 0 {
		t.Errorf("SIGTERM gave exit code %d", code)
	}
}

func TestOverriddenHostReachesStock(t *testing.T) {
	t.Parallel()
	stock := startLocal(t, testbed.Peer, "")
	path := testbed.WriteFile(t, "gmond.conf", basics+deaf+measuring(1)+"globals { override_hostname = alias.example override_ip = 192.0.2.40 }"+
		"udp_send_channel { host = 127.0.0.1 port = "+strings.TrimPrefix(stock.address, "127.0.0.1:")+" }")
	testbed.Start(t, testbed.Ours(t, "gmond", "-c", path))
	if name := stock.await(has(stockNames(), "192.0.2.40")).host("192.0.2.40").get("NAME"); name != "alias.example" {
		t.Errorf("stock calls it %q", name)
	}
}

func TestMuteGmondOnlyAsksForMetadata(t *testing.T) {
	t.Parallel()
	tap := newTap(t)
	g := startLocal(t, testbed.Ours, tap.settings+measuring(1)+"globals { mute = yes }")
	captures := map[string]string{}
	for _, capture := range testbed.Captures(t) {
		captures[capture.Label] = string(capture.Datagram)
	}
	conn, buffer := g.dial(g.address), make([]byte, 2000)
	testbed.Eventually(t, patience, func() error {
		send(t, conn, []byte(captures["handmade-orphan-spoof.133"]))
		_ = tap.conn.SetReadDeadline(time.Now().Add(2 * time.Second))
		size, _, err := tap.conn.ReadFrom(buffer)
		if err == nil && string(buffer[:size]) != captures["gmond-request-spoof.136.orphan"] {
			t.Fatalf("it sent %q", buffer[:size])
		}
		return err
	})
	if state := g.await(shows("192.0.2.10", "orphan", "1")); len(state.Children) != 1 {
		t.Errorf("hosts: %v", flatten(state))
	}
}

func TestBadDatagramsAreCountedAndHurtNobody(t *testing.T) {
	t.Parallel()
	g := startLocal(t, testbed.Ours, selfReport+"globals { max_hosts = 2 max_metrics_per_host = 50 }")
	g.await(shows(self, "gmond_dropped_malformed", "0"))
	conn, device := g.dial(g.address), []byte("192.0.2.7:ups")
	encode := func(p xdrproto.Packet) []byte { return p.Append(nil) }
	whole := encode(xdrproto.Packet{Kind: xdrproto.KindString, Name: []byte("cut"), Text: []byte("abcd5678")})
	send(t, conn, whole[:len(whole)-4], []byte{}, []byte("GET / HTTP/1.0\r\n\r\n"),
		encode(xdrproto.Packet{Kind: xdrproto.KindString, Name: []byte("big"), Text: make([]byte, 1500)}),
		encode(xdrproto.Packet{Kind: xdrproto.KindRequest, Host: []byte("192.0.2.8:ghost"), Spoof: true, Name: []byte("m")}),
		encode(xdrproto.Packet{Kind: xdrproto.KindUint32, Host: device, Spoof: true, Name: []byte("format"), Format: []byte("%s"), Number: 7}),
		encode(xdrproto.Packet{Kind: xdrproto.KindUint32, Host: device, Spoof: true, Name: []byte("location"), Format: []byte("%u"), Number: 7}))
	report(t, conn, string(device), `a&b <"température">`, "wrqm/s & 'é'\n")
	report(t, conn, string(device), "\x00\x01\xff", "\x1b\xfe")
	for i := range 50 {
		report(t, conn, string(device), fmt.Sprint("m", i), "1")
	}
	report(t, conn, "192.0.2.9:third", "m", "1")

	for name, count := range map[string]string{"dropped_malformed": "3", "dropped_oversize": "1", "refused_hosts": "2", "refused_host_metrics": "6", "dropped_limit": "8"} {
		g.await(shows(self, "gmond_"+name, count))
	}
	g.await(shows("192.0.2.7", "format", "7"))
	g.await(shows("192.0.2.7", `a&b <"température">`, "wrqm/s & 'é'\n"))
	g.awaitLog("max_hosts", "sender=127.0.0.1")
}

func TestKernelDropsAreCounted(t *testing.T) {
	t.Parallel()
	port := testbed.FreePort(t)
	g := startLocal(t, testbed.Ours, selfReport+fmt.Sprintf("udp_recv_channel { bind = 127.0.0.1 port = %d buffer = 8192 }", port))
	g.await(shows(self, "gmond_dropped_kernel", "0"))
	conn := g.dial(fmt.Sprint("127.0.0.1:", port))
	testbed.Run(t, testbed.Tool(t, "sh", "-c", fmt.Sprint("kill -STOP ", g.Cmd.Process.Pid)))
	for range 500 {
		_, _ = conn.Write([]byte("junk"))
	}
	testbed.Run(t, testbed.Tool(t, "sh", "-c", fmt.Sprint("kill -CONT ", g.Cmd.Process.Pid)))
	g.await(func(c *cluster) error {
		lost, _ := strconv.Atoi(c.metric(self, "gmond_dropped_kernel").get("VAL"))
		read, _ := strconv.Atoi(c.metric(self, "gmond_dropped_malformed").get("VAL"))
		if lost == 0 || lost+read != 500 {
			return fmt.Errorf("of 500 datagrams, %d were read and %d lost", read, lost)
		}
		return nil
	})
}

func TestStalledClientsHoldUpNobody(t *testing.T) {
	t.Parallel()
	g := startLocal(t, testbed.Ours, selfReport+"globals { max_connections = 20 }")
	// More XML than a connection's buffers hold.
	var input strings.Builder
	for i := range 1500 {
		fmt.Fprintf(&input, "m%d 1 desc=%s\n", i, strings.Repeat("&", 1000))
	}
	fill := testbed.Ours(t, "gmetric", "-c", g.path, "--batch")
	fill.Stdin = strings.NewReader(input.String())
	testbed.Run(t, fill)
	for range 300 {
		client, err := net.Dial("tcp", g.address)
		if err != nil {
			t.Fatal(err)
		}
		defer client.Close()
		_ = client.(*net.TCPConn).SetReadBuffer(4096)
	}
	report(t, g.dial(g.address), "", "latest", "here")
	g.await(shows(self, "latest", "here"))
	g.await(func(c *cluster) error {
		if displaced, _ := strconv.Atoi(c.metric(self, "gmond_clients_displaced").get("VAL")); displaced < 200 {
			return fmt.Errorf("%d clients were displaced", displaced)
		}
		return nil
	})
}

func TestLimitsBoundResidentMemory(t *testing.T) {
	t.Parallel()
	for limit, counter := range map[string]string{
		"max_state_mb = 8": "state", "max_hosts = 3": "hosts", "max_series = 1000": "series", "max_metrics_per_host = 50": "host_metrics",
	} {
		g := startLocal(t, testbed.Ours, selfReport+"globals { "+limit+" }")
		g.await(shows(self, "gmond_refused_"+counter, "0"))
		// Held in full, these would take 150 MB.
		var input strings.Builder
		for i := range 20000 {
			fmt.Fprintf(&input, "m%d 1 spoof=%d:h desc=%s\n", i, i/1000, strings.Repeat("&", 1000))
		}
		flood := testbed.Ours(t, "gmetric", "-c", g.path, "--batch")
		flood.Stdin = strings.NewReader(input.String())
		testbed.Run(t, flood)
		g.await(func(c *cluster) error {
			if refused := number(c.metric(self, "gmond_refused_"+counter).get("VAL")); !(refused > 0) {
				return fmt.Errorf("%s refused %v packets", limit, refused)
			}
			return nil
		})
		status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", g.Cmd.Process.Pid))
		if err != nil {
			testbed.Missing(t, "cannot read a process's memory use: %v", err)
		}
		if peak := number(string(regexp.MustCompile(`VmHWM:\s*(\d+)`).FindSubmatch(status)[1])); peak > 64<<10 {
			t.Errorf("with %s, gmond reached %v kB", limit, peak)
		}
		g.Kill()
	}
}
