package collect_test

import (
	"context"
	"fmt"
	"maps"
	"math"
	"net"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/ganglion/ganglion/internal/testbed"
)

const (
	// period is longer than the second for which stock caches /proc/stat.
	period = 2
	window = 16 * time.Second
	// The load: packets each way per second, and their size on an Ethernet link.
	packetRate, payload, frame = 500, 1000, 1042
)

// everyMetric loads all of Debian's modules and sends all their metrics at each period.
func everyMetric(t *testing.T) string {
	found, _ := filepath.Glob(testbed.PeerPath("usr/lib/*/ganglia/modcpu.so"))
	if found == nil {
		testbed.Missing(t, "Debian's Ganglia modules are not unpacked; run `make peers`")
	}
	var text strings.Builder
	text.WriteString("modules { module { name = core_metrics }\n")
	for _, name := range []string{"cpu", "load", "mem", "net", "disk", "proc", "sys", "multicpu", "io", "fs"} {
		fmt.Fprintf(&text, "module { name = %s_module path = %q }\n", name, filepath.Join(filepath.Dir(found[0]), "mod"+name+".so"))
	}
	return text.String() + fmt.Sprintf(`}
collection_group { collect_every = %d time_threshold = 1 metric { name_match = "^([a-z]+_.*|mtu|boottime)$" title = "t" } }`, period)
}

// TestMetricsAgreeWithStock runs both agents in a network namespace, where the
// only traffic is the test's. CPUs, memory and disks are shared with whatever
// else the machine is doing, so they are compared as means over one window.
func TestMetricsAgreeWithStock(t *testing.T) {
	settings, network := everyMetric(t), testbed.NewNetwork(t)
	node, peer := network.AddNode(), network.AddNode()
	node.Configure("link set eth0 mtu 1400")
	inNode := func(program func(testing.TB, string, ...string) *exec.Cmd) *recorder {
		return record(t, listen(t, node, "127.0.0.1"), func(args ...string) *exec.Cmd { return node.Command(program(t, "gmond", args...)) }, settings)
	}
	ours, stock := inNode(testbed.Ours), inNode(testbed.Peer)
	observe := func(t *testing.T) (from, to time.Time) {
		settle := func() {
			now := time.Now()
			ours.await(t, "bytes_in", now, 2)
			stock.await(t, "bytes_in", now, 2)
		}
		settle()
		from = time.Now()
		time.Sleep(window)
		to = time.Now()
		settle()
		compareMeans(t, ours, stock, from, to)
		return from, to
	}

	t.Run("idle", func(t *testing.T) {
		from, to := observe(t)
		within(t, "bytes_out", ours.mean("bytes_out", from, to), 0, 200) // IPv6 housekeeping; the loopback's own traffic is far more
	})
	t.Run("loaded", func(t *testing.T) {
		startLoad(t, listen(t, node, node.IP), listen(t, peer, peer.IP))
		from, to := observe(t)
		within(t, "cpu_idle", ours.mean("cpu_idle", from, to), 0, 10)
		within(t, "bytes_out", ours.mean("bytes_out", from, to), packetRate*frame, 0.1*packetRate*frame)
		within(t, "pkts_in", ours.mean("pkts_in", from, to), packetRate, 0.1*packetRate)
	})
	t.Run("constants", func(t *testing.T) {
		for _, name := range []string{"cpu_num", "boottime", "machine_type", "os_name", "os_release", "mem_shared", "disk_total"} {
			if got, want := ours.await(t, name, time.Time{}, 1).text, stock.await(t, name, time.Time{}, 1).text; got != want {
				t.Errorf("%s: ours %q, stock %q", name, got, want)
			}
		}
		within(t, "mtu", ours.await(t, "mtu", time.Time{}, 1).number, 1400, 0) // stock sees only the loopback
	})
	t.Run("descriptions", func(t *testing.T) { compareDescriptions(t, ours, stock) })
}

func compareMeans(t *testing.T, ours, stock *recorder, from, to time.Time) {
	memory := stock.mean("mem_total", from, to)
	// Stock reads some files only every five seconds, so what moves in the window lags by that share of its range.
	const lag = (5 + period) * float64(time.Second) / float64(window)
	// The two sample at different moments, which matters only at the window's edges:
	// if the CPUs go from idle to full there, by up to half a period in the window.
	cpu := 100*period/2/window.Seconds() + 1
	for _, c := range []struct {
		names                       string
		absolute, relative, ofRange float64
	}{
		{"cpu_user cpu_nice cpu_system cpu_idle cpu_wio cpu_steal cpu_intr cpu_sintr", cpu, 0, 0},
		{"cpu_aidle part_max_used fs_free_pct_root", 0.5, 0, 0},
		{"mem_total swap_total fs_capacity_bytes_root", 0, 1e-6, 0}, // stock rounds to 32 bits
		{"load_one load_five load_fifteen", 0.1, 0.01, lag},
		{"proc_total", 10, 0.02, lag},
		{"mem_free mem_cached mem_buffers mem_sreclaimable swap_free", 0.001 * memory, 0, lag},
		{"disk_free fs_used_bytes_root", 0, 0.002, lag},
		{"sys_clock", period, 0, 0},
		{"bytes_in bytes_out", 200, 0.05, 0},
		{"pkts_in pkts_out", 2, 0.05, 0},
	} {
		for name := range strings.FieldsSeq(c.names) {
			want := stock.mean(name, from, to)
			if strings.HasPrefix(name, "fs_") && math.IsNaN(want) {
				continue // in a container, / is on no device
			}
			within(t, name, ours.mean(name, from, to), want, c.absolute+c.relative*want+c.ofRange*stock.spread(name, from))
		}
	}
	// Stock's multicpu_user0 has been seen to stay at 0 on a busy CPU, so our
	// figures for each CPU are held to its figures for the whole machine.
	cpus := int(stock.await(t, "cpu_num", from, 1).number)
	for _, state := range []string{"user", "nice", "system", "idle"} {
		var sum float64
		for i := range cpus {
			sum += ours.mean(fmt.Sprint("multicpu_", state, i), from, to)
		}
		within(t, "mean of multicpu_"+state, sum/float64(cpus), stock.mean("cpu_"+state, from, to), cpu)
	}
}

func within(t *testing.T, name string, got, want, tolerance float64) {
	t.Helper()
	t.Logf("%-24s %14.2f, want %14.2f ± %.2f", name, got, want, tolerance)
	if !(math.Abs(got-want) <= tolerance) {
		t.Errorf("%s is %v, want %v ± %v", name, got, want, tolerance)
	}
}

func compareDescriptions(t *testing.T, ours, stock *recorder) {
	ours.mu.Lock()
	defer ours.mu.Unlock()
	stock.mu.Lock()
	defer stock.mu.Unlock()
	if len(stock.described) < 37+8+7 {
		t.Errorf("stock described only %v", slices.Sorted(maps.Keys(stock.described)))
	}
	for name, want := range stock.described {
		got, sent := ours.described[name]
		if !sent && (name == "cpu_speed" && stock.values[name][0].number == 0 || strings.HasPrefix(name, "io_") && ours.described["io_busymax"] == "") {
			continue // this machine does not say, and stock sends 0
		}
		if !sent && strings.HasPrefix(name, "fs_") && !strings.HasSuffix(name, "_root") {
			continue // stock also lists bind mounts, such as the one that holds the namespaces
		}
		if strings.HasPrefix(name, "fs_") || strings.HasPrefix(name, "multicpu_") {
			want = strings.Replace(want, " dmax 0 ", " dmax 600 ", 1) // ours end when the device goes
		}
		if got != want {
			t.Errorf("%s:\n ours %s\nstock %s", name, got, want)
		}
		if format, sent := ours.formats[name]; sent && format != stock.formats[name] {
			t.Errorf("%s: our format is %q, stock's %q", name, format, stock.formats[name])
		}
	}
}

func listen(t *testing.T, node *testbed.Node, ip string) (conn net.PacketConn) {
	var err error
	if node.Do(func() { conn, err = net.ListenPacket("udp4", ip+":0") }); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = conn.Close() })
	return conn
}

// startLoad keeps every CPU busy, and packets flowing between two sockets, until the test ends.
func startLoad(t *testing.T, a, b net.PacketConn) {
	var workers sync.WaitGroup
	t.Cleanup(workers.Wait)
	ctx := t.Context()
	for range runtime.NumCPU() {
		testbed.Start(t, exec.CommandContext(ctx, "sh", "-c", "while kill -0 $PPID; do i=0; while [ $i -lt 100000 ]; do i=$((i+1)); done; done"))
	}
	workers.Go(func() { exchange(ctx, a, b) })
}

// exchange sends by the clock, so the rate holds however late it is scheduled.
func exchange(ctx context.Context, a, b net.PacketConn) {
	data := make([]byte, payload)
	for start, sent := time.Now(), 0; ctx.Err() == nil; time.Sleep(10 * time.Millisecond) {
		for ; float64(sent) < time.Since(start).Seconds()*packetRate; sent++ {
			_, _ = a.WriteTo(data, b.LocalAddr())
			_, _ = b.WriteTo(data[:payload/2], a.LocalAddr())
		}
	}
}
