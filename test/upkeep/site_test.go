// Package upkeep_test runs gmetad's routine jobs as an operator does.
package upkeep_test

import (
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/ganglion/ganglion/internal/testbed"
	"github.com/ganglion/ganglion/rrdstore/rrd"
)

const patience = 40 * time.Second

// site is a gmetad that polls the clusters a and b each second. Their gmonds list dead hosts for ever.
type site struct {
	*testing.T
	*testbed.Gmetad
	settings string

	mu    sync.Mutex
	hosts map[string]host // by "cluster/name"
}

type host struct {
	load  float64
	extra string // the name of a second metric
	died  int64
}

func newSite(t *testing.T, more string, hosts map[string]host) *site {
	t.Parallel()
	s := &site{T: t, hosts: hosts, settings: more + "\nRRAs \"RRA:AVERAGE:0.5:1:600\"\n"}
	for _, cluster := range []string{"a", "b"} {
		s.settings += fmt.Sprintf("data_source %q 1 %s\n", cluster, testbed.ServeXML(t, func() string { return s.xml(cluster) }))
	}
	s.Gmetad = testbed.StartGmetad(t, testbed.Ganglion(), "", s.settings)
	for name, h := range hosts {
		s.awaitHistory(name, h.load)
	}
	return s
}

func (s *site) xml(cluster string) string {
	s.mu.Lock()
	defer s.mu.Unlock()
	now, text := time.Now().Unix(), ""
	for _, key := range slices.Sorted(maps.Keys(s.hosts)) {
		name, inCluster := strings.CutPrefix(key, cluster+"/")
		if !inCluster {
			continue
		}
		h, silence := s.hosts[key], int64(0)
		if h.died != 0 {
			silence = now - h.died + 100
		}
		text += fmt.Sprintf(`<HOST NAME="%s" IP="192.0.2.1" REPORTED="%d" TN="%d" TMAX="20" DMAX="0" GMOND_STARTED="1">`, name, now-silence, silence)
		for metric := range strings.FieldsSeq("load_one " + h.extra) {
			text += fmt.Sprintf(`<METRIC NAME="%s" VAL="%v" TYPE="float" UNITS="things" TN="%d" TMAX="70" DMAX="0" SLOPE="both"/>`, metric, h.load, silence)
		}
		text += "</HOST>\n"
	}
	return fmt.Sprintf(`<GANGLIA_XML VERSION="3.7.2" SOURCE="gmond"><CLUSTER NAME="%s" LOCALTIME="%d">%s</CLUSTER></GANGLIA_XML>`, cluster, now, text)
}

func (s *site) set(name string, h host) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.hosts[name] = h
}

// kill stops hosts, and waits until gmetad has them down.
func (s *site) kill(names ...string) {
	for _, name := range names {
		s.set(name, host{load: 99, died: time.Now().Unix()})
	}
	for _, name := range names {
		cluster, host, _ := strings.Cut(name, "/")
		s.await("metrics", fmt.Sprintf(`ganglion_host_up{cluster=%q,host=%q} 0`, cluster, strings.ToLower(host)))
	}
}

func (s *site) conf() string { return s.Cmd.Args[len(s.Cmd.Args)-1] }

func (s *site) stateDir() string { return filepath.Join(s.RRDs, ".ganglion") }

// run gives a command, and wants it to say something. A "!" before that means that it must fail.
func (s *site) run(line, want string) {
	s.Helper()
	output, err := testbed.Ours(s.T, "gmetad", append(strings.Fields(line), "-c", s.conf())...).CombinedOutput()
	s.Logf("%s\n%s", line, output)
	if want, fails := strings.CutPrefix(want, "!"); (err != nil) != fails || !strings.Contains(string(output), want) {
		s.Fatalf("%v; want %q", err, want)
	}
}

func (s *site) get(path string) string {
	response, err := http.Get("http://" + s.HTTP + "/" + path)
	if err != nil {
		return ""
	}
	defer response.Body.Close()
	body, _ := io.ReadAll(response.Body)
	return string(body)
}

// await waits for a page to have some texts, and to lack those that begin with "!".
func (s *site) await(path string, texts ...string) {
	s.Helper()
	testbed.Eventually(s.T, patience, func() error {
		page := s.get(path)
		for _, text := range texts {
			if text, unwanted := strings.CutPrefix(text, "!"); page == "" || strings.Contains(page, text) == unwanted {
				return fmt.Errorf("%s, wanted: %v, in %s: %.2000s", text, !unwanted, path, page)
			}
		}
		return nil
	})
}

// history returns the distinct values that a host's graph shows.
func (s *site) history(name string) (values []float64) {
	cluster, host, _ := strings.Cut(name, "/")
	var graph struct{ Series []struct{ Values []*float64 } }
	_ = json.Unmarshal([]byte(s.get("api/v1/graph?m=load_one&r=5m&points=300&c="+cluster+"&h="+host)), &graph)
	for _, series := range graph.Series {
		for _, value := range series.Values {
			if value != nil {
				values = append(values, *value)
			}
		}
	}
	return slices.Compact(values)
}

func (s *site) awaitHistory(name string, want ...float64) {
	s.Helper()
	testbed.Eventually(s.T, patience, func() error {
		if got := s.history(name); !slices.Equal(got, want) {
			return fmt.Errorf("%s has the history %v, want %v", name, got, want)
		}
		return nil
	})
}

// awaitFile waits until a host's RRD file has some values.
func (s *site) awaitFile(name string, want ...float64) {
	s.Helper()
	testbed.Eventually(s.T, patience, func() error {
		var rows rrd.Result
		now := time.Now().Unix()
		err := rrd.Fetch(filepath.Join(s.RRDs, name, "load_one.rrd"), rrd.Query{Start: now - 300, End: now}, &rows)
		if err == nil && slices.ContainsFunc(want, func(value float64) bool { return !slices.Contains(rows.Values, value) }) {
			err = fmt.Errorf("the file of %s lacks some of %v", name, want)
		}
		return err
	})
}

func (s *site) expectNoFile(name string) {
	s.Helper()
	if _, err := os.Stat(filepath.Join(s.RRDs, name)); err == nil {
		s.Errorf("%s is still there", name)
	}
}

func (s *site) crash() {
	s.Kill()
	s.Restart(s.T)
	s.await("-/ready", "ready")
}
