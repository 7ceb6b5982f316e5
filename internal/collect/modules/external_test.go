package modules

import (
	"fmt"
	"strings"
	"testing"

	"github.com/ganglion/ganglion/internal/collect"
)

func TestExporterAndScriptBlocks(t *testing.T) {
	block := func(name string, params ...string) collect.Settings {
		b := collect.Settings{Name: name, Named: map[string]string{}}
		for i := 0; i < len(params); i += 2 {
			b.Named[params[i]] = params[i+1]
		}
		return b
	}
	node := block(prometheusName, "URL", " localhost:9100 ", "job", "node")
	for want, blocks := range map[string][]collect.Settings{
		"[prometheus_module/node@:9100 prometheus_module/exporter@:9400] []": {node, node, block(prometheusName, "url", ":9400")},
		"[exec_module/queue.sh exec_module/b] []":                            {block(execName, "command", "/opt/queue.sh -v"), block(execName, "command", "/opt/queue.sh", "name", "b")},

		"own param job or instance": {node, block(prometheusName, "url", "http://127.0.0.1:9100/other", "job", "node")},
		"own param name":            {block(execName, "command", "sh a"), block(execName, "command", "sh b")},
		"it needs an address":       {block(prometheusName, "url", "9100")},
		"it needs param command":    {block(execName)},
		`unknown param "filter"`:    {block(prometheusName, "url", ":1", "filter", "x")},
		"keep must be a regular":    {block(prometheusName, "url", ":1", "keep", "(")},
		`interval is "15s"`:         {block(execName, "command", "x", "interval", "15s")},
		"starts with https":         {block(prometheusName, "url", ":1", "ca_file", "ca.pem")},
		"instance needs param job":  {block(execName, "command", "x", "instance", "y")},
	} {
		loaded, problems := Load(blocks, collect.Env{})
		var names []string
		for _, module := range loaded {
			names = append(names, module.Name)
		}
		if got := fmt.Sprint(names, problems); !strings.Contains(got, want) {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}
