//go:build unix

package grid_test

import (
	"fmt"
	"regexp"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/ganglion/ganglion/internal/health"
	"github.com/ganglion/ganglion/internal/testbed"
)

// await looks until the verdicts have all the wanted parts.
func (r *rig) await(wants ...string) {
	r.t.Helper()
	testbed.Eventually(r.t, 90*time.Second, func() error {
		report := r.look()
		got := digest(report) + reasons(report)
		for _, want := range wants {
			if !strings.Contains(got, want) {
				return fmt.Errorf("no %q in %s", want, got)
			}
		}
		r.t.Log(got)
		return nil
	})
}

// The captures cover deaths. This covers what they lack: a learner, a hung
// process, an alarm and a login.
func TestLiveEtcd(t *testing.T) {
	var clients, peers, initial []string
	for i := range 4 {
		clients = append(clients, fmt.Sprintf("http://127.0.0.1:%d", testbed.FreePort(t)))
		peers = append(peers, fmt.Sprintf("http://127.0.0.1:%d", testbed.FreePort(t)))
		initial = append(initial, fmt.Sprintf("n%d=%s", i+1, peers[i]))
	}
	r := newRig(t)
	start := func(i, of int, state string) *testbed.Process {
		name := fmt.Sprint("n", i+1)
		r.add(name, "etcd", "url", clients[i], "timeout", "2", "username", "root", "password", "hunter2")
		return testbed.Start(t, testbed.Peer(t, "etcd", "--name", name, "--data-dir", t.TempDir(), "--quota-backend-bytes", "200000",
			"--listen-client-urls", clients[i], "--advertise-client-urls", clients[i], "--listen-peer-urls", peers[i],
			"--initial-advertise-peer-urls", peers[i], "--initial-cluster", strings.Join(initial[:of], ","), "--initial-cluster-state", state))
	}
	ctl := func(args ...string) error {
		output, err := testbed.Peer(t, "etcdctl", append([]string{"--endpoints", clients[0]}, args...)...).CombinedOutput()
		if err != nil {
			return fmt.Errorf("%w: %s", err, output)
		}
		return nil
	}
	start(0, 3, "new")
	start(1, 3, "new")
	third := start(2, 3, "new")
	r.await("main ok n", "3/3")

	testbed.Eventually(t, time.Minute, func() error { return ctl("member", "add", "n4", "--learner", "--peer-urls", peers[3]) })
	learner := start(3, 4, "existing")
	r.await("main ok n", "3/3")
	learner.Kill()
	r.await("main degraded n", "3/3", "n4 is down")
	listed, _ := testbed.Peer(t, "etcdctl", "--endpoints", clients[0], "member", "list").Output()
	id := regexp.MustCompile(`(\w+), started, n4`).FindSubmatch(listed)[1]
	testbed.Eventually(t, time.Minute, func() error { return ctl("member", "remove", string(id)) })
	r.judge.Retire(health.Retirement{Cluster: "prod", Instance: "etcd", Host: "n4"}, r.now)

	_ = third.Cmd.Process.Signal(syscall.SIGSTOP)
	r.await("main degraded n", "2/3", "n3 is down (no answer)")
	_ = third.Cmd.Process.Signal(syscall.SIGCONT)
	r.await("main ok n", "3/3")

	for _, command := range []string{"user add root:hunter2", "user grant-role root root", "auth enable"} {
		testbed.Eventually(t, time.Minute, func() error { return ctl(strings.Fields(command)...) })
	}
	r.await("main ok n", "3/3")
	testbed.Eventually(t, time.Minute, func() error {
		if err := ctl("--user", "root:hunter2", "put", "key", strings.Repeat("x", 100_000)); err == nil || !strings.Contains(err.Error(), "space exceeded") {
			return fmt.Errorf("not full yet: %w", err)
		}
		return nil
	})
	r.await("main unavailable n", "alarm NOSPACE")
}
