package rrdstore

import (
	"bytes"
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/ganglion/ganglion/rrdstore/rrd"
)

// volatileDisk follows what is durable. Any unsynced sector or change of name
// may be lost, and the sectors that are kept land in any order. The tree and
// the state directory count as different disks.
type volatileDisk struct {
	disk
	step    func() // called before each change
	inodes  map[descriptor]*inode
	names   map[string]*inode
	durable map[string]*inode
	renames []naming
}

type inode struct {
	durable []byte
	sectors []sector
}

type sector struct {
	offset int
	data   []byte
}

type naming struct {
	path  string
	inode *inode // nil for a removal
}

func (s sector) applyTo(b []byte) []byte {
	b = append(b, make([]byte, max(0, s.offset+len(s.data)-len(b)))...)
	copy(b[s.offset:], s.data)
	return b
}

func (i *inode) sync() {
	if i != nil {
		for _, s := range i.sectors {
			i.durable = s.applyTo(i.durable)
		}
		i.sectors = nil
	}
}

func (d *volatileDisk) name(path string, inode *inode) {
	d.step()
	d.names[path], d.renames = inode, append(d.renames, naming{path, inode})
}

func (d *volatileDisk) open(path string, flags int, mode uint32) (descriptor, error) {
	fd, err := d.disk.open(path, flags, mode)
	if err == nil && flags&unix.O_CREAT != 0 {
		d.name(path, new(inode))
	}
	d.inodes[fd] = d.names[path]
	return fd, err
}

func (d *volatileDisk) write(fd descriptor, b []byte, offset int64) error {
	d.step()
	for rest, at := b, int(offset); len(rest) > 0; {
		n := min(len(rest), 512-at%512)
		d.inodes[fd].sectors = append(d.inodes[fd].sectors, sector{at, bytes.Clone(rest[:n])})
		rest, at = rest[n:], at+n
	}
	return d.disk.write(fd, b, offset)
}

func (d *volatileDisk) syncNames(inState bool) {
	d.renames = slices.DeleteFunc(d.renames, func(n naming) bool {
		if filepath.IsAbs(n.path) == inState {
			d.durable[n.path] = n.inode
		}
		return filepath.IsAbs(n.path) == inState
	})
}

func (d *volatileDisk) sync(fd descriptor) error {
	d.step()
	var stat unix.Stat_t
	if unix.Fstat(int(fd), &stat) == nil && stat.Mode&unix.S_IFDIR != 0 {
		d.syncNames(true)
	} else {
		d.inodes[fd].sync()
	}
	return nil
}

func (d *volatileDisk) syncTree() error {
	d.step()
	for path, inode := range d.names {
		if !filepath.IsAbs(path) {
			inode.sync()
		}
	}
	d.syncNames(false)
	return nil
}

func (d *volatileDisk) rename(from, to string) error {
	d.name(to, d.names[from])
	d.name(from, nil)
	return d.disk.rename(from, to)
}

func (d *volatileDisk) remove(path string) error {
	d.name(path, nil)
	return d.disk.remove(path)
}

// afterPowerLoss returns one of the states that the disks could be found in.
func (d *volatileDisk) afterPowerLoss(r *rand.Rand) map[string][]byte {
	keep, names, files := r.Float64(), maps.Clone(d.durable), map[string][]byte{}
	for _, n := range d.renames {
		if r.Float64() < keep {
			names[n.path] = n.inode
		}
	}
	for _, path := range slices.Sorted(maps.Keys(names)) {
		if inode := names[path]; inode != nil {
			b := bytes.Clone(inode.durable)
			for _, i := range r.Perm(len(inode.sectors)) {
				if r.Float64() < keep {
					b = inode.sectors[i].applyTo(b)
				}
			}
			if filepath.IsAbs(path) {
				path = filepath.Join(defaultStateDir, filepath.Base(path))
			}
			files[path] = b
		}
	}
	return files
}

type powerLoss struct {
	files  map[string][]byte
	synced int // the last poll that the journal had synced
}

// In the scenario, series n joins at poll 40n and has the value i at poll i.
// The rings are short, so that a lost row shows as an older, lower value.
const joinEvery, joiners, ringRows = 40, 5, 30

func powerLosses(t *testing.T) (losses []powerLoss) {
	r, synced := rand.New(rand.NewPCG(3, 3)), -1
	d := &volatileDisk{inodes: map[descriptor]*inode{}, names: map[string]*inode{}, durable: map[string]*inode{}}
	d.step = func() {
		if r.IntN(5) == 0 {
			losses = append(losses, powerLoss{d.afterPowerLoss(r), synced})
		}
	}
	f := openFixture(t, t.TempDir(), Options{}, func(inner disk) disk { d.disk = inner; return d })
	for i := range joinEvery * joiners {
		f.poll(f.many(i/joinEvery+1, layoutOf(rrd.Gauge, ringRows)), at(i), strconv.Itoa(i))
		switch r.IntN(16) {
		case 0, 1, 2, 3, 4, 5, 6:
			must(t, f.journal.sync())
			synced = i
		case 7, 8, 9, 10:
			f.sweeper.advance(1+r.IntN(joiners), steadyLanes)
		case 11:
			_, err := f.creator.createQueued(1)
			must(t, err)
		case 12:
			must(t, f.journal.rotate())
		case 13:
			must(t, f.checkpointer.run())
		}
	}
	must(t, f.Close())
	return append(losses, powerLoss{d.afterPowerLoss(r), joinEvery*joiners - 1})
}

// check recovers from a loss, and says what is wrong with the files.
func (loss powerLoss) check(t *testing.T, root string) error {
	must(t, os.RemoveAll(root))
	for path, b := range loss.files {
		must(t, os.MkdirAll(filepath.Dir(filepath.Join(root, path)), 0o755))
		must(t, os.WriteFile(filepath.Join(root, path), b, 0o600))
	}
	f := openFixture(t, root, Options{}, nil)
	if err := f.Close(); err != nil {
		return err
	}
	f.troubles.clear(troubleDamage) // Unsynced records may reach the disk out of order.
	f.expectTrouble("")
	for n := 0; n*joinEvery <= loss.synced; n++ {
		b := read(t, f.file(strconv.Itoa(n)))
		var file rrd.File
		must(t, file.Load(bytes.NewReader(b), int64(len(b))))
		last := int(file.LastUpdate()-start) / 15
		if last < loss.synced {
			return fmt.Errorf("series %d ends at poll %d, before %d", n, last, loss.synced)
		}
		for _, steps := range []int{1, 4, 40} {
			var result rrd.Result
			first := max(n*joinEvery, (last/steps-ringRows)*steps)
			must(t, file.Fetch(rrd.Query{Start: at(first), End: at(last), Resolution: int64(15 * steps)}, &result))
			for row, got := range result.Values[:result.Rows()-1] {
				// An unsynced poll may be missing, and the next then fills its time.
				poll := first + (row+1)*steps
				if want := float64(poll) - float64(steps-1)/2; got < want || poll <= loss.synced && got != want {
					return fmt.Errorf("series %d has %v for %d steps to poll %d, want %v", n, got, steps, poll, want)
				}
			}
		}
	}
	return nil
}

func TestPowerLossCostsOnlyUnsyncedPolls(t *testing.T) {
	root, losses := filepath.Join(t.TempDir(), "rrds"), powerLosses(t)
	for i, loss := range losses {
		if err := loss.check(t, root); err != nil {
			t.Fatalf("loss %d of %d: %v", i, len(losses), err)
		}
	}
	// The control: the same losses do harm without the redo log.
	for _, loss := range losses {
		maps.DeleteFunc(loss.files, func(path string, _ []byte) bool { return strings.Contains(path, "redo-") })
		if loss.check(t, root) != nil {
			return
		}
	}
	t.Error("the disk is too kind to show anything")
}
