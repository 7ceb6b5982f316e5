package rrd_test

import (
	"fmt"
	"os"
	"path/filepath"

	"github.com/ganglion/ganglion/rrdstore/rrd"
)

func Example() {
	dir, _ := os.MkdirTemp("", "rrd")
	defer os.RemoveAll(dir)
	path := filepath.Join(dir, "requests.rrd")

	const start = 1_700_000_040
	err := rrd.Create(path, rrd.Definition{
		Step:     60,
		Sources:  []rrd.Source{{Name: "requests", Type: rrd.Counter, Heartbeat: 120}},
		Archives: []rrd.Archive{{Function: rrd.Average, XFF: 0.5, Steps: 1, Rows: 1440}},
	}, start)
	if err != nil {
		panic(err)
	}
	for i, total := range []string{"1000", "1600", "1720"} {
		if err := rrd.Update(path, start+60*int64(i+1), total); err != nil {
			panic(err)
		}
	}

	var result rrd.Result
	err = rrd.Fetch(path, rrd.Query{Function: rrd.Average, Start: start, End: start + 179}, &result)
	fmt.Println(result.Step, result.Values, err)
	// Output: 60 [NaN 10 2] <nil>
}

func ExampleParseArchive() {
	archive, err := rrd.ParseArchive("RRA:AVERAGE:0.5:4:20160")
	fmt.Println(archive.Steps, archive.Rows, err)
	// Output: 4 20160 <nil>
}
