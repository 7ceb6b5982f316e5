package gmetad

import "testing"

func TestGarbageIsAllowedByThePollsWithinBounds(t *testing.T) {
	const mb = 1_000_000
	for _, c := range []struct {
		live, series int64
		want         int
	}{
		{10 * mb, 500, 40},
		{20 * mb, 100_000, 85},
		{60 * mb, 100_000, 25},
		{500 * mb, 500, 25},
		{1000 * mb, 7_000_000, 40},
	} {
		if got := gcPercent(c.live, c.series); got != c.want {
			t.Errorf("%d live bytes and %d series allow %d%%, want %d%%", c.live, c.series, got, c.want)
		}
	}
}
