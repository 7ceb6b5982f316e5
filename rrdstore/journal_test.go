package rrdstore

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/ganglion/ganglion/internal/segment"
	"github.com/ganglion/ganglion/rrdstore/rrd"
)

// replayOf opens a new tree that has only the given journal.
func replayOf(t *testing.T, journal []byte) fixture {
	root := t.TempDir()
	must(t, os.Mkdir(filepath.Join(root, defaultStateDir), 0o755))
	must(t, os.WriteFile(filepath.Join(root, defaultStateDir, "journal-0000000007"), journal, 0o600))
	return openFixture(t, root, Options{}, nil)
}

func TestTornJournal(t *testing.T) {
	f := newFixture(t)
	var ends []int
	for i := range 4 {
		f.add("m", gauge, i, fmt.Sprint(i))
		ends = append(ends, len(read(t, f.logs()[0])))
	}
	journal := read(t, f.logs()[0])
	for length := range len(journal) + 1 {
		if length > 20 && length < ends[0]-20 && length%16 != 0 {
			continue
		}
		whole := 0
		for whole < len(ends) && ends[whole] <= length {
			whole++
		}
		torn := replayOf(t, journal[:length])
		torn.expectStat("samples_replayed", float64(whole))
		torn.die()
	}
	replayOf(t, append(journal, make([]byte, 4096)...)).expect("m", 1, "1 2 3")

	journal[ends[1]-1]++ // a damaged record costs only itself
	damaged := replayOf(t, journal)
	damaged.expect("m", 1, "2 2 3")
	damaged.expectStat("journal_damaged_bytes", float64(ends[1]-ends[0]))
	damaged.expectTrouble("journal was damaged")
}

func TestAFlippedBitInTheJournalCostsAtMostOnePoll(t *testing.T) {
	f := newFixture(t)
	f.add("m", gauge, 0, "0 1 2 3")
	journal := read(t, f.logs()[0])
	for at := segment.HeaderSize; at < len(journal); at += 1 + min(len(journal)-at, 160)/80*6 {
		journal[at] ^= 1 << (at % 8)
		damaged := replayOf(t, journal)
		if got := damaged.stat("samples_replayed"); got < 3 {
			t.Errorf("a flip at %d of %d leaves %v samples of 4", at, len(journal), got)
		}
		damaged.die()
		journal[at] ^= 1 << (at % 8)
	}
}

func TestJournalOfALaterReleaseIsKept(t *testing.T) {
	f := newFixture(t)
	f.die()
	later := []byte(logFormat.Magic + "\x04 and so on")
	must(t, os.WriteFile(f.logs()[0], later, 0o600))
	if _, err := Open(f.tree.root, Options{}); !errors.Is(err, ErrVersion) || !bytes.Equal(read(t, f.logs()[0]), later) {
		t.Errorf("got %v", err)
	}
}

func record(body string) []byte {
	b := append(make([]byte, segment.FrameSize), body...)
	segment.Seal(b)
	return b
}

// The records are spelt out from docs/contributing/rrd-format.md. Every later release must read them.
func TestJournalVersion1(t *testing.T) {
	layout := `{"Step":15,"Heartbeat":120,"Sources":[{"Name":"sum","Type":0},{"Name":"num","Type":0}],"Archives":[{"Function":0,"XFF":0.5,"Steps":1,"Rows":9}]}`
	time := func(poll int) string { return string(binary.AppendUvarint(nil, uint64(at(poll)))) }
	f := replayOf(t, bytes.Join([][]byte{
		[]byte("GNGLLOG\x01"),
		record("D\x00\x03" + string(appendBytes(nil, layout)) + "\x01\x04c/h/" + "\x02\x05\x03\x01m"),
		record("P\x05" + "\x01" + time(0) + "\x05\x01\x0f" + "\x03\x0f" + "\x08"), // 1.5, then 1.7
		record("B" + time(2) + "\x14\x22\x7d"),                                    // -1.25
		record("B" + time(3) + "\x15\x04\x40\x031e3"),                             // 1e3 over 3 hosts
		record("B" + time(4) + "\x14\x41"),
	}, nil))
	f.expect("m", 1, "1.7 -1.25 1000 NaN")
}

func TestJournalVersion2(t *testing.T) {
	layout := `{"Step":15,"Heartbeat":120,"Sources":[{"Name":"sum","Type":1}],"Archives":[{"Function":0,"XFF":0.5,"Steps":1,"Rows":9}]}`
	time := func(poll int) string { return string(binary.AppendUvarint(nil, uint64(at(poll)))) }
	f := replayOf(t, bytes.Join([][]byte{
		[]byte("GNGLLOG\x02"),
		record("D\x00\x03" + string(appendBytes(nil, layout)) + "\x01\x04c/h/" + "\x02\x05\x03\x01m"),
		record("P\x05" + "\x01" + time(0) + "\x0b\x00\x00\x07" + "\x03\x0f" + "\x78"), // a total of 7, and then 30 more
		record("C" + time(2) + "\x2b\x04\x28\x00\x2f"),                                // 10 more in 4 s
		record("C" + time(3) + "\x2a\x01\x0f"),                                        // the value 1.5
	}, nil))
	f.expect("m", 1, "2 2.5 1.5")
}

func TestRedoLeavesAReplacedFileAlone(t *testing.T) {
	for name, replace := range map[string]func(f fixture, backup []byte){
		"a backup": func(f fixture, backup []byte) { must(t, os.WriteFile(f.file("m"), backup, 0o644)) },
		"a restored dump": func(f fixture, _ []byte) {
			dump := filepath.Join(t.TempDir(), "dump.xml")
			rrdtool(t, "dump", f.file("m"), dump)
			rrdtool(t, "restore", "-f", dump, f.file("m"))
		},
	} {
		f := newFixture(t)
		f.add("m", gauge, 0, "0 1 2")
		f.flush()
		backup := read(t, f.file("m"))
		f.add("m", gauge, 3, "3 4 5")
		f.trim()
		f.add("m", gauge, 6, "6 7")
		f.flush()
		f.die()
		replace(f, backup)
		replaced := read(t, f.file("m"))
		if f = f.reopen(); !bytes.Equal(read(t, f.file("m")), replaced) {
			t.Errorf("recovery changed %s", name)
		}
		f.flush()
		f.expectOnDisk("m", 1, "1 2")
		f.expectOnDisk("m", 7, "7")
	}
}

func TestRedoYieldsToAProgramThatCarriedOn(t *testing.T) {
	f := newFixture(t)
	f.add("m", gauge, 0, "0 1")
	f.flush()
	f.die()
	must(t, rrd.Update(f.file("m"), at(2), "7"))
	f = f.reopen()
	f.flush()
	f.expectOnDisk("m", 1, "1 7")
}

func TestReplayLargerThanMemory(t *testing.T) {
	f := newFixture(t)
	series := f.many(20, gauge)
	for i := range 500 {
		f.poll(series, at(i), fmt.Sprint(i))
	}
	f.die()
	f.options.MaxPendingBytes = 4096
	f = f.reopen()
	if f.stat("pending_bytes") > 4096 {
		t.Error("past the limit")
	}
	f.die() // before anything replaces the journal
	f = f.reopen()
	f.flush()
	f.expectOnDisk("19", 497, "497 498 499")
}

// FuzzJournal frames the records itself, or a checksum would stop nearly every input.
func FuzzJournal(f *testing.F) {
	seed := newFixture(f)
	seed.add("m", layoutOf(rrd.Counter, 3), 0, "1 2.5 1e3 x")
	seed.flush()
	seed.add("m", gauge, 4, "7")
	must(f, seed.journal.carryOver([]uint32{1}))
	var records []byte
	for _, path := range seed.logs() {
		_, err := readLog(path, func(kind byte, fields *decoder) { records = appendBytes(records, append([]byte{kind}, fields.Rest...)) })
		must(f, err)
	}
	f.Add(records, read(f, seed.logs()[0]))
	file := read(f, seed.file("m"))
	f.Fuzz(func(t *testing.T, records, tail []byte) {
		log := []byte(logFormat.Magic + "\x01")
		for d := decode(records); d.more(); {
			log = append(log, record(string(d.Bytes()))...)
		}
		log = append(log, tail[min(segment.FrameSize, len(tail)):]...)
		parent := t.TempDir()
		root := filepath.Join(parent, "a", "rrds")
		for path, b := range map[string][]byte{".ganglion/journal-0000000001": log, ".ganglion/redo-0000000001": log, "c/h/m.rrd": file} {
			must(t, os.MkdirAll(filepath.Dir(filepath.Join(root, path)), 0o755))
			must(t, os.WriteFile(filepath.Join(root, path), b, 0o600))
		}
		disk := &faultyDisk{free: 1 << 20} // so that no layout fills the real one
		_ = openFixture(t, root, Options{MinFreeBytes: 1}, disk.wrap).Close()
		must(t, filepath.WalkDir(parent, func(path string, entry fs.DirEntry, _ error) error {
			if !entry.IsDir() && !strings.HasPrefix(path, root+"/") {
				t.Errorf("%s is outside the tree", path)
			}
			return nil
		}))
	})
}
