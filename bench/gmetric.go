//go:build linux

package main

import (
	"bytes"
	"fmt"
	"regexp"
	"strings"
	"time"

	"github.com/ganglion/ganglion/conf"
	"github.com/ganglion/ganglion/internal/testbed"
)

var defaultChannel = regexp.MustCompile(`(?ms)^udp_send_channel \{.*?^\}`)

// sendMetrics times gmetric with the default gmond.conf. Stock needs a process for each value.
func sendMetrics(r *run) {
	const values, many = 500, "500 values"
	c := startCollector(r, ourMaker)
	channel := fmt.Sprintf("udp_send_channel { host = 127.0.0.1  port = %d }", c.port)
	settings := testbed.WriteFile(r, "gmond.conf", defaultChannel.ReplaceAllString(conf.DefaultGmond, channel))
	// They take turns, as the machine's speed drifts by more than they differ.
	total := map[string]float64{}
	for i := range values {
		for _, maker := range []testbed.Maker{ourMaker, stockMaker} {
			call := maker.Command(r, "gmetric", "-c", settings, "-t", "double", "-n", fmt.Sprint(maker.Name, i), "-v", fmt.Sprint(i))
			total[maker.Name] += elapsed(func() { testbed.Run(r, call) })
		}
	}
	r.note("One call", ours, seconds, total[ours]/values)
	r.note("One call", stock, seconds, total[stock]/values)
	r.note(many, stock, seconds, total[stock])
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
