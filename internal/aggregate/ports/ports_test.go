package ports

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"log/slog"
	"maps"
	"net"
	"net/netip"
	"os"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/ganglion/ganglion/internal/aggregate"
	"github.com/ganglion/ganglion/internal/gxml"
	"github.com/ganglion/ganglion/internal/model"
	"github.com/ganglion/ganglion/internal/testbed"
)

func golden(t testing.TB, name string) string {
	text, err := os.ReadFile("testdata/" + name)
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}

// gridOf polls a gmetad's dump as if its clusters were our own.
func gridOf(t testing.TB, dump string) *model.Grid {
	a := aggregate.New(aggregate.Settings{
		GridName: "Child", Authority: "http://node1.example/ganglia/", Flatten: true, Sources: []aggregate.Source{{Label: "s", Step: 15}},
	}, aggregate.Options{Log: slog.New(slog.DiscardHandler)})
	if err := a.Ingest("s", strings.NewReader(dump), time.Now().Unix()); err != nil {
		t.Fatal(err)
	}
	return a.Grid()
}

// start serves the grid, and returns a function that asks the query port.
func start(t *testing.T, grid *model.Grid, trusted bool) func(request string) string {
	server := &Server{
		Grid: func() *model.Grid { return grid }, Status: func() model.Status { return model.Status{} },
		Machine: func(context.Context) map[string]map[string]any { return nil },
		Trusts:  func(netip.Addr) bool { return trusted }, Log: slog.New(slog.DiscardHandler),
		AllowedHosts: func() []string { return []string{"Ganglia.example"} },
	}
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	var serving sync.WaitGroup
	serving.Go(func() { server.ServeQueries(t.Context(), listener) })
	t.Cleanup(serving.Wait)
	return func(request string) string {
		answer, err := testbed.Ask(listener.Addr().String(), request+"\r\n")
		if err != nil {
			t.Fatal(err)
		}
		return string(answer)
	}
}

var (
	changing = regexp.MustCompile(`(LOCALTIME|TN|VERSION)="[^"]*"|gmetad/\S+|\r`)
	// Stock's grid summary has whatever extra data it first saw, often none.
	summaryExtra = regexp.MustCompile(`(?s)(<METRICS [^\n]*\n).*?</METRICS>`)
)

// comparableLines leaves out what the moment or stock's hash order decides.
func comparableLines(answer string) []string {
	answer = summaryExtra.ReplaceAllString(changing.ReplaceAllString(answer, ""), "$1")
	return slices.Sorted(strings.SplitSeq(answer, "\n"))
}

func TestAnswersAsStockDoes(t *testing.T) {
	ask := start(t, gridOf(t, golden(t, "8651.xml")), true)
	for line := range strings.Lines(golden(t, "queries.tsv")) {
		file, request, _ := strings.Cut(strings.TrimSuffix(line, "\n"), "\t")
		if strings.Contains(request, "status") {
			continue
		}
		// Stock rounds 3.68 + 0.125 to its first host's two decimals.
		want := strings.ReplaceAll(golden(t, file), `SUM="3.81"`, `SUM="3.805"`)
		if diff := cmp.Diff(comparableLines(want), comparableLines(ask(request))); diff != "" {
			t.Errorf("%s: -stock +ours\n%s", request, diff)
		}
	}
}

func keyPaths(prefix string, value any) (paths []string) {
	fields, _ := value.(map[string]any)
	for _, key := range slices.Sorted(maps.Keys(fields)) {
		paths = append(append(paths, prefix+key), keyPaths(prefix+key+".", fields[key])...)
	}
	return paths
}

func TestStatusHasStocksCounters(t *testing.T) {
	keys := func(answer string) []string {
		_, body, _ := strings.Cut(answer, "\r\n\r\n")
		var status map[string]any
		if err := json.Unmarshal([]byte(body), &status); err != nil {
			t.Fatalf("%v in %q", err, answer)
		}
		for _, group := range []string{"cpu", "disk", "load", "memory", "network", "process", "system"} {
			delete(status["metrics"].(map[string]any), group)
		}
		return keyPaths("", status)
	}
	ask := start(t, &model.Grid{}, true)
	if diff := cmp.Diff(keys(golden(t, "8652-status.out")), keys(ask("/STATUS"))); diff != "" {
		t.Error(diff)
	}
	if answer := ask("GET /status?callback=cb HTTP/1.0"); !strings.Contains(answer, "\r\n\r\ncb({") {
		t.Errorf("not wrapped: %q", answer)
	}
	if answer := ask("GET /status?callback=alert(1) HTTP/1.0"); strings.Contains(answer, "alert") {
		t.Errorf("the callback was echoed: %q", answer)
	}
}

func TestNamesThatStockCannotQuery(t *testing.T) {
	ask := start(t, gridOf(t, `<GANGLIA_XML><CLUSTER NAME="status board"><HOST NAME="h&#233;" TN="0" TMAX="20">
		<METRIC NAME="wrqm/s" VAL="1" TYPE="float"/><METRIC NAME="50%" VAL="2" TYPE="float"/></HOST></CLUSTER></GANGLIA_XML>`), true)
	for request, want := range map[string]string{
		"/status board/hé/wrqm/s":                       `NAME="wrqm/s"`,
		"/status board/hé/50%":                          `NAME="50%"`,
		"GET /status%20board/h%C3%A9/wrqm%2Fs HTTP/1.1": `NAME="wrqm/s"`,
	} {
		if answer := ask(request); strings.Count(answer, "<METRIC ") != 1 || !strings.Contains(answer, want) {
			t.Errorf("%s did not give just %s:\n%s", request, want, answer)
		}
	}
}

func TestRefusals(t *testing.T) {
	if answer := start(t, &model.Grid{}, false)("/"); answer != "" {
		t.Errorf("an untrusted client got %q", answer)
	}
	ask := start(t, &model.Grid{}, true)
	if answer := ask("/" + strings.Repeat("x", maxRequest)); answer != "" {
		t.Errorf("an oversize query got %q", answer)
	}
	for origin, shared := range map[string]bool{"http://localhost:3000": true, "https://elsewhere.example": false, "null": false} {
		answer := ask("GET / HTTP/1.1\r\nHost: localhost\r\nOrigin: " + origin + "\r\n")
		if strings.Contains(answer, "Access-Control-Allow-Origin: *\r\n") != shared {
			t.Errorf("origin %s: want shared=%v in %.150q", origin, shared, answer)
		}
	}
}

func TestAnotherSiteCannotPointItsNameAtLoopback(t *testing.T) {
	ask := start(t, &model.Grid{}, true)
	for host, want := range map[string]string{
		"localhost:8652": "200", "127.0.0.1": "200", "[::1]:8652": "200", "ganglia.example.:8652": "200",
		"elsewhere.example:8652": "403", "localhost.elsewhere.example": "403",
	} {
		for _, path := range []string{"/", "/status"} {
			if answer := ask("GET " + path + " HTTP/1.1\r\nHost: " + host + "\r\n"); !strings.HasPrefix(answer, "HTTP/1.0 "+want) {
				t.Errorf("%s%s: want %s, got %.50q", host, path, want, answer)
			}
		}
	}
}

func TestAnotherSiteCannotLoadTheStatusAsAScript(t *testing.T) {
	ask := start(t, &model.Grid{}, true)
	for header, wrapped := range map[string]bool{
		"Accept: */*": true, "Referer: http://localhost/\r\nSec-Fetch-Site: cross-site": true,
		"Referer: https://elsewhere.example/": false, "Sec-Fetch-Site: cross-site": false,
	} {
		if answer := ask("GET /status?callback=take HTTP/1.1\r\n" + header + "\r\n"); strings.Contains(answer, "take(") != wrapped {
			t.Errorf("%q: want wrapped=%v in %.150q", header, wrapped, answer)
		}
	}
}

// FuzzQuery checks that whatever is understood gets a whole document.
func FuzzQuery(f *testing.F) {
	grid := gridOf(f, golden(f, "8651.xml"))
	for line := range strings.Lines(golden(f, "queries.tsv")) {
		_, request, _ := strings.Cut(line, "\t")
		f.Add(request)
	}
	f.Add("GET /*/*/* HTTP/1.1\r\nOrigin: http://[::1]:80\r\n\r\n")
	scanner := gxml.NewScanner(gxml.NewCatalog(gxml.Gmetad), gxml.Limits{})
	f.Fuzz(func(t *testing.T, text string) {
		request, err := readRequest(bufio.NewReader(strings.NewReader(text)))
		if err != nil {
			return
		}
		var out bytes.Buffer
		_ = answer(&out, grid, request.query, 0)
		if document, err := scanner.Scan(&out, 0); err != nil || document.Faults > 0 {
			t.Fatalf("the answer is broken: %v", err)
		}
	})
}
