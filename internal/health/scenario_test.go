package health_test

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/ganglion/ganglion/internal/health"
	"github.com/ganglion/ganglion/internal/model"
)

const (
	epoch    = 1_800_000_000
	pollStep = 15
)

// TestScenarios runs the stories in testdata/scenarios. A line is one of:
//
//	story TITLE           start afresh
//	under PREFIX          facts below are named grid.PREFIX.*; a leading "." on a fact means grid.* alone
//	HOSTS say K=V ...     from now on they send these at every poll; an empty V stops one
//	HOSTS fall-silent     their agents die, and their last facts linger
//	HOSTS speak           their agents are back
//	HOSTS vanish          their gmond no longer lists them
//	HOSTS run-late N      their samples are N seconds old at each poll
//	cut CLUSTER, mend CLUSTER
//	poll [N]              N polls, 15 s apart
//	restart, forget       gmetad restarts with its memory, or without
//	retire INSTANCE HOST  "-" stands for none
//	want SUBJECT K=V ...  JSON fields of a verdict, or MEMBER:field; "| text" ends with the exact reason
//	lack SUBJECT          there is no such verdict
//
// A host is in cluster prod unless written cluster/host. Times are seconds from the start.
func TestScenarios(t *testing.T) {
	files, _ := filepath.Glob("testdata/scenarios/*.txt")
	if len(files) == 0 {
		t.Fatal("no scenarios")
	}
	for _, file := range files {
		text, err := os.ReadFile(file)
		if err != nil {
			t.Fatal(err)
		}
		var w *world
		for i, line := range strings.Split(string(text), "\n") {
			if strings.HasPrefix(line, "story ") {
				w = newWorld()
			} else if line != "" && line[0] != '#' {
				if err := w.do(line); err != nil {
					t.Errorf("%s:%d: %v", file, i+1, err)
				}
			}
		}
	}
}

type actor struct {
	sending      map[string]string
	listed       map[string]model.Metric
	heard, late  int64
	silent, gone bool
}

type world struct {
	judge  *health.Judge
	now    int64
	prefix string
	hosts  map[string]map[string]*actor // by cluster and name
	cut    map[string]bool
	report health.Report
}

func newWorld() *world {
	return &world{judge: health.NewJudge(health.Memory{}), now: epoch, hosts: map[string]map[string]*actor{}, cut: map[string]bool{}}
}

func (w *world) do(line string) error {
	line, reason, hasReason := strings.Cut(line, " |")
	words := append(strings.Fields(line), "")
	switch words[0] {
	case "under":
		w.prefix = words[1]
	case "cut", "mend":
		w.cut[words[1]] = words[0] == "cut"
	case "poll":
		count, _ := strconv.Atoi(words[1])
		for range max(count, 1) {
			w.poll()
		}
	case "forget":
		w.judge = health.NewJudge(health.Memory{})
	case "restart":
		var saved health.Memory
		if err := reencode(w.judge.Memory(), &saved); err != nil {
			return err
		}
		w.judge = health.NewJudge(saved)
	case "retire":
		if !w.judge.Retire(health.Retirement{Cluster: "prod", Instance: strings.Trim(words[1], "-"), Host: strings.Trim(words[2], "-")}, w.now) {
			return fmt.Errorf("nobody to retire")
		}
	case "lack":
		if found := w.verdict(words[1]); found != nil {
			return fmt.Errorf("got %v", found)
		}
	case "want":
		if hasReason {
			words = append(words, "reason="+strings.TrimSpace(reason))
		}
		return w.check(words[1], words[2:])
	default:
		return w.direct(strings.Split(words[0], ","), words[1], words[2:len(words)-1])
	}
	return nil
}

func (w *world) direct(names []string, verb string, args []string) error {
	for _, name := range names {
		cluster, host, elsewhere := strings.Cut(name, "/")
		if !elsewhere {
			cluster, host = "prod", name
		}
		if w.hosts[cluster] == nil {
			w.hosts[cluster] = map[string]*actor{}
		}
		a := cmp.Or(w.hosts[cluster][host], &actor{sending: map[string]string{}, listed: map[string]model.Metric{}})
		w.hosts[cluster][host] = a
		switch verb {
		case "say":
			for _, arg := range args {
				key, value, _ := strings.Cut(arg, "=")
				if key[0] != '.' {
					key = "." + w.prefix + "." + key
				}
				a.sending["grid"+key] = value
			}
		case "fall-silent", "speak", "vanish":
			a.silent, a.gone = verb != "speak", verb == "vanish"
		case "run-late":
			a.late, _ = strconv.ParseInt(args[0], 10, 64)
		default:
			return fmt.Errorf("unknown verb %q", verb)
		}
	}
	return nil
}

func (w *world) poll() {
	w.now += pollStep
	grid := &model.Grid{}
	for _, name := range slices.Sorted(maps.Keys(w.hosts)) {
		cluster := &model.Cluster{Name: name, Origin: model.Origin{Source: name, Step: pollStep, Polled: w.now, Reachable: !w.cut[name]}}
		for _, host := range slices.Sorted(maps.Keys(w.hosts[name])) {
			if a := w.hosts[name][host]; !a.gone {
				cluster.Hosts = append(cluster.Hosts, a.snapshot(host, w.now))
			}
		}
		grid.Clusters = append(grid.Clusters, cluster)
	}
	w.report = w.judge.Observe(grid, w.now)
}

func (a *actor) snapshot(name string, now int64) *model.Host {
	if !a.silent {
		a.heard = now - a.late
		for metric, value := range a.sending {
			if value != "" {
				a.listed[metric] = model.Metric{Descriptor: &model.Descriptor{Name: metric, TMax: 5}, Value: value, Updated: a.heard}
			}
		}
	}
	return &model.Host{Name: name, Heard: a.heard, DMax: 3600, Up: model.Alive(now-a.heard, 20), Metrics: slices.Collect(maps.Values(a.listed))}
}

func reencode(from, to any) error {
	text, err := json.Marshal(from)
	if err != nil {
		return err
	}
	decoder := json.NewDecoder(strings.NewReader(string(text)))
	decoder.UseNumber()
	return decoder.Decode(to)
}

// verdict finds CLUSTER, CLUSTER/INSTANCE or CLUSTER/INSTANCE/GROUP, as the API shows it.
func (w *world) verdict(subject string) map[string]any {
	var report struct{ Nodes, Partitions, Raft []map[string]any }
	_ = reencode(w.report, &report)
	for _, verdict := range slices.Concat(report.Nodes, report.Partitions, report.Raft) {
		if strings.ReplaceAll(fmt.Sprintf("%v/%v/%v", verdict["cluster"], verdict["instance"], verdict["group"]), "/<nil>", "") == subject {
			return verdict
		}
	}
	return nil
}

func (w *world) check(subject string, wants []string) error {
	verdict := w.verdict(subject)
	if verdict == nil {
		return fmt.Errorf("no verdict on %s", subject)
	}
	for _, want := range wants {
		key, value, named := strings.Cut(want, "=")
		if want == "" {
			continue
		} else if !named {
			key, value = "state", want
		}
		if got := field(verdict, key); got != value {
			return fmt.Errorf("%s is %s, want %s, in %v", key, got, value, verdict)
		}
	}
	return nil
}

func field(verdict map[string]any, key string) string {
	if name, inner, ok := strings.Cut(key, ":"); ok {
		members, _ := verdict["members"].([]any)
		hosts, _ := verdict["hosts"].([]any)
		for _, member := range append(members, hosts...) {
			if member := member.(map[string]any); member["name"] == name {
				return field(member, inner)
			}
		}
		return "absent"
	}
	if verdict[key] == nil {
		return "null"
	}
	if key == "since" {
		since, _ := verdict[key].(json.Number).Int64()
		return strconv.FormatInt(since-epoch, 10)
	}
	return fmt.Sprint(verdict[key])
}
