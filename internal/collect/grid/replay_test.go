package grid_test

import (
	"bufio"
	"bytes"
	"compress/zlib"
	"encoding/binary"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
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

// nextMessage reads frames up to one flagged as the last.
func nextMessage(in io.Reader) (message []byte) {
	for {
		header := make([]byte, 6)
		if _, err := io.ReadFull(in, header); err != nil {
			return nil
		}
		payload := make([]byte, binary.LittleEndian.Uint32(header)-6)
		_, _ = io.ReadFull(in, payload)
		if message = slices.Concat(message, header, payload); header[5]&0x20 != 0 {
			return message
		}
	}
}

func (r replay) serveClient(conn net.Conn, in *bufio.Reader) {
	_, _ = in.Discard(3)
	login, captured := nextMessage(in), r.file("client.response")
	if !bytes.Contains(login, []byte("grid")) {
		captured = replay{"testdata/hazelcast-5.3.0-SNAPSHOT/rest-disabled", "n1"}.file("client-wrong-cluster-name.response")
	} else if exported := r.file("metrics"); exported != nil {
		accepted := nextMessage(bytes.NewReader(replay{filepath.Join(r.dir, "../healthy"), "n1"}.file("client.response")))
		captured = slices.Concat(accepted, asClientReply(string(exported)))
	}
	if captured == nil {
		return
	}
	replies := bytes.NewReader(captured)
	_, _ = conn.Write(nextMessage(replies))
	for metrics := nextMessage(replies); nextMessage(in) != nil; {
		_, _ = conn.Write(metrics)
	}
}

// asClientReply encodes the JMX exporter's page, for a state in which the client protocol was not captured.
func asClientReply(page string) []byte {
	be := binary.BigEndian
	var words, metrics []byte
	var wordCount, count uint32
	word := func(text string) {
		words = append(be.AppendUint32(words, wordCount), 0, byte(len(text)))
		for _, char := range text {
			words = be.AppendUint16(words, uint16(char))
		}
		metrics = be.AppendUint32(metrics, wordCount)
		wordCount++
	}
	for _, line := range regexp.MustCompile(`(?m)^com_hazelcast_Metrics_(\w+)\{.*prefix="([\w.]+)"(.*)\} (\S+)`).FindAllStringSubmatch(page, -1) {
		tags := regexp.MustCompile(`\\"(\w+)=(\w+)`).FindAllStringSubmatch(line[3], -1)
		metrics = append(metrics, 0)
		word(line[2])
		word(line[1])
		metrics = append(be.AppendUint64(metrics, 1<<64-1), 0, 0, byte(len(tags)))
		for _, tag := range tags {
			word(tag[1])
			word(tag[2])
		}
		value, _ := strconv.ParseFloat(line[4], 64)
		metrics, count = be.AppendUint64(append(metrics, 0), uint64(value)), count+1
	}
	deflate := func(data []byte) []byte {
		var packed bytes.Buffer
		w := zlib.NewWriter(&packed)
		_, _ = w.Write(data)
		w.Close()
		return packed.Bytes()
	}
	dictionary := deflate(append(be.AppendUint32(nil, wordCount), words...))
	blob := slices.Concat(be.AppendUint32([]byte{0, 1}, uint32(len(dictionary))), dictionary, be.AppendUint32(nil, count), deflate(metrics))
	frame := func(flags byte, payload []byte) []byte {
		return append(append(binary.LittleEndian.AppendUint32(nil, uint32(6+len(payload))), 0, flags), payload...)
	}
	head := append([]byte{1, 1, 0x20, 0}, make([]byte, 17)...)
	return slices.Concat(frame(0xc0, head), frame(0x10, nil), frame(0, blob), frame(0x08, nil), frame(0x20, make([]byte, 8)))
}
