package param

import (
	"encoding/json"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/ganglion/ganglion/internal/model"
)

// The pages' tests read the same cases.
func TestHostListsAndPatternsAreToldApart(t *testing.T) {
	var shared struct {
		Hosts []string
		Cases [][3]string
	}
	text, _ := os.ReadFile("testdata/hosts.json")
	if err := json.Unmarshal(text, &shared); err != nil {
		t.Fatal(err)
	}
	cluster := &model.Cluster{Name: "c"}
	for _, name := range slices.Sorted(slices.Values(shared.Hosts)) {
		cluster.Hosts = append(cluster.Hosts, &model.Host{Name: name})
	}
	for _, c := range shared.Cases {
		hosts, err := CompileHosts(c[0])
		hosts = hosts.Among(&model.Grid{Clusters: []*model.Cluster{cluster}})
		chosen := slices.DeleteFunc(slices.Clone(shared.Hosts), func(name string) bool { return !hosts.Match(name) })
		if got := strings.Join(chosen, " "); err != nil || hosts.ReadAs() != c[1] || got != c[2] {
			t.Errorf("%s is a %s of %q, %v; want %v", c[0], hosts.ReadAs(), got, err, c[1:])
		}
	}
}

func TestSeveralChoicesOfHostsAddUp(t *testing.T) {
	hosts, err := CompileHosts("n[1-12]", "^gpu")
	if err != nil || hosts.ReadAs() != "both" || !hosts.Match("n12") || !hosts.Match("gpu1") || hosts.Match("n13") {
		t.Errorf("%+v, %v", hosts, err)
	}
	for _, bad := range []string{"n[1-12", strings.Repeat("n[1-12],", 2000)} {
		if _, err := CompileHosts(bad); err == nil {
			t.Errorf("took %.20s", bad)
		}
	}
}
