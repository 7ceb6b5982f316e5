package inventory

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/ganglion/ganglion/internal/model"
)

// world is a store that holds the files "cluster/host/metric", and what is polled.
type world struct {
	model.History
	files []string
	err   error
	grid  *model.Grid
	path  string
	now   time.Time
}

func newWorld(t *testing.T, files ...string) *world {
	return &world{files: files, grid: &model.Grid{}, path: filepath.Join(t.TempDir(), "inventory.json"), now: time.Now()}
}

func (w *world) Stored(_ context.Context, cluster, host string) (names []string, _ error) {
	for _, file := range w.files {
		if rest, ok := strings.CutPrefix(file, strings.TrimLeft(strings.TrimSuffix(cluster+"/"+strings.ToLower(host), "/")+"/", "/")); ok {
			names = append(names, strings.Split(rest, "/")[0])
		}
	}
	return slices.Compact(names), w.err
}

func (w *world) open() *Inventory {
	return Open(Options{Path: w.path, Grid: func() *model.Grid { return w.grid }, History: w, FoldHostCase: true, Log: slog.New(slog.DiscardHandler)})
}

func (w *world) poll(hosts ...*model.Host) {
	w.grid = &model.Grid{Clusters: []*model.Cluster{{Name: "c", Hosts: hosts}}}
}

// hostOf makes a host that sends "name:units".
func hostOf(name string, metrics ...string) *model.Host {
	h := &model.Host{Name: name, Up: true}
	for _, metric := range metrics {
		name, units, _ := strings.Cut(metric, ":")
		h.Metrics = append(h.Metrics, model.Metric{Descriptor: &model.Descriptor{Name: name, Type: "float", Units: units, Slope: model.SlopePositive}})
	}
	return h
}

// expect lets time pass, and checks what is stored.
func (w *world) expect(t *testing.T, inv *Inventory, after time.Duration, want string) {
	t.Helper()
	w.now = w.now.Add(after)
	inv.list(t.Context(), w.now)
	inv.observe(w.grid, w.now)
	inv.publish()
	var got []string
	for _, cluster := range inv.Extend(w.grid).Stored {
		for _, host := range cluster.Hosts {
			for _, metric := range host.Metrics {
				got = append(got, host.Name+"/"+metric.Name+":"+metric.Units)
			}
		}
	}
	if strings.Join(got, " ") != want {
		t.Errorf("stored %q, want %q", got, want)
	}
}

func TestHistoryKeepsItsUnitsOverARestart(t *testing.T) {
	w := newWorld(t, "c/a/load", "c/a/temp", "c/b/temp", "c/old/tempÃ©")
	w.poll(hostOf("A", "load", "temp:C"), hostOf("b", "temp:F"))
	inv := w.open()
	w.expect(t, inv, 0, "old/tempé:")
	if err := inv.Close(); err != nil {
		t.Fatal(err)
	}

	w.poll(hostOf("A", "load"))
	inv = w.open()
	w.expect(t, inv, 0, "A/temp:C b/temp:F old/tempé:")
	if d := inv.Extend(w.grid).StoredDescriptor(model.Series{Cluster: "c", Host: "b", Metric: "temp"}); d.Units != "F" || !d.Slope.IsRate() {
		t.Errorf("b's temp is %+v", d)
	}
	w.poll(hostOf("A", "load", "temp:K"), hostOf("b"))
	w.expect(t, inv, 0, "b/temp:F old/tempé:")
	w.grid = &model.Grid{}
	w.expect(t, inv, 0, "A/load: A/temp:K b/temp:F old/tempé:")
}

func TestTheStoreSaysWhatExists(t *testing.T) {
	w := newWorld(t, "c/a/kept", "c/b/kept")
	w.poll(hostOf("a", "kept:B", "unstored"))
	inv := w.open()
	w.expect(t, inv, 0, "b/kept:B")
	w.poll(hostOf("a"))
	w.expect(t, inv, 0, "a/kept:B a/unstored: b/kept:B")
	w.expect(t, inv, listSoon, "a/kept:B b/kept:B")
	w.files, w.err = nil, errors.New("the store is away")
	w.expect(t, inv, listWholeEvery, "a/kept:B b/kept:B")
	w.err = nil
	w.expect(t, inv, listSoon, "")
	if held := inv.lists.bytes.Load(); held != 0 || len(inv.lists.nameOnly) > 0 {
		t.Errorf("%d bytes are held for nothing", held)
	}
}

func TestAHostWithRunawayNamesCostsOnlyItself(t *testing.T) {
	w := newWorld(t)
	names := make([]string, DefaultMaxBytes/descriptorBytes)
	for i := range names {
		names[i] = fmt.Sprint(i)
	}
	w.poll(hostOf("a", names...), hostOf("b", "temp:C"))
	inv := w.open()
	w.expect(t, inv, 0, "")
	w.poll()
	w.expect(t, inv, 0, "b/temp:C")
	if len(inv.Troubles()) != 1 {
		t.Errorf("troubles: %v", inv.Troubles())
	}
}

func TestAFileThatCannotBeUsed(t *testing.T) {
	for content, kept := range map[string]bool{`{"version": 2, "lists": {}}`: true, `{"version": 1, "lists": [[3]]}`: false, `{"vers`: false} {
		w := newWorld(t, "c/a/load")
		if err := os.WriteFile(w.path, []byte(content), 0o600); err != nil {
			t.Fatal(err)
		}
		inv := w.open()
		w.expect(t, inv, 0, "a/load:")
		inv.save()
		if now, _ := os.ReadFile(w.path); (string(now) == content) != kept {
			t.Errorf("%s became %s", content, now)
		}
	}
}

// BenchmarkPoll is the cost of a poll of 20,000 hosts with 100 metrics that changes no descriptor.
func BenchmarkPoll(b *testing.B) {
	names := make([]string, 100)
	for i := range names {
		names[i] = fmt.Sprint(i)
	}
	w, metrics := &world{}, hostOf("", names...).Metrics
	hosts := make([]*model.Host, 20000)
	for i := range hosts {
		hosts[i] = &model.Host{Name: fmt.Sprintf("n%05d", i), Up: true, Metrics: slices.Clone(metrics)}
	}
	w.poll(hosts...)
	inv := w.open()
	inv.observe(w.grid, w.now)
	for b.Loop() {
		w.poll(hosts...)
		inv.observe(w.grid, w.now)
		inv.publish()
	}
}
