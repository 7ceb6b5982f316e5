package grid_test

import (
	"fmt"
	"io"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"
)

// lockedEtcd answers as a member does whose status needs a login, and whose logins get the given refusal.
func lockedEtcd(t *testing.T, refusal, read, metrics string, logins *atomic.Int32) string {
	return serve(t, func(w http.ResponseWriter, r *http.Request) {
		refuse := func(message string) {
			w.WriteHeader(http.StatusBadRequest)
			fmt.Fprintf(w, `{"message":"etcdserver: %s"}`, message)
		}
		switch r.URL.Path {
		case "/metrics":
			_, _ = io.WriteString(w, "etcd_server_id{server_id=\"a\"} 1\n"+metrics)
		case "/health":
			_, _ = io.WriteString(w, `{"health":"true"}`)
		case "/v3/auth/authenticate":
			logins.Add(1)
			refuse(refusal)
		case "/v3/kv/range":
			refuse(read)
		default:
			refuse("user name is empty")
		}
	})
}

func TestEtcdIsJudgedWithoutALogin(t *testing.T) {
	const notForLearners = "rpc not supported for learner"
	for _, c := range []struct {
		name, login, read, metrics, role, serving string
		blamesPassword                            bool
	}{
		{"no quorum", "no leader", "no leader", "etcd_server_has_leader 0\n", "candidate", "refused", false},
		{"a learner", notForLearners, notForLearners, "etcd_server_has_leader 1\netcd_server_is_learner 1\n", "learner", "", false},
		{"a wrong password", "authentication failed, invalid user ID or password", "user name is empty", "etcd_server_has_leader 1\netcd_server_is_leader 1\n", "leader", "served", true},
	} {
		var logins atomic.Int32
		poller := module(t, "etcd", "url", lockedEtcd(t, c.login, c.read, c.metrics, &logins), "username", "ganglion", "password", "hunter2")
		poll(t, poller)
		got := poll(t, poller)
		if got["grid.etcd.state"] != "up" || got["grid.etcd.raft.main.role"] != c.role || got["grid.etcd.serving"] != c.serving ||
			strings.Contains(got["grid.etcd.error"], "password") != c.blamesPassword {
			t.Errorf("%s: %v", c.name, got)
		}
		if c.blamesPassword && logins.Load() != 1 {
			t.Errorf("a wrong password was tried %d times", logins.Load())
		}
	}
}
