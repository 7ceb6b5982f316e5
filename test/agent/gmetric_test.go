package agent_test

import (
	"bytes"
	"fmt"
	"net"
	"os/exec"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/ganglion/ganglion/internal/testbed"
)

// tap is a UDP port that keeps what gmetric sends to it.
type tap struct {
	t        *testing.T
	conn     net.PacketConn
	settings string
}

func newTap(t *testing.T) *tap {
	conn, err := net.ListenPacket("udp4", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { conn.Close() })
	return &tap{t, conn, fmt.Sprintf("udp_send_channel { host = 127.0.0.1 port = %d }\n", conn.LocalAddr().(*net.UDPAddr).Port)}
}

type outcome struct {
	code      int
	stderr    string
	datagrams []string
}

func (tap *tap) run(cmd *exec.Cmd) (o outcome) {
	var stderr bytes.Buffer
	cmd.Stderr = &stderr
	if stdout, err := cmd.Output(); cmd.ProcessState == nil || len(stdout) > 0 {
		tap.t.Fatalf("%s: %v: %s", cmd, err, stdout)
	}
	o.code, o.stderr = cmd.ProcessState.ExitCode(), stderr.String()
	_, _ = tap.conn.WriteTo(nil, tap.conn.LocalAddr()) // marks the end
	_ = tap.conn.SetReadDeadline(time.Now().Add(patience))
	for buffer := make([]byte, 2000); ; {
		size, _, err := tap.conn.ReadFrom(buffer)
		if err != nil {
			tap.t.Fatal(err)
		}
		if size == 0 {
			return o
		}
		o.datagrams = append(o.datagrams, string(buffer[:size]))
	}
}

func TestGmetricAgreesWithStock(t *testing.T) {
	t.Parallel()
	tap := newTap(t)
	plain := testbed.WriteFile(t, "send.conf", tap.settings)
	both := testbed.WriteFile(t, "both.conf", tap.settings+tap.settings+"globals { override_hostname = alias override_ip = 192.0.2.40 }")
	named := testbed.WriteFile(t, "named.conf", tap.settings+"globals { override_hostname = alias }")
	// No gmond can run with this one, but a host with only gmetric may have it.
	idle := testbed.WriteFile(t, "idle.conf", tap.settings+`globals { mute = yes deaf = yes }
		tcp_accept_channel { port = 1 acl { access { ip = head mask = 32 action = deny } } }
		collection_group { metric { name_match = "(" } }`)
	none := testbed.WriteFile(t, "none.conf", "")
	lines := []string{
		"-n|m|-v|hello world|-t|string", "-n|m|-v||-t|string|-D||-T||-C||-g|", "-n|g:c <&>|-v|é|-t|string|-u|°C",
		"-n|m|-v|42.50|-t|float|-u|req/s|-x|30|-d|3600|-g|web,front end,,|-C|other|-D|A \"text\"|-T|A title",
		"--name=m|--val|1|--ty|uint8|stray|--tmax|0x10", "-nm|-v-8|-tint8|-x|-1",
		"-S|192.0.2.1:dev|-H", "-S|192.0.2.1:dev|-H|-n|m|-g|a", "-S|a:b|-n|m|-v|1|-t|int32", "-S|nocolon|-n|m|-v|1|-t|int32",
		"-H", "", "-n|m|-v|1", "-n|m|-t|float", "-v|1|-t|float", "-n|m|-n|m|-v|1|-t|float", "--bogus", "-n|m|-v|1|-t|float|-x|soon",
		"-n|m|-v|1|-t|uint64", "-n|m|-v|1|-t|Float", "-n|a\"b|-v|1|-t|float", "-n|m|-v|a\"b|-t|string", "-n|m|-v|1|-t|float|-u|\"",
		"-n|m|-v|1|-t|float|-D|" + strings.Repeat("x", 1500),
	}
	for _, slope := range []string{"zero", "positive", "negative", "both", "derivative", "Both", "other"} {
		lines = append(lines, "-n|m|-v|1|-t|double|-s|"+slope)
	}
	for _, value := range []string{
		"1.5", "999", "nan", "-NaN", "inf", "+Infinity", "0x10", "0x1.8p1", "0x", " 1", "1 ", " ", "", "1e", "1e999", ".5", "5.", ".", "--1", "1,5", "1_0", "12abc",
	} {
		lines = append(lines, "-n|m|-t|int8|-v|"+value)
	}
	compare := func(path, line string) {
		args := append([]string{"-c", path}, strings.Split(line, "|")...)
		want, got := tap.run(testbed.Peer(t, "gmetric", args...)), tap.run(testbed.Ours(t, "gmetric", args...))
		if got.code != want.code || !slices.Equal(got.datagrams, want.datagrams) || got.code != 0 && got.stderr == "" {
			t.Errorf("%.80s:\n ours %#v\nstock %#v", line, got, want)
		}
	}
	for _, line := range lines {
		compare(plain, line)
	}
	for _, path := range []string{both, named, idle, none, none + ".absent"} {
		compare(path, "-n|m|-v|1|-t|float")
		compare(path, "-n|m|-v|1|-t|float|-S|a:b")
	}

	oversize := tap.run(testbed.Ours(t, "gmetric", "-c", plain, "-n", "m", "-t", "string", "-v", strings.Repeat("x", 1500)))
	if oversize.code != 1 || len(oversize.datagrams) > 0 {
		t.Errorf("an oversize value gave exit code %d and %d datagrams", oversize.code, len(oversize.datagrams))
	}
}

func TestGmetricReachesTheLiveChannelsAndReportsTheDead(t *testing.T) {
	t.Parallel()
	tap := newTap(t)
	path := testbed.WriteFile(t, "send.conf", fmt.Sprintf("udp_send_channel { host = 127.0.0.1 port = %d }\n", testbed.FreePort(t))+tap.settings)
	for _, run := range []program{testbed.Peer, testbed.Ours} {
		if got := tap.run(run(t, "gmetric", "-c", path, "-n", "m", "-v", "1", "-t", "float")); got.code != 1 || len(got.datagrams) != 2 {
			t.Errorf("%#v", got)
		}
	}
}

func TestBatchSendsWhatSeparateStockCallsDo(t *testing.T) {
	t.Parallel()
	tap := newTap(t)
	path := testbed.WriteFile(t, "send.conf", tap.settings)
	var want []string
	for _, line := range []string{
		"-n|waiting|-v|42|-t|double|-g|jobs",
		"-n|disk state|-v|it's fine|-t|string|-g|a,b|-T|The \"state\"|-d|90|-S|192.0.2.7:ups",
		"-n|served|-v|1.5e9|-t|double|-g|jobs|-s|positive|-u|req",
	} {
		want = append(want, tap.run(testbed.Peer(t, "gmetric", append([]string{"-c", path}, strings.Split(line, "|")...)...)).datagrams...)
	}
	input := `waiting 42
# A comment, and a blank line.

'disk state'	"it's fine" Type=STRING group=a,b title='The "state"' dmax=90 spoof=192.0.2.7:ups
late 1,5
lonely
odd 1 colour=red
open "1
  served 1.5e9 slope=positive units=req`
	cmd := testbed.Ours(t, "gmetric", "-c", path, "--batch")
	cmd.Stdin = strings.NewReader("# Lone carriage returns would hide it all in this comment.\rwaiting 42\r")
	if got := tap.run(cmd); got.code != 1 || !strings.Contains(got.stderr, "carriage return") {
		t.Errorf("got %#v", got)
	}
	for _, saved := range []string{input, "\ufeff" + strings.ReplaceAll(input, "\n", "\r\n")} {
		cmd := testbed.Ours(t, "gmetric", "-c", path, "--batch", "-g", "jobs")
		cmd.Stdin = strings.NewReader(saved)
		got := tap.run(cmd)
		if got.code != 1 || !slices.Equal(got.datagrams, want) {
			t.Errorf("got %#v\nwant %q", got, want)
		}
		for _, complaint := range []string{`line 5: the value "1,5"`, "line 6: want NAME VALUE", `line 7: the key "colour"`, "line 8: the quote", "4 of 9"} {
			if !strings.Contains(got.stderr, complaint) {
				t.Errorf("no %q in:\n%s", complaint, got.stderr)
			}
		}
	}
}
