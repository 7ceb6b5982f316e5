package main

import (
	"fmt"
	"log/slog"
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/ganglion/ganglion/conf"
	"github.com/ganglion/ganglion/internal/alert"
	"github.com/ganglion/ganglion/internal/gmetad"
	"github.com/ganglion/ganglion/internal/hostlist"
	"github.com/ganglion/ganglion/internal/simulate"
)

// What is expected follows from the stories in package simulate.
func TestTheDayRaisesItsIncidentsAndNothingElse(t *testing.T) {
	// The polls fall at the same points of the story in every run, and it is always noon.
	now := time.Now().UTC().Truncate(coarseStep * time.Second)
	now = now.In(time.FixedZone("", (12-now.Hour())*3600-now.Minute()*60))
	site := simulate.New(now, 160)
	text := fmt.Sprintf("rrd_rootdir '%s'\nwrite_rrds off\n", t.TempDir())
	for _, source := range site.Sources {
		text += fmt.Sprintf("data_source %q 127.0.0.1:1\n", source.Name) // never polled, as the server is not started
	}
	settings, _, err := conf.ParseGmetad("demo", []byte(text))
	if err != nil {
		t.Fatal(err)
	}
	if err := writeSavedFiles(settings.HTTP.ConfDir, site); err != nil {
		t.Fatal(err)
	}
	server, err := gmetad.Open(settings, slog.New(slog.DiscardHandler))
	if err != nil {
		t.Fatal(err)
	}
	defer server.Close()
	start := now.Add(-24 * time.Hour).Unix()
	if err := replay(t.Context(), server, site, start); err != nil {
		t.Fatal(err)
	}
	alerts, _, err := server.Alerts().History(t.Context(), alert.Search{From: start, To: time.Now().Unix(), Limit: 1000})
	if err != nil {
		t.Fatal(err)
	}

	hosts, occurrences := map[string][]string{}, map[string]int{}
	for _, a := range alerts {
		if a.Annotations[alert.Summary] == "" || a.Annotations[alert.Advice] == "" {
			t.Errorf("%v does not say what to look at", a.Labels)
		}
		if occurrences[a.ID]++; a.Host() != "" && occurrences[a.ID] > 1 {
			t.Errorf("%v flaps", a.Labels)
		}
		line := strings.Join([]string{a.Cluster(), strings.TrimPrefix(a.Name(), "Ganglion"), a.Labels["state"], string(a.State)}, " ")
		if len(a.SilencedBy) > 0 {
			line += " silenced"
		} else if a.MutedBy != "" {
			line += " muted"
		}
		hosts[line] = append(hosts[line], strings.Fields(a.Host())...)
	}
	var got []string
	for _, line := range slices.Sorted(maps.Keys(hosts)) {
		got = append(got, strings.Join(strings.Fields(line+" "+hostlist.Fold(hosts[line])), " "))
	}
	want := []string{
		// A node has died, a rack had power work, and a job has run away with a node's memory.
		"compute HostDown firing node058",
		"compute HostDown resolved silenced node[121-160]",
		"compute Nodes degraded firing muted",
		"compute Nodes degraded resolved silenced",
		"compute Thrashing firing node109",
		// etcd was upgraded, lost two members at once, and had its leader cut off.
		"control Raft degraded resolved",
		"control Raft degraded resolved silenced",
		"control Raft unavailable resolved",
		// Hazelcast was split. Later a member leaked memory until its machine died.
		"datagrid HostDown firing dg3",
		"datagrid Nodes degraded firing muted",
		"datagrid Partitions degraded firing muted",
		"datagrid Partitions degraded resolved",
		"datagrid Partitions split resolved",
		"datagrid Partitions unavailable resolved",
		"datagrid Raft degraded firing muted",
		"datagrid Raft degraded resolved muted", // in the split
		"datagrid Raft unavailable resolved",    // the dead member led METADATA
		"datagrid Thrashing firing muted dg3",
		"edge Nodes unknown firing",
		"gpu GPUTooHot firing gpu07",
		"gpu HostStale firing gpu13",
		"gpu Nodes degraded firing muted",
		"storage DiskFilling firing oss04",
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}
