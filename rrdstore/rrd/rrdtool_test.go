package rrd

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/ganglion/ganglion/internal/testbed"
)

// startRRDTool returns a function that runs one command in a lasting rrdtool.
func startRRDTool(t *testing.T, dir string) func(command string) string {
	cmd := testbed.Peer(t, "rrdtool", "-")
	cmd.Dir = dir
	in, err := cmd.StdinPipe()
	must(t, err)
	out, err := cmd.StdoutPipe()
	must(t, err)
	must(t, cmd.Start())
	t.Cleanup(func() { _ = errors.Join(in.Close(), cmd.Wait()) })
	lines := bufio.NewScanner(out)
	return func(command string) string {
		fmt.Fprintln(in, command)
		var text strings.Builder
		for lines.Scan() && !strings.HasPrefix(lines.Text(), "OK") {
			if strings.HasPrefix(lines.Text(), "ERROR") {
				t.Fatalf("%s: %s", command, lines.Text())
			}
			text.WriteString(lines.Text() + "\n")
		}
		return text.String()
	}
}

func randomDefinition(r *rand.Rand) (d Definition, args string) {
	d.Step = []int64{1, 2, 7, 15, 60}[r.IntN(5)]
	args = fmt.Sprintf("--step %d", d.Step)
	for i := range 1 + r.IntN(3) {
		source, bounds := Source{Name: fmt.Sprint("s", i), Type: SourceType(r.IntN(6)), Heartbeat: d.Step * (1 + r.Int64N(30))}, "U:U"
		if r.IntN(5) == 0 {
			source.Min, source.Max, bounds = 1, 500, "1:500"
		}
		d.Sources = append(d.Sources, source)
		args += fmt.Sprintf(" DS:%s:%s:%d:%s", source.Name, source.Type, source.Heartbeat, bounds)
	}
	for range 1 + r.IntN(4) {
		archive := Archive{Function(r.IntN(4)), []float64{0, 0.3, 0.5, 0.9}[r.IntN(4)], []int64{1, 1, 2, 5, 12}[r.IntN(5)], 1 + r.Int64N(30)}
		d.Archives = append(d.Archives, archive)
		args += " " + archive.String()
	}
	return d, args
}

func randomReading(r *rand.Rand, kind SourceType, total *uint64) string {
	*total += r.Uint64N(3000)
	switch roll := r.IntN(20); {
	case roll == 0:
		return "U"
	case kind == Counter && roll == 1:
		*total = []uint64{0, 1<<32 - 2000, 1<<64 - 2000, r.Uint64()}[r.IntN(4)]
		fallthrough
	case kind == Counter:
		return strconv.FormatUint(*total, 10)
	case kind == Derive:
		return strconv.Itoa(r.IntN(9)*r.IntN(200) - 100)
	case roll == 2:
		return strconv.FormatFloat(r.NormFloat64()*1e-5, 'E', r.IntN(17), 64)
	case kind == DCounter && roll > 5:
		return strconv.FormatFloat(float64(*total)/8, 'f', 3, 64)
	}
	return strconv.FormatFloat(r.Float64()*1000-100, 'f', r.IntN(18), 64)
}

func TestAgreesWithRRDTool(t *testing.T) {
	dir := t.TempDir()
	rrdtool := startRRDTool(t, dir)
	ours, theirs := filepath.Join(dir, "ours.rrd"), filepath.Join(dir, "theirs.rrd")
	for seed := range uint64(150) {
		r := rand.New(rand.NewPCG(seed, 0))
		d, args := randomDefinition(r)
		now := 1_700_000_000 + r.Int64N(1000)
		rrdtool(fmt.Sprintf("create theirs.rrd --start %d %s", now, args))
		_ = os.Remove(ours)
		must(t, Create(ours, d, now))
		stored, fresh := image(read(t, theirs)), read(t, ours)
		// rrdtool chooses its row pointers at random.
		pointers := headerSize(len(d.Sources), len(d.Archives), clockSize) - 8*len(d.Archives)
		if copy(fresh[pointers:][:8*len(d.Archives)], stored[pointers:]); !bytes.Equal(fresh, stored) {
			t.Fatalf("seed %d: a new file differs: %s", seed, args)
		}

		var f File
		totals := make([]uint64, len(d.Sources))
		for range 15 {
			must(t, stored.load(&f))
			command := []string{"update theirs.rrd"}
			for range 1 + r.IntN(8) {
				now += 1 + r.Int64N(d.Step*[]int64{1, 1, 2, 2, 6, 50}[r.IntN(6)])
				var readings []string
				for i, source := range d.Sources {
					readings = append(readings, randomReading(r, source.Type, &totals[i]))
				}
				must(t, f.Update(now, readings...))
				command = append(command, fmt.Sprint(now, ":", strings.Join(readings, ":")))
			}
			rrdtool(strings.Join(command, " "))

			q := Query{Function: d.Archives[r.IntN(len(d.Archives))].Function, Start: now - r.Int64N(d.Step*100), Resolution: 1 + r.Int64N(d.Step*12)}
			q.End = q.Start + 1 + r.Int64N(d.Step*100)
			var result Result
			must(t, f.Fetch(q, &result))
			_, want, _ := strings.Cut(rrdtool(fmt.Sprintf("fetch theirs.rrd %s -s %d -e %d -r %d", q.Function, q.Start, q.End, q.Resolution)), "\n\n")
			if got := rowsText(&result); got != want {
				t.Fatalf("seed %d: %s\n%s\n%+v gives\n%swant\n%s", seed, args, command, q, got, want)
			}
			must(t, f.Save(stored))
			for i, b := range read(t, theirs) {
				if stored[i] != b {
					t.Fatalf("seed %d: %s\n%s\nbyte %d of the state is %x, want %x", seed, args, command, i-f.stateOffset(), stored[i&^7:][:8], read(t, theirs)[i&^7:][:8])
				}
			}
		}
	}
}

func TestLocksMeetRRDTools(t *testing.T) {
	path := testbed.WriteFile(t, "x.rrd", string(read(t, "testdata/vector-before.rrd")))
	file, err := os.OpenFile(path, os.O_RDWR, 0)
	must(t, err)
	defer file.Close()
	works := func(args ...string) bool { return testbed.Peer(t, "rrdtool", args...).Run() == nil }
	must(t, Lock(file.Fd(), false))
	if !works("fetch", path, "AVERAGE") || works("update", path, "1700000022:1:1:1") {
		t.Error("a shared lock must admit readers only")
	}
	must(t, Lock(file.Fd(), true))
	if works("fetch", path, "AVERAGE") {
		t.Error("an exclusive lock admits a reader")
	}
}
