package rrdstore

import (
	"bytes"
	"errors"
	"os"
	"path/filepath"
	"strconv"
	"testing"
	"testing/synctest"
	"time"

	"golang.org/x/sys/unix"

	"github.com/ganglion/ganglion/rrdstore/rrd"
)

// faultyDisk is full with ENOSPC, and refuses every change with another error.
type faultyDisk struct {
	hastyDisk
	err     error
	free    int64
	inodes  room
	syncErr error
}

func (d *faultyDisk) wrap(inner disk) disk {
	d.disk = inner
	return d
}

func (d *faultyDisk) open(path string, flags int, mode uint32) (descriptor, error) {
	if errors.Is(d.err, unix.EROFS) && flags != unix.O_RDONLY {
		return -1, d.err
	}
	return d.disk.open(path, flags, mode)
}

func (d *faultyDisk) write(fd descriptor, b []byte, offset int64) error {
	size, _, _ := fd.stat()
	if d.err == nil || len(b) == 0 || errors.Is(d.err, unix.ENOSPC) && offset+int64(len(b)) <= size {
		return d.disk.write(fd, b, offset)
	}
	if errors.Is(d.err, unix.ENOSPC) {
		_ = d.disk.write(fd, b[:len(b)/2], offset)
	}
	return d.err
}

func (d *faultyDisk) syncTree() error { return d.syncErr }

func (d *faultyDisk) space(descriptor) (bytes, inodes room, err error) {
	return room{d.free, 1 << 40}, d.inodes, nil
}

func TestFullOrReadOnlyDisk(t *testing.T) {
	for _, fault := range []error{unix.ENOSPC, unix.EROFS} {
		disk := &faultyDisk{free: 1 << 40}
		f := openFixture(t, t.TempDir(), Options{}, disk.wrap)
		f.add("old", gauge, 0, "0 1")
		f.flush()

		disk.err = fault
		for _, err := range []error{f.commit("old", gauge, at(2), "2"), f.commit("new", gauge, at(1), "1"), f.commit("new", gauge, at(2), "2")} {
			if !errors.Is(err, fault) {
				t.Errorf("Commit gives %v", err)
			}
		}
		f.trim()
		f.expectTrouble("journal cannot be written")
		f.expectTrouble("new.rrd: " + fault.Error())
		f.expect("old", 1, "1 2")
		f.expect("new", 2, "2")
		if errors.Is(fault, unix.ENOSPC) {
			f.expectOnDisk("old", 1, "1 2")
		}
		if entries, _ := os.ReadDir(filepath.Dir(f.file("old"))); len(entries) != 1 {
			t.Errorf("the directory holds %v", entries)
		}

		disk.err = nil
		must(t, f.journal.sync())
		f.flush()
		f.expectTrouble("")
		f.add("new", gauge, 3, "3")
		f.die()
		f = f.reopen()
		f.expect("old", 1, "1 2")
		f.expect("new", 2, "2 3")
	}
}

func TestOpenOnAReadOnlyDisk(t *testing.T) {
	f := newFixture(t)
	f.add("m", gauge, 0, "0 1")
	f.die()
	f = openFixture(t, f.tree.root, Options{}, (&faultyDisk{err: unix.EROFS}).wrap)
	f.expect("m", 1, "1")
	f.expectTrouble("read-only")
	if f.Close() == nil {
		t.Error("Close hides that samples are unwritten")
	}
	f.reopen().expect("m", 1, "1")
}

func TestCreationStopsBeforeTheDiskFills(t *testing.T) {
	disk := &faultyDisk{free: 128 << 20}
	f := openFixture(t, t.TempDir(), Options{}, disk.wrap)
	f.add("m", gauge, 0, "0 1")
	f.trim()
	f.expectTrouble("lack of disk space")
	f.expectStat("rrd_files_created", 0)
	disk.free *= 2
	f.flush()
	f.expectTrouble("")
	f.expectOnDisk("m", 1, "1")
}

func TestJournalOutlivesAFailedSync(t *testing.T) {
	disk := &faultyDisk{free: 1 << 40}
	f := openFixture(t, t.TempDir(), Options{}, disk.wrap)
	f.add("m", gauge, 0, "0")
	f.trim()
	before := read(t, f.file("m"))
	f.add("m", gauge, 1, "1")
	disk.syncErr = unix.EIO
	f.trim()
	f.expectTrouble("cannot be synced")
	f.die()
	must(t, os.WriteFile(f.file("m"), before, 0o644))
	f.reopen().expect("m", 1, "1")
}

func TestBadFileIsLeftAloneAndItsSamplesWait(t *testing.T) {
	for name, spoil := range map[string]func(good []byte) []byte{
		"empty":     func([]byte) []byte { return nil },
		"truncated": func(good []byte) []byte { return good[:len(good)-1] },
		"foreign":   func(good []byte) []byte { return append(good[:12:12], good[16:]...) },
	} {
		f := newFixture(t)
		f.add("bad", gauge, 0, "0")
		f.flush()
		spoilt := spoil(read(t, f.file("bad")))
		must(t, os.WriteFile(f.file("bad"), spoilt, 0o644))
		for i := range 4 {
			f.add("bad", gauge, i+1, strconv.Itoa(i+1))
			f.add("good", gauge, i+1, strconv.Itoa(i+1))
			f.trim()
		}
		f.expectOnDisk("good", 2, "2 3 4")
		f.expectTrouble("damaged or foreign, and are left alone (c/h/bad.rrd")
		if !bytes.Equal(read(t, f.file("bad")), spoilt) || len(f.logs()) != 1 {
			t.Errorf("%s: the file changed, or it keeps old logs alive: %v", name, f.logs())
		}
		f.die()
		must(t, os.Remove(f.file("bad")))
		f = f.reopen()
		f.flush()
		f.expectOnDisk("bad", 2, "2 3 4")
	}
}

func TestThingsInTheWayCostOnlyTheirSeries(t *testing.T) {
	f := newFixture(t)
	must(t, os.MkdirAll(f.file("directory"), 0o755))
	must(t, unix.Mkfifo(f.file("fifo"), 0o600))
	must(t, os.Symlink("nowhere", f.file("dangling")))
	must(t, os.WriteFile(filepath.Join(f.tree.root, "file"), nil, 0o600))
	f.poll([]Series{f.Dir("file", "h").Series("m", gauge)}, start, "1")
	for _, name := range []string{"directory", "fifo", "dangling", "good"} {
		f.add(name, gauge, 0, "0 1")
	}
	f.trim()
	f.expectStat("rrd_files_failing", 4)
	f.expectOnDisk("good", 1, "1")
}

func TestLockedFileLosesNothing(t *testing.T) {
	f := newFixture(t)
	f.add("m", gauge, 0, "0")
	f.flush()
	file, err := os.Open(f.file("m"))
	must(t, err)
	must(t, rrd.Lock(file.Fd(), false))
	f.add("m", gauge, 1, "1")
	f.add("other", gauge, 0, "0 1")
	if err := f.FlushAll(t.Context()); !errors.Is(err, rrd.ErrLocked) {
		t.Errorf("got %v", err)
	}
	f.expectTrouble("held by another program")
	f.expectOnDisk("other", 1, "1")
	f.expect("m", 1, "1")
	must(t, file.Close())
	f.flush()
	f.expectTrouble("")
	f.expectOnDisk("m", 1, "1")
}

func TestMemoryStaysBoundedWhileFilesFail(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const limit = 32 << 10
		f := startLoops(t, Options{MaxPendingBytes: limit})
		must(t, os.MkdirAll(f.file("0"), 0o755))
		series := f.many(2, gauge)
		for i := range 5000 {
			f.poll(series, at(i), strconv.Itoa(i)+".0000000000000000000000000000000000000000")
			if f.stat("pending_bytes") > limit+4*chunkSize {
				t.Fatal("past the limit")
			}
		}
		f.trim()
		f.expectTrouble("being dropped")
		f.expectStat("samples_written", 5000)
		must(t, os.Remove(f.file("0")))
		f.flush()
		f.expectOnDisk("0", 4998, "4998 4999")
	})
}

func TestCommitGivesUpOnAHungDisk(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := openFixture(t, t.TempDir(), Options{MaxPendingBytes: chunkSize}, nil) // and nothing writes
		f.add("m", gauge, 0, "0")
		for _, wait := range []time.Duration{30 * time.Second, 0} {
			began := time.Now()
			if err := f.commit("m", gauge, at(1), "1"); !errors.Is(err, ErrFull) || time.Since(began) != wait {
				t.Errorf("got %v after %v", err, time.Since(began))
			}
		}
		f.expectStat("samples_dropped", 2)
	})
}

func TestCloseJournalsWhatOnlyMemoryHeld(t *testing.T) {
	disk := &faultyDisk{err: unix.ENOSPC} // and never room for the RRD file
	f := openFixture(t, t.TempDir(), Options{}, disk.wrap)
	for i := range 2 {
		if f.commit("m", gauge, at(i), "1") == nil {
			t.Fatal("the journal was written")
		}
	}
	disk.err = nil
	must(t, f.Close())
	f.reopen().expect("m", 1, "1")
}
