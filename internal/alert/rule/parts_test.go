package rule

import "testing"

func TestAClustersTotalIsMadeOfItsHostsSeries(t *testing.T) {
	for selector, want := range map[string]string{
		`ganglion_summary_sum{cluster="a",metric="load_one"}`: `{__name__="ganglia_load_one",cluster="a"}`,
		`ganglion_rate{metric="requests"}`:                    `ganglion_rate{metric="requests"}`,
	} {
		if _, got := partOf(selector); got != want {
			t.Errorf("%s is made of %s, want %s", selector, got, want)
		}
	}
}
