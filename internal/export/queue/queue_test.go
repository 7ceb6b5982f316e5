package queue

import (
	"bytes"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

func open(t *testing.T, dir string, maxBytes int64, records ...string) *Queue {
	t.Helper()
	q, err := Open(dir, maxBytes)
	if err != nil {
		t.Fatal(err)
	}
	for _, record := range records {
		q.Append([]byte(record))
	}
	return q
}

func drain(q *Queue) (records []string) {
	for record, ok := q.Next(); ok; record, ok = q.Next() {
		records = append(records, string(record))
	}
	return records
}

func expect(t *testing.T, q *Queue, want ...string) {
	t.Helper()
	if got := drain(q); !slices.Equal(got, want) {
		t.Errorf("read %q; want %q", got, want)
	}
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func noise(random *rand.Rand, size int) string {
	data := make([]byte, size)
	for i := range data {
		data[i] = byte(random.Uint32())
	}
	return string(data)
}

func TestWhatIsNotCommittedIsReadAgain(t *testing.T) {
	random, dir := rand.New(rand.NewPCG(1, 1)), t.TempDir()
	q := open(t, dir, 64<<10)
	var uncommitted []string
	for read, step := 0, 0; step < 3000; step++ {
		switch action := random.IntN(100); {
		case action < 35:
			uncommitted = append(uncommitted, noise(random, 1+random.IntN(300)))
			q.Append([]byte(uncommitted[len(uncommitted)-1]))
		case action < 85:
			record, ok := q.Next()
			if ok != (read < len(uncommitted)) || ok && string(record) != uncommitted[read] {
				t.Fatalf("step %d: read %q, %t", step, record, ok)
			}
			read = min(read+1, len(uncommitted))
		case action < 99:
			q.Commit()
			uncommitted, read = uncommitted[read:], 0
		default:
			must(t, q.Close())
			q, read = open(t, dir, 64<<10), 0
		}
	}
	drain(q)
	q.Commit()
	if files, _ := os.ReadDir(dir); len(files) > 2 || q.Stats() != (Stats{}) {
		t.Errorf("an empty queue has %d files and %+v", len(files), q.Stats())
	}
	must(t, q.Close())
}

func TestTheOldestGoAtTheLimit(t *testing.T) {
	random, dir := rand.New(rand.NewPCG(1, 1)), t.TempDir()
	var records []string
	for range 1000 {
		records = append(records, noise(random, 1000))
	}
	q := open(t, dir, 100_000, records...)
	defer q.Close()
	var size int64
	files, _ := os.ReadDir(dir)
	for _, file := range files {
		info, _ := file.Info()
		size += info.Size()
	}
	kept := drain(q)
	if size > 100_000 || len(kept) < 90 || !slices.Equal(kept, records[1000-len(kept):]) || q.Stats().Dropped < 900_000 {
		t.Errorf("%d bytes hold %d records; %+v", size, len(kept), q.Stats())
	}
}

func TestDamageCostsOnlyItsRecord(t *testing.T) {
	dir := t.TempDir()
	q := open(t, dir, 1<<20, "first", "second", "third", "torn")
	must(t, q.Close())
	data, err := os.ReadFile(q.path(1))
	must(t, err)
	must(t, os.WriteFile(q.path(1), bytes.Replace(data[:len(data)-2], []byte("second"), []byte("sec0nd"), 1), 0o600))
	must(t, os.WriteFile(filepath.Join(dir, "cursor"), []byte("a cursor that is damaged"), 0o600))
	q = open(t, dir, 1<<20, "later")
	defer q.Close()
	if expect(t, q, "first", "third", "later"); q.Stats().Damaged == 0 {
		t.Error("no damage is counted")
	}
}

func TestRecordsPassThroughMemoryWhileTheDiskRefuses(t *testing.T) {
	dir := t.TempDir()
	q := open(t, dir, 1<<20)
	defer q.Close()
	must(t, os.Symlink(filepath.Join(dir, "absent", "file"), q.path(1)))
	q.Append([]byte("a"))
	if expect(t, q, "a"); q.Stats().WriteError == nil {
		t.Error("no error is reported")
	}
	q.Append([]byte("b"))
	must(t, os.Remove(q.path(1)))
	q.Append([]byte("c"))
	if stats := q.Stats(); stats.WriteError != nil || stats.Unwritten != 0 {
		t.Errorf("writing has not resumed: %+v", stats)
	}
	expect(t, q, "b", "c")
}

func TestOpensOnADiskThatRefusesItsDirectory(t *testing.T) {
	parent := filepath.Join(t.TempDir(), "state")
	must(t, os.Symlink("absent/dir", parent))
	q := open(t, filepath.Join(parent, "queue"), 1<<20, "a")
	if expect(t, q, "a"); q.Stats().WriteError == nil {
		t.Error("no error is reported")
	}
	q.Commit()
	must(t, os.Remove(parent))
	q.Append([]byte("b"))
	must(t, q.Close())
	q = open(t, q.dir, 1<<20)
	defer q.Close()
	expect(t, q, "b")
}

func TestRefusals(t *testing.T) {
	dir := t.TempDir()
	q := open(t, dir, 1<<20)
	if _, err := Open(dir, 1<<20); err == nil || !strings.Contains(err.Error(), "another process") {
		t.Errorf("a second opener got %v", err)
	}
	must(t, q.Close())
	must(t, os.WriteFile(q.path(7), []byte(format.Magic+"\x02"), 0o600))
	if _, err := Open(dir, 1<<20); err == nil || !strings.Contains(err.Error(), "later release") {
		t.Errorf("a later format got %v", err)
	}
}

func FuzzSegment(f *testing.F) {
	f.Add(appendFrame(appendFrame(nil, []byte("one")), bytes.Repeat([]byte("two"), 50)))
	f.Fuzz(func(t *testing.T, data []byte) {
		var reader frameReader
		for offset, end := int64(0), int64(len(data)); offset < end; {
			record, size, _ := reader.read(bytes.NewReader(data), offset, end)
			if offset += size; size <= 0 || offset > end || len(record) > MaxRecord {
				t.Fatalf("a step of %d led to %d of %d", size, offset, end)
			}
		}
		frame := appendFrame(nil, data)
		if record, _, damaged := reader.read(bytes.NewReader(frame), 0, int64(len(frame))); damaged > 0 || !bytes.Equal(record, data) {
			t.Fatalf("read back %q", record)
		}
	})
}
