//go:build linux

package main

import (
	"fmt"
	"time"

	"github.com/ganglion/ganglion/internal/testbed"
)

var ourGmetadToRemote = keeper{ours, "", startOurGmetadToRemote}

// startOurGmetadToRemote keeps no RRD files, and writes to a VictoriaMetrics beside it.
func startOurGmetadToRemote(r *run, _ load, f *feed, d disk) keeping {
	store := startTSDB(r, victoriaCommand, r.machineDisk(), "")
	g := testbed.StartGmetad(r, ourMaker, d.path, f.serveXML(r, pollStep)+fmt.Sprintf("write_rrds off\nremote_write_url \"%s/api/v1/write\"\nremote_query_url %[1]q", store.url))
	k := r.keepingHistory(g, f, d, "")
	usual := k.beforeStop
	k.beforeStop = func() {
		testbed.Eventually(r, pollStep*time.Second, func() error {
			if waiting := r.stat(g, "remote_write_queue_bytes"); waiting > 0 {
				return fmt.Errorf("the store has fallen behind by %v bytes", waiting)
			}
			return nil
		})
		r.note("The store's CPU a sample, from its start", victoriaName, seconds, r.cpuSeconds(store.Process)/f.samples())
		r.note("The store's peak resident memory", victoriaName, byteCount, r.peakBytes(store.Process))
		usual()
	}
	k.verify = func() {
		store.Stop()
		store.verify(r, f)
	}
	return k
}
