package grid_test

import (
	"bufio"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"strings"
)

// replay answers as one node did in one captured state.
type replay struct{ dir, node string }

func (r replay) file(name string) []byte {
	paths, _ := filepath.Glob(filepath.Join(r.dir, r.node+"_"+name+".*"))
	if len(paths) == 0 {
		return nil
	}
	content, _ := os.ReadFile(paths[0])
	return content
}

func (r replay) alive() bool {
	paths, _ := filepath.Glob(filepath.Join(r.dir, r.node+"_*"))
	return len(paths) > 0
}

func (r replay) serve(conn net.Conn) {
	in := bufio.NewReader(conn)
	start, _ := in.Peek(4)
	switch word := string(start); {
	case strings.HasPrefix(word, "CP2"):
		r.serveClient(conn, in)
	case word == "GET " || word == "POST":
		r.serveHTTP(conn, in)
	default:
		_, _ = conn.Write(r.file(word))
	}
}

func (r replay) serveHTTP(conn net.Conn, in *bufio.Reader) {
	request, err := http.ReadRequest(in)
	if err != nil {
		return
	}
	_, _ = io.Copy(io.Discard, request.Body)
	code, body := http.StatusOK, r.lookUp(request.URL.Path)
	cp := strings.Contains(request.URL.Path, "cp-subsystem")
	switch state := filepath.Base(r.dir); {
	case body != nil:
	case request.URL.Path == "/v3/kv/range":
		code, body = http.StatusServiceUnavailable, []byte(`{"message":"etcdserver: no leader"}`)
	case cp && state == "cp-disabled":
		code = http.StatusInternalServerError
	case cp && strings.HasSuffix(request.URL.Path, "local") && state == "migrating":
		code = http.StatusNotFound
	case cp && (state == "majority-lost" || state == "leader-just-killed"):
		_, _ = io.Copy(io.Discard, in) // hangs
		return
	default:
		return // as Hazelcast does with a path that is off
	}
	fmt.Fprintf(conn, "HTTP/1.1 %d -\r\nConnection: close\r\nContent-Length: %d\r\n\r\n%s", code, len(body), body)
}

func (r replay) lookUp(path string) []byte {
	if strings.HasPrefix(path, "/_") {
		return r.openSearchPage(path)
	}
	// The captures lack the probes, which succeed wherever there is a quorum.
	switch quorum := filepath.Base(r.dir) != "quorum-lost"; {
	case path == "/v3/kv/range" && quorum, path == "/v1/catalog/node/ganglion-probe" && quorum:
		return []byte("{}")
	case path == "/v1/status/leader" && quorum:
		return []byte(`"a leader"`)
	case path == "/v1/status/leader":
		return []byte(`""`)
	}
	// These come from the METADATA group, so they are the same on every node, and were captured on one.
	if group, ok := strings.CutPrefix(path, "/hazelcast/rest/cp-subsystem/groups"); ok {
		if group == "" {
			return replay{r.dir, "n1"}.file("cp-groups")
		}
		return replay{r.dir, "n1"}.file("cp-group-" + group[1:])
	}
	return r.file(map[string]string{
		"/v3/maintenance/status": "status", "/v3/cluster/member/list": "member-list", "/metrics": "metrics",
		"/v1/agent/self": "agent-self", "/v1/agent/members": "agent-members",
		"/hazelcast/health": "health", "/hazelcast/rest/cluster": "cluster",
		"/hazelcast/rest/cp-subsystem/members/local": "cp-members-local",
	}[path])
}
