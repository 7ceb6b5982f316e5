package remote

import (
	"cmp"
	"slices"
	"strings"
	"testing"
)

func FuzzAnswer(f *testing.F) {
	f.Add(`{"data":{"result":[{"metric":{"__name__":"m"},"values":[[1500,"1"], [ 1515.000 , "2" ],[1515.5,"NaN"]]}]}}`)
	f.Fuzz(func(t *testing.T, answer string) {
		_ = readList(strings.NewReader(answer), "result", func(r Result) {
			if !slices.IsSortedFunc(r.Points, func(x, y Point) int { return cmp.Compare(x.Time, y.Time) }) {
				t.Fatalf("out of order: %v", r.Points)
			}
		})
	})
}
