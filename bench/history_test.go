//go:build linux

package main

import (
	"testing"

	"github.com/ganglion/ganglion/internal/history"
)

func TestASampleThatHistoryLacksIsNoticed(t *testing.T) {
	r, s, end := &run{TB: t}, shape{clusters: 1, hosts: 3, metrics: 50}, recently()
	d := r.machineDisk()
	loadHistory(r, d, past{
		s.stretch(0, 2, end-3*pollStep, end, pollStep),
		s.stretch(2, 1, end-3*pollStep, end-pollStep, pollStep),
	})
	r.withHistory(d, func(store *history.Store) {
		view := store.View()
		defer view.Close()
		f := &feed{shape: s, served: [][]int64{{end - 2*pollStep, end - pollStep}}}
		if err := compareSamples(view, f, 0); err != nil {
			t.Error(err)
		}
		if f.served[0] = append(f.served[0], end); compareSamples(view, f, 0) == nil {
			t.Error("the last host's last poll was not missed")
		}
	})
}

func TestMissedPollsAreCounted(t *testing.T) {
	f := &feed{shape: shape{clusters: 2}, served: [][]int64{{0, 15, 31, 45}, {3, 18, 48, 63, 108}}}
	if got := f.missedPolls(); got != 3 {
		t.Errorf("%v polls missed, want 3", got)
	}
}
