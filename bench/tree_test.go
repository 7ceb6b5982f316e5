//go:build linux

package main

import (
	"errors"
	"path/filepath"
	"testing"

	"github.com/ganglion/ganglion/rrdstore/rrd"
)

// A lost sample leaves no gap in an RRD file, as the next one fills its time.
func TestALostSampleIsNoticed(t *testing.T) {
	const first, polls = 1_800_000_007, 8
	metrics := shape{metrics: 50}.metricsAt(first)
	m := metrics[len(metrics)-1]
	m.size = 1e9 // so that no two samples are alike
	definition := hourArchives.definition(m, false)
	for lost := 1; lost <= polls; lost++ {
		var want rrd.File
		path := filepath.Join(t.TempDir(), "m.rrd")
		err := errors.Join(want.Init(definition, first-1), rrd.Create(path, definition, first-1))
		for poll := range polls {
			at := int64(first + poll*pollStep)
			text := string(m.appendText(nil, 0, 0, at))
			if err = errors.Join(err, want.Update(at, text)); poll != lost {
				err = errors.Join(err, rrd.Update(path, at, text))
			}
		}
		if err != nil {
			t.Fatal(err)
		}
		if err := compareRows(path, &want, first); (err == nil) != (lost == polls) {
			t.Errorf("without sample %d of %d: %v", lost, polls, err)
		}
	}
}
