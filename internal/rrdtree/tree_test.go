package rrdtree

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/ganglion/ganglion/internal/model"
	"github.com/ganglion/ganglion/rrdstore"
	"github.com/ganglion/ganglion/rrdstore/rrd"
)

func TestFetchVisitsEachOfManySeriesOnce(t *testing.T) {
	const start, hosts = 1_500_000_000, 2 * maxReaders * seriesPerReader
	store, err := rrdstore.Open(t.TempDir(), rrdstore.Options{})
	if err != nil {
		t.Fatal(err)
	}
	defer store.Close()
	tree := &Tree{Store: store}
	layout := &rrdstore.Layout{Step: 15, Heartbeat: 120, Sources: []rrdstore.Source{{Name: "sum"}}, Archives: []rrd.Archive{{XFF: 0.5, Steps: 1, Rows: 10}}}
	var series []model.Series
	for i := range hosts {
		series = append(series, model.Series{Cluster: "c", Host: fmt.Sprint("h", i), Metric: "m"})
	}
	batch := store.NewBatch()
	for _, at := range []int64{start, start + 15} {
		batch.Reset(at)
		for i, each := range series {
			dir, name := tree.Locate(each)
			batch.Add(dir.Series(name, layout), fmt.Sprint(i))
		}
		if err := store.Commit(batch); err != nil {
			t.Fatal(err)
		}
	}

	err = tree.Fetch(t.Context(), series[1:2], model.Window{Start: 15, End: 2 * start, Step: 15}, func(_ int, rows model.Rows) {
		if end := rows.Start + rows.Step*int64(len(rows.Values)); end != start+15 || rows.Values[len(rows.Values)-1] != 1 {
			t.Errorf("a span far longer than the file gives %+v", rows)
		}
	})
	if err != nil {
		t.Error(err)
	}

	visits := map[int]int{} // Unguarded, as visits must not overlap.
	err = tree.Fetch(t.Context(), series, model.Window{Start: start, End: start + 15, Step: 15}, func(i int, rows model.Rows) {
		if visits[i]++; visits[i] > 1 || rows.Values[0] != float64(i) {
			t.Errorf("visit %d of series %d has %v", visits[i], i, rows.Values)
		}
	})
	if err != nil || len(visits) != hosts {
		t.Errorf("visited %d of %d series: %v", len(visits), hosts, err)
	}
}

func TestHoldsRatesReadsAFilesType(t *testing.T) {
	root := t.TempDir()
	must(t, os.MkdirAll(filepath.Join(root, "c", "h"), 0o755))
	for _, kind := range []string{"GAUGE", "COUNTER", "DERIVE"} {
		rrdtool(t, "create", filepath.Join(root, "c", "h", kind+".rrd"), "DS:sum:"+kind+":120:U:U", "RRA:AVERAGE:0.5:1:10")
	}
	store, err := rrdstore.Open(root, rrdstore.Options{})
	must(t, err)
	defer store.Close()
	tree := &Tree{Store: store}
	for metric, want := range map[string][2]bool{"GAUGE": {false, true}, "COUNTER": {true, true}, "DERIVE": {true, true}, "absent": {false, false}} {
		if rates, found := tree.HoldsRates(model.Series{Cluster: "c", Host: "h", Metric: metric}); [2]bool{rates, found} != want {
			t.Errorf("%s gives %v, %v", metric, rates, found)
		}
	}
}
