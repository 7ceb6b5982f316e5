//go:build linux

package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"
)

// impatiently keeps a change from waiting until every node has applied it.
const impatiently = "?timeout=1s"

func openSearchSystem() System {
	var home, classpath string
	return System{
		// Nodes give up on a silent one after 30 s and more.
		Name: "opensearch-2.19", Size: 3, Edge: 5, Hold: 45 * time.Second,
		Fetch: func(t testing.TB) {
			home = filepath.Join(Conda(t, "opensearch", "opensearch=2.19.1"), "libexec/opensearch")
			classpath = CompileJava(t, filepath.Join(home, "lib/*"), "OpenSearchNode")
		},
		Member: func(l *Lab, m *Machine) { startOpenSearch(l, m, home, classpath) },
		Module: func(*Lab, *Machine) string { return `module { name = "elasticsearch_module" }` },
		Ready:  openSearchReady, Client: openSearchClient, Leader: openSearchManager,
		Leave: func(l *Lab, m *Machine) {
			mustTell(l, http.MethodPut, "/_cluster/settings", fmt.Sprintf(`{"transient": {"cluster.routing.allocation.exclude._name": %q}}`, m.Name))
			l.AwaitReady()
		},
		Faults: []Fault{
			{Name: "pause-follower", Run: befall(func(l *Lab) []*Machine { return l.Followers()[:1] }, (*Machine).Pause, (*Machine).Resume)},
			{Name: "write-block", Run: func(l *Lab) {
				mustTell(l, http.MethodPut, "/orders/_settings"+impatiently, `{"index.blocks.write": true}`)
				l.Sleep(defaultHold)
				mustTell(l, http.MethodPut, "/orders/_settings"+impatiently, `{"index.blocks.write": false}`)
			}},
			{Name: "rollover", Calm: true, Run: func(l *Lab) {
				mustTell(l, http.MethodPost, "/logs/_rollover"+impatiently, "{}")
				mustTell(l, http.MethodPut, "/logs-000001/_settings"+impatiently, `{"index.blocks.write": true}`)
				l.Sleep(10 * time.Second)
			}},
		},
	}
}

// startOpenSearch gives the node no module but its transport, so nothing in it can call out.
func startOpenSearch(l *Lab, m *Machine, home, classpath string) {
	if m.Starts == 0 {
		const transport = "modules/transport-netty4"
		l.Check(os.CopyFS(filepath.Join(m.Dir, transport), os.DirFS(filepath.Join(home, transport))))
		l.Check(os.Mkdir(filepath.Join(m.Dir, "plugins"), 0o755))
	}
	m.Write("config/log4j2.properties", `appender.out.type=Console
appender.out.name=out
appender.out.layout.type=PatternLayout
appender.out.layout.pattern=%d %p %c{1} %m%n
rootLogger.level=info
rootLogger.appenderRef.out.ref=out
`)
	m.Write("config/opensearch.yml", fmt.Sprintf(`node.name: %s
transport.host: %s
http.host: 0.0.0.0
discovery.seed_hosts: [n1, n2, n3]
cluster.initial_cluster_manager_nodes: [n1, n2, n3]
cluster.routing.allocation.disk.threshold_enabled: false
`, m.Name, m.IP))
	m.Start("opensearch", Java(l.T, 320, classpath, "-Dlog4j2.disable.jmx=true", "-Dlog4j.shutdownHookEnabled=false", "OpenSearchNode", m.Dir))
}

func openSearchReady(l *Lab) error {
	for _, m := range l.Machines {
		if err := l.GetJSON(fmt.Sprintf("http://%s:9200/_cluster/health?wait_for_nodes=%d&wait_for_status=green"+
			"&wait_for_no_relocating_shards=true&wait_for_events=languid&timeout=2s", m.IP, len(l.Machines)), new(any)); err != nil {
			return err
		}
	}
	return nil
}

func openSearchManager(l *Lab) (*Machine, error) {
	var managers []struct{ Node string }
	err := l.GetJSON("http://"+l.Machines[0].IP+":9200/_cat/cluster_manager?format=json", &managers)
	for _, m := range l.Machines {
		if len(managers) == 1 && managers[0].Node == m.Name {
			return m, nil
		}
	}
	return nil, errors.Join(errors.New("no manager"), err)
}

// openSearchClient writes to every shard, and commits a change to the cluster state.
func openSearchClient(l *Lab) {
	mustTell(l, http.MethodPut, "/orders"+impatiently, `{"settings": {"number_of_shards": 3, "translog.durability": "async"}}`)
	mustTell(l, http.MethodPut, "/logs-000001"+impatiently, `{"aliases": {"logs": {"is_write_index": true}}}`)
	l.AwaitReady()
	actions := []string{`{"index": {"_index": "logs"}}`}
	for id := range 12 {
		actions = append(actions, fmt.Sprintf(`{"index": {"_index": "orders", "_id": "%d"}}`, id))
	}
	const document = "\n{}\n"
	bulk := strings.Join(actions, document) + document
	nodes := l.Machines
	// A client with a list of nodes is served if any of them serves it.
	anyNode := func(ctx context.Context, method, path, body string) (err error) {
		outcomes := make(chan error, len(nodes))
		for _, m := range nodes {
			go func() { outcomes <- tell(ctx, l, m, method, path, body) }()
		}
		for range nodes {
			if err = <-outcomes; err == nil {
				break
			}
		}
		return err
	}
	write := func(ctx context.Context) error { return anyNode(ctx, http.MethodPost, "/_bulk?timeout=1s", bulk) }
	change := func(ctx context.Context) error {
		return anyNode(ctx, http.MethodPut, "/orders/_alias/second?cluster_manager_timeout=1s&timeout=200ms",
			fmt.Sprintf(`{"routing": "%d"}`, time.Now().Unix()))
	}
	// A JVM is slow the first few times that it does anything.
	for range 10 {
		l.Eventually(func() error { return errors.Join(write(context.Background()), change(context.Background())) })
	}
	l.Probe(Store, write)
	l.Probe(Group("main"), change)
}

func mustTell(l *Lab, method, path, body string) {
	l.Note(method + " " + path)
	l.Check(tell(context.Background(), l, l.Machines[0], method, path, body))
}

func tell(ctx context.Context, l *Lab, m *Machine, method, path, body string) error {
	request, err := http.NewRequestWithContext(ctx, method, "http://"+m.IP+":9200"+path, strings.NewReader(body))
	if err != nil {
		return err
	}
	request.Header.Set("Content-Type", "application/json")
	reply, err := l.HTTP.Do(request)
	if err != nil {
		return err
	}
	defer reply.Body.Close()
	if err := refusal(reply); err != nil {
		return err
	}
	var outcome struct{ Errors bool }
	if err := json.NewDecoder(reply.Body).Decode(&outcome); err != nil || !outcome.Errors {
		return err
	}
	return errors.New("some writes failed")
}
