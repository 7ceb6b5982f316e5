package agent_test

import (
	"encoding/hex"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/ganglion/ganglion/internal/testbed"
)

func hadoopPackets(t *testing.T, sink string) (datagrams [][]byte) {
	lines, err := os.ReadFile("testdata/hadoop-" + sink + ".hex")
	if err != nil {
		t.Fatal(err)
	}
	for line := range strings.FieldsSeq(string(lines)) {
		datagram, err := hex.DecodeString(line)
		if err != nil {
			t.Fatal(err)
		}
		datagrams = append(datagrams, datagram)
	}
	return datagrams
}

func TestHadoopPacketsGiveWhatStockShows(t *testing.T) {
	t.Parallel()
	var states []map[string]string
	for _, run := range []program{testbed.Peer, testbed.Ours} {
		g := startLocal(t, run, "")
		conn := g.dial(g.address)
		for _, sink := range []string{"gangliasink30-dense", "gangliasink31-dense", "gangliasink31-sparse-tags"} {
			send(t, conn, hadoopPackets(t, sink)...)
			report(t, conn, "", "done", sink)
			g.await(shows(self, "done", sink))
		}
		states = append(states, flatten(g.await(shows(self, "sample.Sample.GaugeFloat", "1.5E-7"))))
		if len(states) == 2 {
			g.awaitLog("GangliaSink31", "sender=127.0.0.1")
			if lines := strings.Count(g.Output(), "GangliaSink31"); lines > 10 {
				t.Errorf("76 old packets gave %d log lines", lines)
			}
		}
	}
	if diff := cmp.Diff(states[0], states[1]); diff != "" {
		t.Errorf("-stock +ours:\n%s", diff)
	}
}

func TestNodeGmetricIsASender(t *testing.T) {
	t.Parallel()
	module := filepath.Join(testbed.Root(), "node_modules", "gmetric")
	if _, err := os.Stat(module); err != nil {
		testbed.Missing(t, "the npm package gmetric is not installed; run `npm ci`")
	}
	g := startLocal(t, testbed.Ours, "")
	testbed.Run(t, testbed.Tool(t, "node", "-e", fmt.Sprintf(`
		const sender = new (require(%q))();
		const common = { units: "widgets/sec", slope: "both", type: "int32" };
		sender.send("127.0.0.1", %s, { ...common, hostname: "any", name: "plain", value: 10 });
		sender.send("127.0.0.1", %[2]s, { ...common, hostname: "192.0.2.5:web", spoof: true, spoof_host: "192.0.2.5:web",
			group: "shop", name: "spoofed", value: 11 });
		setTimeout(() => sender.close(), 1000);`, module, strings.TrimPrefix(g.address, "127.0.0.1:"))))
	g.await(shows("192.0.2.5", "spoofed", "11"))
	if metric := g.await(shows(self, "plain", "10")).metric(self, "plain"); metric.get("UNITS") != "widgets/sec" || metric.get("TYPE") != "int32" {
		t.Errorf("described as %s", metric.describe())
	}
}

func TestNmapIsAReader(t *testing.T) {
	t.Parallel()
	node := testbed.NewNetwork(t).AddNode()
	g := startIn(t, node, testbed.Ours, hearing+sendingTo(self)+measuring(1)+"cluster { name = scanned }")
	g.await(has(stockNames(), self))
	found := testbed.Run(t, node.Command(testbed.Tool(t, "nmap", "-n", "-Pn", "-sT", "-p", "8649", "--script", "ganglia-info", self)))
	for _, want := range []string{"Ganglia Version: 4.", "Name: scanned", "IP: 127.0.0.1", "os_name: Linux"} {
		if !strings.Contains(found, want) {
			t.Errorf("no %q in:\n%s", want, found)
		}
	}
}
