package channel

import (
	"testing"
	"time"
)

func TestPauseFollowsTheTraffic(t *testing.T) {
	s, now := &socket{maxPause: longestPause}, time.Unix(1, 0)
	readAfter := func(wait time.Duration, count int) {
		now = now.Add(s.pause + wait)
		s.pace(count, now)
	}
	if readAfter(time.Second, 1); s.pause != 0 {
		t.Errorf("a lone datagram is followed by a pause of %v", s.pause)
	}
	for range 20 {
		readAfter(0, 10)
	}
	if s.pause != longestPause {
		t.Errorf("a steady trickle gets a pause of %v", s.pause)
	}
	for range 10 {
		readAfter(0, batchSize)
	}
	if s.fullBatches == 0 || s.pause > shortestPause {
		t.Errorf("a flood gets a pause of %v", s.pause)
	}
}

func TestPauseFitsTheBuffer(t *testing.T) {
	for buffer, want := range map[int]time.Duration{32 << 10: 0, 212992: time.Millisecond, defaultBuffer: longestPause} {
		if got := safePause(buffer); got != want {
			t.Errorf("a buffer of %d bytes allows %v, want %v", buffer, got, want)
		}
	}
}
