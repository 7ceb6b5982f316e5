package query

import "testing"

func TestFirstAfterIsRightFromAnyGuess(t *testing.T) {
	var times []int64
	for i := range int64(30) {
		times = append(times, 10*(i+1))
	}
	for at := range int64(320) {
		for guess := range len(times) + 3 {
			if got, want := firstAfter(times, at, guess), min(int(at/10), len(times)); got != want {
				t.Fatalf("after %d, from %d: %d; want %d", at, guess, got, want)
			}
		}
	}
}
