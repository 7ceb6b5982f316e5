package modules

import (
	"strings"
	"testing"

	"github.com/ganglion/ganglion/internal/collect"
)

func TestGridModulesMayShareANodeButNotTheirMetrics(t *testing.T) {
	loaded, problems := Load([]collect.Settings{
		{Name: "etcd_module"},
		{Name: "zookeeper_module"},
		{Name: "etcd_module", Named: map[string]string{"url": "127.0.0.1:12379", "member": "b"}},
		{Name: "etcd_module", Named: map[string]string{"url": "127.0.0.1:22379"}},
	}, collect.Env{})
	if len(loaded) != 3 || len(problems) != 1 || !strings.Contains(problems[0].Error(), "same metrics") {
		t.Errorf("loaded %v, with %v", loaded, problems)
	}
}
