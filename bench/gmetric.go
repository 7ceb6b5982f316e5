//go:build linux

package main

import (
	"bytes"
	"fmt"
	"strings"
	"time"

	"github.com/ganglion/ganglion/internal/testbed"
)

// sendMetrics times gmetric. Stock needs a process for each value.
func sendMetrics(r *run) {
	const values, many = 500, "500 values"
	c := startCollector(r, ourMaker)
	settings := testbed.WriteFile(r, "gmond.conf", fmt.Sprintf("udp_send_channel { host = 127.0.0.1  port = %d }", c.port))
	for _, maker := range []testbed.Maker{ourMaker, stockMaker} {
		total := elapsed(func() {
			for i := range values {
				testbed.Run(r, maker.Command(r, "gmetric", "-c", settings, "-t", "double", "-n", fmt.Sprint(maker.Name, i), "-v", fmt.Sprint(i)))
			}
		})
		r.note("One call", maker.Name, seconds, total/values)
		if maker.Name == stock {
			r.note(many, stock, seconds, total)
		}
	}
	var lines strings.Builder
	for i := range values {
		fmt.Fprintf(&lines, "batch%d %[1]d\n", i)
	}
	r.time(many, ours, func() {
		batch := testbed.Ours(r, "gmetric", "-c", settings, "--batch")
		batch.Stdin = strings.NewReader(lines.String())
		testbed.Run(r, batch)
	})
	var document bytes.Buffer
	testbed.Eventually(r, time.Minute, func() error {
		r.ask(testbed.Loopback(c.port), "", &document)
		if got := bytes.Count(document.Bytes(), []byte("<METRIC ")); got != 3*values {
			return fmt.Errorf("%d of %d metrics arrived", got, 3*values)
		}
		return nil
	})
}
