package gmetad

import (
	"os"
	"testing"
)

func TestWhatIsMappedAtStartComesOffTheDataLimit(t *testing.T) {
	page := uint64(os.Getpagesize())
	for statm, want := range map[string]uint64{
		"9000 50 30 20 0 200 0\n": 800,
		"9000 50 30 20 0 990 0\n": 500,
		"":                        1000,
	} {
		if got := dataLeft(1000*page, statm) / page; got != want {
			t.Errorf("%q leaves %d pages, want %d", statm, got, want)
		}
	}
}
