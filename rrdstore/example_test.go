package rrdstore_test

import (
	"fmt"
	"log"
	"os"

	"github.com/ganglion/ganglion/rrdstore"
	"github.com/ganglion/ganglion/rrdstore/rrd"
)

func Example() {
	root, _ := os.MkdirTemp("", "rrds")
	defer os.RemoveAll(root)
	store, err := rrdstore.Open(root, rrdstore.Options{})
	if err != nil {
		panic(err)
	}

	layout := &rrdstore.Layout{
		Step: 15, Heartbeat: 120,
		Sources:  []rrdstore.Source{{Name: "sum", Type: rrd.Gauge}},
		Archives: []rrd.Archive{{Function: rrd.Average, XFF: 0.5, Steps: 1, Rows: 5856}},
	}
	host := store.Dir(rrdstore.Escape("web"), rrdstore.Escape("web-1"))
	load := host.Series("load_one", layout)

	const start = 1_700_000_010
	batch := store.NewBatch()
	for i, value := range []string{"0.10", "0.25", "1.50"} {
		batch.Reset(start + 15*int64(i))
		batch.Add(load, value)
		if err := store.Commit(batch); err != nil {
			log.Print(err)
		}
	}

	// The samples can be read at once, though the file may not exist yet.
	var result rrd.Result
	err = host.Fetch("load_one", rrd.Query{Start: start, End: start + 29}, &result)
	fmt.Println(result.Values, err)

	// After Close it is an ordinary RRD file.
	fmt.Println(store.Close())
	err = rrd.Fetch(root+"/web/web-1/load_one.rrd", rrd.Query{Start: start, End: start + 29}, &result)
	fmt.Println(result.Values, err)
	// Output:
	// [0.25 1.5] <nil>
	// <nil>
	// [0.25 1.5] <nil>
}

func ExampleEscape() {
	for _, name := range []string{"Test Cluster", "100%", "wrqm/s", ".."} {
		fmt.Println(rrdstore.Escape(name))
	}
	// Output:
	// Test Cluster
	// 100%
	// wrqm%2Fs
	// %2E.
}
