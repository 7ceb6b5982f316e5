package rrdstore

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/ganglion/ganglion/internal/testbed"
	"github.com/ganglion/ganglion/rrdstore/rrd"
)

// A counter joins every 50 polls, up to 100 of them. At poll i each rises by i a second.
func victimSeries(poll int) int { return min(100, poll/50+1) }

const victimRows = 2000

// runVictim commits and prints polls, while it writes and trims as fast as it can.
func runVictim(t *testing.T, root string, first int) {
	f := openFixture(t, root, Options{}, nil) // syncs make no difference to kill -9
	f.start()
	go func() {
		for {
			f.trim()
		}
	}()
	layout := layoutOf(rrd.Counter, victimRows)
	for i, began := first, time.Now(); i < first+victimRows/4 && time.Since(began) < time.Minute; i++ {
		f.poll(f.many(victimSeries(i), layout), at(i), strconv.Itoa(15*i*(i+1)/2))
		fmt.Println(i)
		time.Sleep(100 * time.Microsecond)
	}
	os.Exit(0)
}

// TestKill9 makes 10 kills, or as many as GANGLION_KILLS says.
func TestKill9(t *testing.T) {
	if root := os.Getenv("RRDSTORE_VICTIM"); root != "" {
		first, _ := strconv.Atoi(os.Getenv("RRDSTORE_FIRST"))
		runVictim(t, root, first)
	}
	kills, err := strconv.Atoi(cmp.Or(os.Getenv("GANGLION_KILLS"), "10"))
	must(t, err)
	root, next, r := t.TempDir(), 0, rand.New(rand.NewPCG(4, 4))
	for kill := range kills {
		cmd := exec.Command(os.Args[0], "-test.run=^TestKill9$")
		cmd.Env = append(os.Environ(), "RRDSTORE_VICTIM="+root, "RRDSTORE_FIRST="+strconv.Itoa(next))
		victim := testbed.Start(t, cmd)
		for began := time.Now(); kill%5 != 4 && victim.Output() == "" && time.Since(began) < time.Minute; {
			time.Sleep(time.Millisecond) // but every fifth kill may come during recovery
		}
		time.Sleep(time.Duration(r.Int64N(int64(60 * time.Millisecond))))
		victim.Kill()
		if shown := strings.Fields(victim.Output()); len(shown) > 0 {
			next, err = strconv.Atoi(shown[len(shown)-1])
			must(t, err)
			next++
		}
		files, _ := filepath.Glob(filepath.Join(root, "c", "h", "*.rrd"))
		rrdtoolScript(t, "last "+strings.Join(files, "\nlast "), len(files))
		if kill%3 == 2 || kill == kills-1 { // the others are recovered by the next victim
			f := openFixture(t, root, Options{}, nil)
			must(t, f.Close())
			f.expectTrouble("")
			checkVictim(t, root, next-1)
		}
	}
	t.Logf("%d kills over %d polls", kills, next)
}

// rrdtoolScript returns the output of each command, all of which must succeed.
func rrdtoolScript(t *testing.T, script string, commands int) []string {
	cmd := testbed.Peer(t, "rrdtool", "-")
	cmd.Stdin = strings.NewReader(script + "\n")
	output := testbed.Run(t, cmd)
	if strings.Count(output, "OK u:") != commands {
		t.Fatalf("rrdtool says %s", output)
	}
	return strings.Split(output, "OK u:")[:commands]
}

func checkVictim(t *testing.T, root string, last int) {
	var script []string
	first := func(n int) int { return max(50*n, last-victimRows+5) }
	for n := range victimSeries(last) {
		script = append(script, fmt.Sprintf("fetch %s/c/h/%d.rrd AVERAGE -s %d -e %d", root, n, at(first(n)), at(last)))
	}
	var rows strings.Builder
	offsets := map[int]int{}
	for i := first(0); i < last; i++ {
		offsets[i] = rows.Len()
		fmt.Fprintf(&rows, "%d: %.10e\n", at(i+1), float64(i+1))
	}
	offsets[last] = rows.Len()
	for n, output := range rrdtoolScript(t, strings.Join(script, "\n"), len(script)) {
		if !strings.Contains(output, "\n\n"+rows.String()[offsets[first(n)]:]) {
			t.Fatalf("series %d lacks some of the polls to %d:\n%s", n, last, output)
		}
	}
}
