package grid_test

import (
	"bufio"
	"encoding/binary"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"google.golang.org/protobuf/encoding/protowire"

	"github.com/ganglion/ganglion/internal/collect/grid"
	"github.com/ganglion/ganglion/internal/collect/grid/hadooprpc"
)

type message = hadooprpc.Message

// webPort replays the pages that were captured from one daemon, each under the last
// word of its address. Edits put loopback addresses for the lab's, and change figures.
type webPort struct {
	mu    sync.Mutex
	files string // with %s for the page
	edits []string
}

func newWebPort(t *testing.T, files string, edits ...string) (*webPort, string) {
	w := &webPort{files: files, edits: edits}
	return w, serve(t, w.ServeHTTP)
}

// change moves on to other captures, if files is not empty, and puts edits before the earlier ones.
func (w *webPort) change(files string, edits ...string) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.edits = append(edits, w.edits...); files != "" {
		w.files = files
	}
}

func (w *webPort) ServeHTTP(reply http.ResponseWriter, r *http.Request) {
	w.mu.Lock()
	defer w.mu.Unlock()
	address := strings.TrimSuffix(strings.TrimSuffix(r.URL.RequestURI(), "?format=json"), ",sub=Server")
	page, err := os.ReadFile(filepath.Join("testdata", fmt.Sprintf(w.files, address[strings.LastIndexAny(address, "/=:")+1:])+".json"))
	switch {
	case err == nil:
		_, _ = strings.NewReplacer(w.edits...).WriteString(reply, string(page))
	case r.URL.Path == "/jmx":
		_, _ = io.WriteString(reply, `{"beans":[]}`)
	default:
		http.NotFound(reply, r)
	}
}

// rpcServer answers a method with a result, or with the class of an exception.
type rpcServer func(method string) (result message, thrown string)

// serve speaks Hadoop's protocol or HBase's, as the client's first bytes ask.
func (s rpcServer) serve(conn net.Conn) {
	in := bufio.NewReader(conn)
	start, _ := in.Peek(4)
	isHBase := string(start) == "HBas"
	switch {
	case string(start) == "GET ":
		_, _ = in.ReadString('\n')
		_, _ = io.WriteString(conn, "HTTP/1.1 404 Not Found\r\n\r\n")
		return
	case isHBase:
		_, _ = in.Discard(len("HBas") + 2)
	default:
		_, _ = in.Discard(len("hrpc") + 3)
	}
	for first := true; ; first = false {
		var length uint32
		if binary.Read(in, binary.BigEndian, &length) != nil {
			return
		}
		request := make([]byte, length)
		if _, err := io.ReadFull(in, request); err != nil || first {
			continue
		}
		header, used := protowire.ConsumeBytes(request)
		second, _ := protowire.ConsumeBytes(request[used:])
		id, method := uint64(protowire.DecodeZigZag(message(header).Uint(3))), message(second).Text(1)
		if isHBase {
			id, method = message(header).Uint(1), message(header).Text(3)
		}
		result, thrown := s(method)
		outcome := message{}.WithUint(1, id).WithText(4, thrown)
		if isHBase {
			outcome = message{}.WithUint(1, id).With(2, message{}.WithText(1, thrown))
		}
		body := protowire.AppendBytes(protowire.AppendBytes(nil, outcome), result)
		_, _ = conn.Write(append(binary.BigEndian.AppendUint32(nil, uint32(len(body))), body...))
	}
}

// guarded lets a test change what its servers answer.
type guarded[T any] struct {
	mu    sync.Mutex
	value T
}

func (g *guarded[T]) with(use func(*T)) {
	g.mu.Lock()
	defer g.mu.Unlock()
	use(&g.value)
}

// awaitFacts polls until the module states all of the wanted facts, each NAME=VALUE.
// A roll call takes a probe or two to hear from everyone.
func awaitFacts(t *testing.T, when string, poller *grid.Poller, system string, want ...string) {
	t.Helper()
	for deadline := time.Now().Add(20 * time.Second); ; time.Sleep(20 * time.Millisecond) {
		found, wrong := poll(t, poller), ""
		for _, fact := range want {
			if name, value, _ := strings.Cut(fact, "="); found["grid."+system+"."+name] != value {
				wrong += " " + fact
			}
		}
		if wrong == "" {
			return
		}
		if time.Now().After(deadline) {
			t.Fatalf("%s: want%s, got %v", when, wrong, found)
		}
	}
}
