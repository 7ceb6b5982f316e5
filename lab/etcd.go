//go:build linux

package main

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/ganglion/ganglion/internal/testbed"
)

// etcd is one release, with its default timeouts.
type etcd struct {
	version string // built from its Go module; Debian's if empty
	logins  bool   // authentication is on, and the agents log in as a user with no role
	binary  string
	tokens  sync.Map // root's, by machine
	joiner  string   // its member ID
}

func etcdSystems() []System {
	return []System{
		(&etcd{}).system("etcd-3.4"),
		(&etcd{version: "v3.6.8", logins: true}).system("etcd-3.6"), // It gives its status only to root.
		(&etcd{version: "v3.7.5"}).system("etcd-3.7"),
	}
}

func (e *etcd) system(name string) System {
	return System{
		Name: name, Size: 3, Edge: 2, Hold: 12 * time.Second,
		Fetch: e.fetch, Member: e.member, Module: e.module, Ready: e.ready, Client: e.client, Leader: e.leader,
		Join: e.join, Leave: e.leave,
		Faults: []Fault{
			{Name: "majority-dies", Run: loseMajority},
			{Name: "short-outage", Run: func(l *Lab) {
				paused := l.Followers()
				for _, m := range paused {
					m.Pause()
				}
				l.Sleep(3 * time.Second)
				for _, m := range paused {
					m.Resume()
				}
			}},
			{Name: "database-full", Run: func(l *Lab) {
				e.alarm(l, "ACTIVATE")
				l.Hold()
				e.alarm(l, "DEACTIVATE")
			}},
		},
	}
}

func (e *etcd) fetch(t testing.TB) {
	if e.version == "" {
		return
	}
	e.binary = filepath.Join(Cached(t, "etcd-"+e.version, func(dir string) {
		const main = "package main\n\nimport (\"os\"; \"go.etcd.io/etcd/server/v3/etcdmain\")\n\nfunc main() { etcdmain.Main(os.Args) }\n"
		must(t, os.WriteFile(filepath.Join(dir, "main.go"), []byte(main), 0o644))
		for _, step := range []string{"mod init etcd", "get go.etcd.io/etcd/server/v3@" + e.version, "mod tidy", "build -trimpath"} {
			cmd := testbed.Tool(t, "go", strings.Fields(step)...)
			cmd.Dir, cmd.Env = dir, append(os.Environ(), "CGO_ENABLED=0")
			testbed.Run(t, cmd)
		}
	}), "etcd")
}

func etcdPeerURL(m *Machine) string { return "http://" + m.IP + ":2380" }

func (e *etcd) member(l *Lab, m *Machine) {
	var cluster []string
	for _, each := range l.Machines {
		cluster = append(cluster, each.Name+"="+etcdPeerURL(each))
	}
	state := "new"
	if m.Joiner {
		state = "existing"
	}
	args := []string{
		"--name", m.Name, "--data-dir", "data", "--bcrypt-cost", "4", "--unsafe-no-fsync", // The members share one disk.
		"--listen-client-urls", "http://0.0.0.0:2379", "--advertise-client-urls", "http://" + m.IP + ":2379",
		"--listen-peer-urls", etcdPeerURL(m), "--initial-advertise-peer-urls", etcdPeerURL(m),
		"--initial-cluster", strings.Join(cluster, ","), "--initial-cluster-state", state,
	}
	if e.version == "" {
		m.Start("etcd", testbed.Peer(l.T, "etcd", args...))
	} else {
		m.Start("etcd", exec.Command(e.binary, args...))
	}
}

func (e *etcd) module(*Lab, *Machine) string {
	if e.logins {
		return `module { name = "etcd_module" param username { value = "ganglion" } param password { value = "lab" } }`
	}
	return `module { name = "etcd_module" }`
}

type object = map[string]any

// call uses the JSON gateway, and logs in as root if it is asked to.
func (e *etcd) call(ctx context.Context, l *Lab, m *Machine, path string, body object, into any) error {
	send := func(path string, body object, into any) error {
		header := http.Header{}
		if token, ok := e.tokens.Load(m); ok {
			header.Set("Authorization", fmt.Sprint(token))
		}
		return l.sendJSON(ctx, http.MethodPost, "http://"+m.IP+":2379/v3/"+path, header, body, into)
	}
	err := send(path, body, into)
	if err == nil || !strings.Contains(err.Error(), "user name is empty") && !strings.Contains(err.Error(), "invalid auth token") {
		return err
	}
	e.tokens.Delete(m)
	var login struct{ Token string }
	if err := send("auth/authenticate", object{"name": "root", "password": "lab"}, &login); err != nil {
		return err
	}
	e.tokens.Store(m, login.Token)
	return send(path, body, into)
}

// manage makes a request of the leader until it succeeds.
func (e *etcd) manage(l *Lab, path string, body object, into any) {
	l.Eventually(func() error { return e.call(context.Background(), l, l.Leader(), path, body, into) })
}

func (e *etcd) client(l *Lab) {
	if e.logins {
		e.manage(l, "auth/user/add", object{"name": "root", "password": "lab"}, &object{})
		e.manage(l, "auth/user/add", object{"name": "ganglion", "password": "lab"}, &object{})
		e.manage(l, "auth/user/grant", object{"user": "root", "role": "root"}, &object{})
		e.manage(l, "auth/enable", object{}, &object{})
	}
	l.Probe(Whole, l.throughAny(func(ctx context.Context, m *Machine) error {
		if err := e.call(ctx, l, m, "kv/put", object{"key": []byte(m.Name), "value": []byte("1")}, &object{}); err != nil {
			return err
		}
		return e.call(ctx, l, m, "kv/range", object{"key": []byte(m.Name)}, &object{})
	}))
}

func (e *etcd) ready(l *Lab) error {
	if e.joiner != "" {
		// It is refused until the learner has caught up, and once it has been promoted.
		_ = e.call(context.Background(), l, l.Leader(), "cluster/member/promote", object{"ID": e.joiner}, &object{})
	}
	var all error
	for _, m := range l.Machines {
		all = errors.Join(all, e.call(context.Background(), l, m, "kv/range", object{"key": []byte("ready")}, &object{}))
	}
	return all
}

func (e *etcd) leader(l *Lab) (*Machine, error) {
	return l.machineWhere(func(m *Machine) bool {
		var status struct {
			Header struct {
				ID string `json:"member_id"`
			}
			Leader string
		}
		ctx, cancel := context.WithTimeout(context.Background(), time.Second)
		defer cancel()
		return e.call(ctx, l, m, "maintenance/status", object{}, &status) == nil && status.Leader == status.Header.ID
	})
}

func (e *etcd) join(l *Lab, m *Machine) {
	var added struct{ Member struct{ ID string } }
	e.manage(l, "cluster/member/add", object{"peerURLs": []string{etcdPeerURL(m)}, "isLearner": true}, &added)
	e.joiner = added.Member.ID
}

func (e *etcd) leave(l *Lab, _ *Machine) {
	e.manage(l, "cluster/member/remove", object{"ID": e.joiner}, &object{})
	e.joiner = ""
}

// alarm raises or clears the alarm that a full database raises.
func (e *etcd) alarm(l *Lab, action string) {
	l.Note(strings.ToLower(action) + " NOSPACE")
	e.manage(l, "maintenance/alarm", object{"action": action, "memberID": "1", "alarm": "NOSPACE"}, &object{})
}
