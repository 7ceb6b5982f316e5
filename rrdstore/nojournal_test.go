package rrdstore

import (
	"fmt"
	"os"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"golang.org/x/sys/unix"
)

// durability collects what WhenDurable says.
type durability struct{ said []string }

func (d *durability) of(name string) func(bool) {
	return func(whole bool) { d.said = append(d.said, fmt.Sprint(name, " ", whole)) }
}

func (d *durability) expect(t *testing.T, want string) {
	t.Helper()
	if got := strings.Join(d.said, ", "); got != want {
		t.Errorf("told %q, want %q", got, want)
	}
}

func TestACallersLogHearsOnlyOfWhatIsWrittenAndSynced(t *testing.T) {
	faulty, told := &faultyDisk{free: 1 << 40}, new(durability)
	f := openFixture(t, t.TempDir(), Options{NoJournal: true}, faulty.wrap)
	f.add("m", gauge, 0, "0 1")
	f.WhenDurable(told.of("first"))
	must(t, f.checkpointer.run())
	f.flush()
	told.expect(t, "")
	faulty.syncErr = unix.EIO
	f.trim()
	told.expect(t, "")

	faulty.syncErr = nil
	f.add("m", gauge, 2, "2")
	f.WhenDurable(told.of("second"))
	must(t, f.checkpointer.run())
	told.expect(t, "first true")
	if logs := fmt.Sprint(f.logs()); strings.Contains(logs, "journal-") {
		t.Errorf("there is a journal: %s", logs)
	}
	must(t, f.Close())
	told.expect(t, "first true, second true")
	f.expectOnDisk("m", 1, "1 2")
}

func TestABadFileDoesNotHoldACallersLogBack(t *testing.T) {
	f, told := openFixture(t, t.TempDir(), Options{NoJournal: true}, nil), new(durability)
	must(t, os.MkdirAll(f.file("bad"), 0o755))
	f.add("bad", gauge, 0, "0 1")
	f.WhenDurable(told.of("first"))
	f.trim()
	must(t, os.Remove(f.file("bad")))
	f.WhenDurable(told.of("second"))
	f.trim()
	told.expect(t, "first false, second true")
	f.expectOnDisk("bad", 1, "1")
}

func TestAnIdleStoreStillAnswersWhenDurable(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f, told := startLoops(t, Options{NoJournal: true}), make(chan bool, 1)
		f.WhenDurable(func(whole bool) { told <- whole })
		time.Sleep(maxLogAge + 5*time.Second)
		if len(told) == 0 || !<-told {
			t.Error("not told")
		}
	})
}

func TestAnEarlierJournalIsKeptUntilItsSamplesAreWritten(t *testing.T) {
	f := newFixture(t)
	f.add("m", gauge, 0, "0 1 2")
	f.die()
	must(t, os.MkdirAll(f.file("m"), 0o755))
	f.options.NoJournal, f.options.Now = true, func() time.Time { return time.Unix(at(3), 0) }
	f = f.reopen()
	f.trim()
	must(t, f.Close())

	must(t, os.Remove(f.file("m")))
	f = f.reopen()
	f.expect("m", 1, "1 2")
	f.trim()
	f.trim()
	f.expectOnDisk("m", 1, "1 2")
	if logs := f.logs(); len(logs) > 0 {
		t.Errorf("still there: %v", logs)
	}
}

func TestAYieldingLayoutLeavesTheEndOfTheDiskToOthers(t *testing.T) {
	yielding := *gauge
	yielding.Yields = true
	for name, faulty := range map[string]*faultyDisk{
		"bytes":  {free: 1 << 30},
		"inodes": {free: 1 << 40, inodes: room{free: 5000, total: 100_000}},
	} {
		f := openFixture(t, t.TempDir(), Options{}, faulty.wrap)
		f.add("flood", &yielding, 0, "0 1")
		f.add("ordinary", gauge, 0, "0 1")
		f.trim()
		f.expectOnDisk("ordinary", 1, "1")
		f.expectTrouble("lack of disk space or inodes (c/h/flood.rrd")
		if f.stat("rrd_files_created") != 1 {
			t.Errorf("short of %s, the yielding file was made", name)
		}
	}
}
