//go:build linux

package main

import (
	"bytes"
	"cmp"
	"compress/gzip"
	"encoding/csv"
	"encoding/json"
	"encoding/xml"
	"fmt"
	"io"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/ganglion/ganglion/internal/history/row"
	"github.com/ganglion/ganglion/internal/testbed"
)

// recording is one host's real values, by metric.
type recording map[row.Column][]row.Value

// stretch starts the recording at a midnight, late enough for it to have ended, and cuts what history would not keep raw.
func (rec recording) stretch(host string, step int64) stretch {
	const longest = 30 * day
	s := stretch{hosts: []string{host}, columns: slices.SortedFunc(maps.Keys(rec), row.Column.Compare), step: step}
	for _, values := range rec {
		s.count = min(max(s.count, len(values)), int(longest/step))
	}
	s.first = (recently()-int64(s.count)*step)/day*day - day
	s.value = func(_, column, i int) row.Value {
		if values := rec[s.columns[column]]; i < len(values) {
			return values[i]
		}
		return row.Value{}
	}
	return s
}

var agentInterval = regexp.MustCompile(`(collect_every|time_threshold) = (\d+)`)

// recordAgents reads real gmonds that watch this machine while it is busy with the other
// scenarios. They run 15 times faster than by default, so that minutes give hours of samples.
func (r *run) recordAgents() (p past) {
	settings := agentInterval.ReplaceAllStringFunc(defaultAgent(r, ourMaker), func(line string) string {
		name, interval, _ := strings.Cut(line, " = ")
		return fmt.Sprint(name, " = ", max(int(r.number(interval))/pollStep, 1))
	})
	var polls []func()
	recordings := make([]recording, 4)
	for i := range recordings {
		node := testbed.NewNetwork(r).AddNode()
		testbed.Start(r, node.Command(ourMaker.Command(r, "gmond", "-f", "-c", testbed.WriteFile(r, "gmond.conf", settings))))
		recordings[i] = recording{}
		poll := 0
		polls = append(polls, func() {
			document, err := node.Ask("127.0.0.1:8649", "")
			r.check(err)
			r.check(recordings[i].addXML(document, poll))
			poll++
		})
	}
	time.Sleep(5 * time.Second)
	for range sized(720, 10) {
		for _, poll := range polls {
			poll()
			time.Sleep(time.Second / time.Duration(len(polls)))
		}
	}
	for i, rec := range recordings {
		if len(rec) < 25 {
			r.Fatalf("an agent gave only %d metrics", len(rec))
		}
		p = append(p, rec.stretch(hostName(i), pollStep))
	}
	return p
}

// addXML takes a gmond's numbers as those of the given poll.
func (rec recording) addXML(document []byte, poll int) error {
	var parsed struct {
		Metrics []struct {
			Name  string `xml:"NAME,attr"`
			Value string `xml:"VAL,attr"`
			Type  string `xml:"TYPE,attr"`
			Slope string `xml:"SLOPE,attr"`
		} `xml:"CLUSTER>HOST>METRIC"`
	}
	decoder := xml.NewDecoder(bytes.NewReader(document))
	decoder.CharsetReader = func(_ string, input io.Reader) (io.Reader, error) { return input, nil }
	err := decoder.Decode(&parsed)
	for _, m := range parsed.Metrics {
		if column := columnOf(m.Name, m.Slope == "positive"); m.Type != "string" && len(rec[column]) <= poll {
			rec[column] = append(append(rec[column], make([]row.Value, poll-len(rec[column]))...), row.Parse(m.Value))
		}
	}
	return err
}

// readSeries reads a folder's ClusterCockpit job archives (.json) and tables (.csv), which may be gzipped.
func (r *run) readSeries(dir string) (p past) {
	entries, err := os.ReadDir(dir)
	r.check(err)
	readers := map[string]func(io.Reader, int) (past, error){".json": readJob, ".csv": readTable}
	for _, entry := range entries {
		name, gzipped := strings.CutSuffix(strings.ToLower(entry.Name()), ".gz")
		read := readers[filepath.Ext(name)]
		if read == nil {
			continue
		}
		data, err := os.ReadFile(filepath.Join(dir, entry.Name()))
		var from io.Reader = bytes.NewReader(data)
		if gzipped && err == nil {
			from, err = gzip.NewReader(from)
		}
		var more past
		if err == nil {
			more, err = read(from, len(p))
		}
		if p = append(p, more...); err != nil {
			r.Fatalf("%s: %v", entry.Name(), err)
		}
	}
	if len(p) == 0 {
		r.Fatalf("%s has no series in .json or .csv files", dir)
	}
	return p
}

// readJob takes each node's series. They are all given the step of the first.
func readJob(from io.Reader, firstHost int) (p past, err error) {
	var job map[string]struct {
		Node struct {
			Timestep int64
			Series   []struct {
				Hostname string
				Data     []json.Number
			}
		}
	}
	if err := json.NewDecoder(from).Decode(&job); err != nil {
		return nil, err
	}
	hosts, step := map[string]recording{}, int64(0)
	for _, name := range slices.Sorted(maps.Keys(job)) {
		step = cmp.Or(step, job[name].Node.Timestep)
		for _, series := range job[name].Node.Series {
			if hosts[series.Hostname] == nil {
				hosts[series.Hostname] = recording{}
			}
			values := make([]row.Value, len(series.Data))
			for i, number := range series.Data {
				values[i] = row.Parse(string(number))
			}
			hosts[series.Hostname][row.Column{Name: name}] = values
		}
	}
	for _, host := range slices.Sorted(maps.Keys(hosts)) {
		p = append(p, hosts[host].stretch(hostName(firstHost+len(p)), max(step, 1)))
	}
	return p, nil
}

// readTable takes a heading and then a line a minute, as one host. The first column, the time, is passed over.
func readTable(from io.Reader, host int) (past, error) {
	lines, err := csv.NewReader(from).ReadAll()
	if err != nil || len(lines) < 2 {
		return nil, err
	}
	rec := recording{}
	for _, line := range lines[1:] {
		for i, text := range line[1:] {
			column := row.Column{Name: "column" + strconv.Itoa(i)}
			rec[column] = append(rec[column], row.Parse(text))
		}
	}
	return past{rec.stretch(hostName(host), 60)}, nil
}
