package rrd

import (
	"bytes"
	"math/rand/v2"
	"testing"
)

// A loaded file sends the rows on its first page with the state. One that was
// never loaded writes every row by itself, and must leave the same bytes.
func TestRowsAroundTheFirstPagesEnd(t *testing.T) {
	r := rand.New(rand.NewPCG(8, 8))
	for range 50 {
		d := Definition{Step: 1, Sources: []Source{{Name: "x", Heartbeat: 9}}}
		for range 3 {
			d.Archives = append(d.Archives, Archive{XFF: 0.5, Steps: 1 + r.Int64N(3), Rows: 100 + r.Int64N(200)})
		}
		var plain, loaded File
		must(t, plain.Init(d, 1000))
		want := make(image, plain.Size())
		must(t, plain.WriteEmpty(want))
		got := image(bytes.Clone(want))
		for range 30 {
			if loaded.LastUpdate() == 0 || r.IntN(2) == 0 {
				must(t, got.load(&loaded))
			}
			for range 1 + r.IntN(200) {
				at, amounts := plain.LastUpdate()+1, []float64{r.Float64()}
				must(t, plain.Advance(at, amounts))
				must(t, loaded.Advance(at, amounts))
			}
			must(t, plain.Save(want))
			must(t, loaded.Save(got))
			if !bytes.Equal(got, want) {
				t.Fatalf("the files of %v differ at time %d", d.Archives, plain.LastUpdate())
			}
		}
	}
}
