package gmetad_test

import (
	"bytes"
	"encoding/binary"
	"encoding/json"
	"fmt"
	"io"
	"math"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/klauspost/compress/snappy"

	"github.com/ganglion/ganglion/internal/testbed"
)

// testdata/50a7bc7 is the rrd_rootdir that release left at a kill -9. It had polled
// a cluster "web" each second for 12 seconds from firstPoll. On node-1, "level" began
// at 1000 and rose by 1 a second, and the counter "requests" rose by 10. node-2 went
// down at the fifth second. node-1's files were locked for the second half, which
// is therefore only in the journal, and the remote store never answered.
const firstPoll = 1798916470

func TestOpensWhatTheFirstReleaseLeftAtAKill(t *testing.T) {
	t.Parallel()
	rrds := t.TempDir()
	if err := os.CopyFS(rrds, os.DirFS("testdata/50a7bc7")); err != nil {
		t.Fatal(err)
	}
	var mu sync.Mutex
	var received []byte
	store := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		packed, _ := io.ReadAll(r.Body)
		body, _ := snappy.Decode(nil, packed)
		mu.Lock()
		defer mu.Unlock()
		received = append(received, body...)
	}))
	defer store.Close()
	server := testbed.StartGmetad(t, ours, rrds, fmt.Sprintf("data_source web 1 127.0.0.1:%d\nremote_write_url %s\nhealth_retention_days 36500\n", testbed.FreePort(t), store.URL))
	server.AwaitPort(t, server.HTTP)
	get := func(path string) string {
		t.Helper()
		answer, err := http.Get(fmt.Sprintf("http://%s/api/v1/%s", server.HTTP, path))
		if err != nil {
			t.Fatal(err)
		}
		defer answer.Body.Close()
		body, _ := io.ReadAll(answer.Body)
		return string(body)
	}
	window := fmt.Sprintf("start=%d&end=%d", firstPoll, firstPoll+12)

	for query, want := range map[string]string{
		"h=node-1&m=level":    "[1001 1002 1003 1004 1005 1006 1007 1008 1009 1010 1011 1012]",
		"h=node-1&m=requests": "[10 10 10 10 10 10 10 10 10 10 10 10]",
		"m=level":             "[1006 1007 1008 1009 1005 1006 1007 1008 1009 1010 1011 1012]",
	} {
		var graph struct{ Series []struct{ Values []float64 } }
		text := get("graph?c=web&" + query + "&" + window)
		if json.Unmarshal([]byte(text), &graph) != nil || len(graph.Series) != 1 || fmt.Sprint(graph.Series[0].Values) != want {
			t.Errorf("%s: got %s, want %s", query, text, want)
		}
	}
	for path, want := range map[string]string{
		"view?vn=Night+shift":            "level on node-1",
		"events?c=web&" + window:         "Kernel upgrade",
		"spans?c=web&h=node-2&" + window: `"down"`,
		"health/incidents?" + window:     "node-2",
	} {
		if text := get(path); !strings.Contains(text, want) {
			t.Errorf("%s: got %s, want %s", path, text, want)
		}
	}
	testbed.Eventually(t, patience, func() error {
		mu.Lock()
		defer mu.Unlock()
		for second := range 13 {
			// A sample as remote write has it: field 1 is the value, and field 2 the time.
			sample := binary.LittleEndian.AppendUint64([]byte{0x09}, math.Float64bits(float64(1000+second)))
			if !bytes.Contains(received, binary.AppendUvarint(append(sample, 0x10), uint64(firstPoll+second)*1000)) {
				return fmt.Errorf("the store lacks the sample of second %d", second)
			}
		}
		return nil
	})

	if code := server.Stop(); code != 0 {
		t.Errorf("exit status %d", code)
	}
	last := testbed.Run(t, testbed.Peer(t, "rrdtool", "lastupdate", filepath.Join(rrds, "web/node-1/requests.rrd")))
	if want := fmt.Sprint(firstPoll+12, ": 1000120"); !strings.Contains(last, want) {
		t.Errorf("rrdtool finds %q, want %q", last, want)
	}
}
