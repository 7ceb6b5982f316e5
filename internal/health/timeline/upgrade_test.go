package timeline

import (
	"os"
	"testing"

	"github.com/ganglion/ganglion/internal/health"
)

// The files in testdata/50a7bc7 were written by that release. In them the host old was retired, n3 died
// at second 600, gmetad was down from 1191 to 1300, and n2 was away from 1400 to 1420.
func TestHistoryAndMemoryOfTheFirstReleaseOpen(t *testing.T) {
	w := newWorld(t, "METADATA")
	_ = w.Close()
	w.dir = t.TempDir()
	if err := os.CopyFS(w.dir, os.DirFS("testdata/50a7bc7")); err != nil {
		t.Fatal(err)
	}
	w.now, w.hosts[2].died, w.leader, w.term = epoch+1800, epoch+600, "n1", 3
	w.hosts = append(w.hosts, &machine{name: "old", died: epoch - 500})
	w.open()
	w.run(100, 10)

	w.expect(w.lane(health.KindRaft, w.all()), "0-600 ok n3", "600-1191 degraded n1 +2", "1191-1300 unknown", "1300-1400 degraded n1",
		"1400-1420 unavailable", "1420-1791 degraded n1", "1791-1800 unknown", "1800-1891 degraded n1 +0")
	w.expect(w.sentences(health.Range{From: epoch + 100, To: w.now}),
		"600 n3 has been down ever since.",
		"600 hz was short of backups for 40 s: not all backups are in place.",
		"600 hz was degraded for 13 min: 2 of 3 members up; n3 is down (its peers have lost it).",
		"600 hz group METADATA elected n1 in place of n3, in term 3, after 2 elections.",
		"600 hz group METADATA was degraded for 13 min: 2 of 3 voters up; one more failure loses quorum; n3 is down (its peers have lost it).",
		"1191 gmetad was not running for 1 min 49 s",
		"1400 hz was degraded for 20 s: 1 of 3 members up; n2 and n3 are down",
		"1400 hz group METADATA was unavailable for 20 s: no quorum: 1 of 3 voters up; n2 and n3 are down",
		"1420 hz has been degraded ever since: 2 of 3 members up",
		"1420 hz group METADATA has been degraded ever since: 2 of 3 voters up")
	if then := must(w.At(t.Context(), epoch+700)); len(then.Problems()) != 1 || len(then.Problems()[0].Consequences) != 2 {
		t.Errorf("the problems were %+v", then.Problems())
	}
	now := w.Current()
	if *now.Nodes[0].Down != 1 || now.Raft[0].Since != epoch+1420 || now.Raft[0].Elections != 2 || len(w.Troubles()) > 0 {
		t.Errorf("%+v\n%+v\n%v", now.Nodes[0], now.Raft[0], w.Troubles())
	}
}
