package gxml

import (
	"bytes"
	"errors"
	"os"
	"runtime"
	"strings"
	"testing"
	"time"
	"unicode/utf8"

	"github.com/google/go-cmp/cmp"

	"github.com/ganglion/ganglion/internal/model"
	"github.com/ganglion/ganglion/internal/testbed"
)

func write(dialect Dialect, root *model.Grid) []byte {
	var out bytes.Buffer
	w := NewWriter(&out, dialect)
	w.Begin()
	writeContents(w, root)
	_ = w.End()
	return out.Bytes()
}

func writeContents(w *Writer, grid *model.Grid) {
	for _, child := range grid.Grids {
		w.OpenGrid(child)
		if len(child.Summary.Metrics) > 0 {
			w.Summary(child.Summary)
		}
		writeContents(w, child)
		w.CloseGrid()
	}
	for _, cluster := range grid.Clusters {
		w.OpenCluster(cluster)
		for _, host := range cluster.Hosts {
			w.OpenHost(host, scanTime)
			for _, metric := range host.Metrics {
				w.MetricBytes(metric.Descriptor, []byte(metric.Value), scanTime-metric.Updated)
			}
			w.CloseHost()
		}
		w.CloseCluster()
	}
}

func TestWritesStockDumpsBackByteForByte(t *testing.T) {
	for name, dialect := range map[string]Dialect{"gmond.xml": Gmond, "gmetad.xml": Gmetad, "parent-summary.xml": Gmetad} {
		stock, err := os.ReadFile("testdata/" + name)
		if err != nil {
			t.Fatal(err)
		}
		scanned, err := NewScanner(NewCatalog(dialect), Limits{}).Scan(bytes.NewReader(stock), scanTime)
		if err != nil {
			t.Fatal(err)
		}
		want := strings.Replace(string(stock), `VERSION="3.7.2"`, `VERSION="4.0.0"`, 1)
		if diff := cmp.Diff(want, string(write(dialect, &scanned.Root))); diff != "" {
			t.Errorf("%s: %s", name, diff)
		}
	}
}

// FuzzWrite checks that no text can break the document or touch its neighbour.
func FuzzWrite(f *testing.F) {
	for _, seed := range []string{"a&b", "température", "wrqm/s", `"/><METRIC NAME="x`, "\x00\x01\n\t\r", "\xff\xfe", "\uffff", "😀"} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, raw []byte) {
		if len(raw) > 1000 {
			return
		}
		text, catalog := Text(raw), NewCatalog(Gmond)
		odd := catalog.Describe(model.Descriptor{Name: text, Type: text, Units: text, Extra: []model.Pair{{Name: text, Value: text}}})
		neighbour := catalog.Describe(model.Descriptor{Name: "neighbour", Type: "float"})
		host := &model.Host{Name: text, IP: text, Tags: text, Location: text, Heard: scanTime, Metrics: []model.Metric{
			{Descriptor: odd, Value: string(raw), Updated: scanTime}, {Descriptor: neighbour, Value: "1", Updated: scanTime},
		}}
		document := write(Gmond, &model.Grid{Clusters: []*model.Cluster{{Name: text, Owner: text, Hosts: []*model.Host{host}}}})
		agreesWithOracle(t, document)

		root, _ := decodeStrictly(document)
		metrics := root.Children[0].Children[0].Children
		if len(metrics) != 2 || metrics[1].get("VAL", "") != "1" {
			t.Fatalf("the neighbour was harmed:\n%s", document)
		}
		carried := !strings.ContainsFunc(text, func(r rune) bool {
			return r < ' ' && !strings.ContainsRune("\t\n\r", r) || r == 0xfffe || r == 0xffff
		})
		if got := metrics[0].get("VAL", ""); carried && (got != text || metrics[0].get("NAME", "") != text) || !utf8.ValidString(got) {
			t.Fatalf("%q arrived as %q", text, got)
		}
	})
}

func TestCatalogSharesDescriptorsAndLetsThemGo(t *testing.T) {
	catalog := NewCatalog(Gmond)
	kept := catalog.Describe(model.Descriptor{Name: "kept"})
	catalog.Describe(model.Descriptor{Name: "kept", Units: "other"})
	testbed.Eventually(t, time.Minute, func() error {
		if runtime.GC(); catalog.Len() != 1 {
			return errors.New("the unused descriptor is still held")
		}
		return nil
	})
	if catalog.Describe(model.Descriptor{Name: "kept"}) != kept {
		t.Error("an equal descriptor was not shared")
	}
}
