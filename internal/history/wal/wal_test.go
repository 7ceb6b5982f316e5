package wal

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/ganglion/ganglion/internal/history/row"
	"github.com/ganglion/ganglion/internal/segment"
)

func open(t *testing.T, dir string) *Log {
	t.Helper()
	l, err := Open(dir)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = l.Close() })
	return l
}

// appendPolls adds a batch for each time, of about so many bytes.
func appendPolls(l *Log, from, to int64, bytes int) {
	var b row.Builder
	for time := from; time < to; time++ {
		b.Begin("c", time, 15)
		host := make([]byte, bytes)
		_, _ = rand.NewChaCha8([32]byte{}).Read(host) // so that it does not shrink
		b.Row(string(host), row.ShapeOf([]row.Column{{Name: fmt.Sprint("m", time/3)}}))
		b.Add(row.Sample{Value: row.Plain(time, 0)})
		l.Append(b.Batches())
	}
}

func readAll(t *testing.T, f *Follower) (times []int64) {
	t.Helper()
	for batch, ok := f.Next(); ok; batch, ok = f.Next() {
		for r := range batch.Rows() {
			for _, sample := range r.Samples() {
				if sample.Value.Float() != float64(batch.Time) || r.Shape.Columns[0].Name != fmt.Sprint("m", batch.Time/3) {
					t.Fatalf("the batch of %d has %v=%v", batch.Time, r.Shape.Columns, sample.Value)
				}
			}
		}
		times = append(times, batch.Time)
	}
	return times
}

func wantTimes(t *testing.T, f *Follower, want ...int64) {
	t.Helper()
	if got := readAll(t, f); !slices.Equal(got, want) {
		t.Errorf("read %v, want %v", got, want)
	}
}

func copyOf(t *testing.T, dir string) string {
	t.Helper()
	copied := t.TempDir()
	if err := os.CopyFS(copied, os.DirFS(dir)); err != nil {
		t.Fatal(err)
	}
	return copied
}

func TestEachFollowerResumesFromItsOwnCommitAfterAKill(t *testing.T) {
	l := open(t, t.TempDir())
	slow, quick := l.Follow("slow", Unlimited), l.Follow("quick", Unlimited)
	appendPolls(l, 0, 2, 1)
	wantTimes(t, quick, 0, 1)
	quick.Commit(quick.Position())
	appendPolls(l, 2, 4, 1)
	wantTimes(t, quick, 2, 3)
	quick.Rewind()
	wantTimes(t, quick, 2, 3)
	if slow.Resumed() || slow.Stats().Waiting <= quick.Stats().Waiting {
		t.Errorf("they stand at %+v and %+v", slow.Stats(), quick.Stats())
	}

	l = open(t, copyOf(t, l.dir))
	slow, quick, added := l.Follow("slow", Unlimited), l.Follow("quick", Unlimited), l.Follow("added", Unlimited)
	appendPolls(l, 4, 5, 1)
	wantTimes(t, slow, 0, 1, 2, 3, 4)
	wantTimes(t, quick, 2, 3, 4)
	wantTimes(t, added, 4)
	if !slow.Resumed() || added.Resumed() || slow.Stats().Damaged != 0 {
		t.Error("a follower is wrong about its past")
	}
}

func TestTheLogIsKeptForTheSlowestWithinItsLimit(t *testing.T) {
	l := open(t, t.TempDir())
	limited, patient := l.Follow("limited", 1<<20), l.Follow("patient", Unlimited)
	appendPolls(l, 0, 300, 10_000)
	if err := l.Tend(); err != nil {
		t.Fatal(err)
	}
	if got := readAll(t, limited); len(got) < 85 || len(got) > 105 || got[len(got)-1] != 299 || limited.Stats().Dropped < 190*10_000 {
		t.Errorf("within a megabyte it read %v, with %+v", got, limited.Stats())
	}
	if got := readAll(t, patient); len(got) != 300 {
		t.Errorf("the other read %d", len(got))
	}
	limited.Commit(l.Cut())
	l.Unfollow("patient")
	if err := l.Tend(); err != nil {
		t.Fatal(err)
	}
	if left, _ := os.ReadDir(l.dir); len(left) != 1 || l.Bytes() != 0 {
		t.Errorf("%v remain", left)
	}
}

func TestAFlippedBitCostsOneBatchAndIsCounted(t *testing.T) {
	l := open(t, t.TempDir())
	l.Follow("f", Unlimited)
	appendPolls(l, 0, 7, 1)
	if err := l.Close(); err != nil {
		t.Fatal(err)
	}
	for _, path := range []string{l.path(1), l.cursorsPath()} {
		sound, _ := os.ReadFile(path)
		for offset := range sound {
			damaged := slices.Clone(sound)
			damaged[offset] ^= 1 << (offset % 8)
			dir := copyOf(t, l.dir)
			if err := os.WriteFile(filepath.Join(dir, filepath.Base(path)), damaged, 0o644); err != nil {
				t.Fatal(err)
			}
			f := open(t, dir).Follow("f", Unlimited)
			if got := readAll(t, f); len(got) < 6 || len(got) == 6 && f.Stats().Damaged == 0 {
				t.Fatalf("with a flip at %d of %s it read %v, with %+v", offset, path, got, f.Stats())
			}
			f.Close()
		}
	}
}

func TestABadSectorOverAShapeDoesNotCostTheRestOfTheFile(t *testing.T) {
	l, polls := open(t, t.TempDir()), 0
	l.Follow("f", Unlimited)
	for ; l.Bytes() < 100_000; polls++ {
		appendPolls(l, 0, 1, 500)
	}
	dir := copyOf(t, l.dir)
	content, _ := os.ReadFile(l.path(1))
	clear(content[:4096])
	if err := os.WriteFile(filepath.Join(dir, filepath.Base(l.path(1))), content, 0o644); err != nil {
		t.Fatal(err)
	}
	f := open(t, dir).Follow("f", Unlimited)
	if got := readAll(t, f); len(got) < polls*9/10 || f.Stats().Damaged == 0 {
		t.Errorf("it read %d batches of %d, with %+v", len(got), polls, f.Stats())
	}
}

func TestAWriteThatWasCutShortIsNoDamage(t *testing.T) {
	l := open(t, t.TempDir())
	l.Follow("f", Unlimited)
	appendPolls(l, 0, 2, 1)
	whole := l.Bytes()
	appendPolls(l, 2, 3, 1)
	for size := whole; size < l.Bytes(); size++ {
		dir := copyOf(t, l.dir)
		if err := os.Truncate(filepath.Join(dir, filepath.Base(l.path(1))), size); err != nil {
			t.Fatal(err)
		}
		again := open(t, dir)
		f := again.Follow("f", Unlimited)
		appendPolls(again, 3, 4, 1)
		if wantTimes(t, f, 0, 1, 3); f.Stats().Damaged != 0 {
			t.Errorf("cut at %d: %+v", size, f.Stats())
		}
	}
}

func TestWithoutADiskFollowersAreServedFromBoundedMemory(t *testing.T) {
	blocked := filepath.Join(t.TempDir(), "file")
	if err := os.WriteFile(blocked, nil, 0o644); err != nil {
		t.Fatal(err)
	}
	l := open(t, filepath.Join(blocked, "log"))
	prompt, absent := l.Follow("prompt", Unlimited), l.Follow("absent", Unlimited)
	for i := range int64(50) {
		appendPolls(l, i, i+1, 1<<20)
		wantTimes(t, prompt, i)
		prompt.Commit(prompt.Position())
	}
	if got := readAll(t, absent); l.Tend() == nil || len(got) > 32 || len(got) < 24 || absent.Stats().Dropped == 0 || prompt.Stats().Dropped != 0 {
		t.Errorf("the absent one read %v, with %+v", got, absent.Stats())
	}

	_ = errors.Join(os.Remove(blocked), os.Mkdir(blocked, 0o755))
	l.RetryDisk()
	appendPolls(l, 50, 51, 1)
	if err := l.Tend(); err != nil {
		t.Errorf("the disk is back, but: %v", err)
	}
	wantTimes(t, open(t, copyOf(t, l.dir)).Follow("prompt", Unlimited), 50)
}

func TestALaterVersionIsRefused(t *testing.T) {
	for _, name := range []string{"000000000001", "cursors"} {
		dir, magic := t.TempDir(), map[bool]string{false: format.Magic, true: cursorsFormat.Magic}[name == "cursors"]
		if err := os.WriteFile(filepath.Join(dir, name), []byte(magic+"\x02"), 0o644); err != nil {
			t.Fatal(err)
		}
		if _, err := Open(dir); !errors.Is(err, segment.ErrVersion) {
			t.Errorf("%s: %v", name, err)
		}
	}
}
