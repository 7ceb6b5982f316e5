package rrd

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"
)

func TestFillAddsAnotherFilesPast(t *testing.T) {
	const start = 1_800_000_000
	// Each file takes one reading a minute. The older has finer steps and other archives.
	newFile := func(step int64, archives []Archive, minute int64, readings string) string {
		path := filepath.Join(t.TempDir(), "f.rrd")
		if err := Create(path, Definition{Step: step, Sources: []Source{{Name: "sum", Heartbeat: 60}}, Archives: archives}, start+60*minute); err != nil {
			t.Fatal(err)
		}
		for reading := range strings.FieldsSeq(readings) {
			if minute++; Update(path, start+60*minute, reading) != nil {
				t.Fatal("cannot update")
			}
		}
		return path
	}
	shape := []Archive{{Average, 0.5, 1, 9}, {Average, 0.5, 2, 8}, {Max, 0.5, 2, 8}}
	for _, old := range []string{newFile(60, shape, 0, "1 3 5 7 U U 9 9 9"), newFile(30, []Archive{{Average, 0.5, 1, 30}}, 0, "1 3 5 7 U U 9 9 9")} {
		path := newFile(60, shape, 8, "20 40")
		for range 2 {
			if err := Fill(path, old); err != nil {
				t.Fatal(err)
			}
		}
		for want, q := range map[string]Query{
			"[3 5 7 NaN NaN 9 9 20 40]": {Function: Average, Start: start + 60, Resolution: 60},
			"[2 6 NaN 9 30]":            {Function: Average, Start: start, Resolution: 120},
			"[3 7 NaN 9 40]":            {Function: Max, Start: start, Resolution: 120},
		} {
			var result Result
			q.End = start + 599
			if err := Fetch(path, q, &result); err != nil || fmt.Sprint(result.Values) != want {
				t.Errorf("got %v, %v; want %s", result.Values, err, want)
			}
		}
	}
}
