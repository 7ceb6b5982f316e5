package remotewrite

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/ganglion/ganglion/internal/export/exporttest"
	"github.com/ganglion/ganglion/internal/export/remote"
	"github.com/ganglion/ganglion/internal/testbed"
)

const oldRecord = "\xe8\x07\x01G\x01c" + "\x00\x01h\x01\x03a.b\x02\x011\x03\x012" + "\x00\x00\x04\x013\x05\x00" + "\x01\x01u\x0d\x014\x0e\x015\x0f\x016"

func TestEveryKindOfOldSampleIsRead(t *testing.T) {
	s := newSeries()
	s.addOldRecord([]byte(oldRecord))
	want := []string{
		"ganglia_a_b,c,h,a.b 1 1000", "ganglion_rate,c,h,a.b 2 1000", "ganglion_summary_sum,c,G,a.b 3 1000", "ganglion_summary_num,c,G,a.b stale 1000",
		"ganglion_summary_up,u,c,G 4 1000", "ganglion_summary_down,u,c,G 5 1000", "ganglion_summary_step_seconds,u,c,G 6 1000",
	}
	if got := decode(t, s.body); !slices.Equal(got, want) {
		t.Errorf("got %q", got)
	}
}

// releasedQueue copies the queue that 50a7bc7 left at a kill -9. Its store never answered,
// and "level" of node-1 rose from 1000 to 1012, by 1 a second.
func releasedQueue(t *testing.T) string {
	dir := filepath.Join(t.TempDir(), "remote-write")
	if err := os.CopyFS(dir, os.DirFS(filepath.Join(testbed.Root(), "test/gmetad/testdata/50a7bc7/.ganglion/remote-write"))); err != nil {
		t.Fatal(err)
	}
	return dir
}

func levels(samples []string) (values []string) {
	for _, sample := range samples {
		if strings.HasPrefix(sample, "ganglia_level,web,node-1 ") {
			values = append(values, strings.Fields(sample)[1])
		}
	}
	return values
}

const releasedLevels = "[1000 1001 1002 1003 1004 1005 1006 1007 1008 1009 1010 1011 1012]"

func TestTheOldQueueIsSentFirstAndThenRemoved(t *testing.T) {
	status := 503
	store := newFakeStore(t, func(*http.Request, []string) int { return status })
	store.Start()
	dir, log := releasedQueue(t), exporttest.OpenLog(t, t.TempDir())
	w := follows(t, log, dir, store.URL, remote.Access{})
	w.poll(2_000_000_000, exporttest.Host("h", "new", "1"))
	if awaitStat(t, w, "retries", 1); w.Close() != nil {
		t.Fatal("it did not close")
	}

	store.mu.Lock()
	status = 200
	store.mu.Unlock()
	w = follows(t, log, dir, store.URL, remote.Access{})
	awaitStat(t, w, "samples", 1)
	_ = w.Close()
	got := store.samples()
	if fmt.Sprint(levels(got)) != releasedLevels || got[len(got)-1] != "ganglia_new,c,h 1 2000000000000" {
		t.Errorf("the store has %q", got)
	}
	if _, err := os.Stat(dir); !os.IsNotExist(err) {
		t.Errorf("the queue is still there: %v", err)
	}
}

func TestTheOldQueueResumesAtItsCursor(t *testing.T) {
	dir, s := releasedQueue(t), newSeries()
	for range 1000 { // Each run handles one record, and is stopped at the next.
		q, handled := openOldQueue(dir), false
		for record := range q.records() {
			if handled {
				break
			}
			s.addOldRecord(record)
			handled = true
		}
		if q.commit(); !handled {
			break
		}
	}
	if got := fmt.Sprint(levels(decode(t, s.body))); got != releasedLevels {
		t.Error(got)
	}
}

func TestDamageToTheOldQueueCostsOneRecord(t *testing.T) {
	dir, s := releasedQueue(t), newSeries()
	path := filepath.Join(dir, "0000000000000001")
	data, _ := os.ReadFile(path)
	data[9] ^= 0x40 // the first record's length
	if err := os.WriteFile(path, data, 0o600); err != nil {
		t.Fatal(err)
	}
	q := openOldQueue(dir)
	for record := range q.records() {
		s.addOldRecord(record)
	}
	if got := levels(decode(t, s.body)); len(got) != 12 || q.damaged.Load() == 0 {
		t.Errorf("%v, with %d bytes damaged", got, q.damaged.Load())
	}
}

func FuzzOldRecord(f *testing.F) {
	f.Add([]byte(oldRecord))
	f.Fuzz(func(t *testing.T, record []byte) {
		s := newSeries()
		s.send = s.reset
		if s.addOldRecord(record); len(decode(t, s.body)) != s.len() {
			t.Fatal("the count of samples is wrong")
		}
	})
}
