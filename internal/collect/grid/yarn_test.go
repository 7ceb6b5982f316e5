package grid_test

import (
	"fmt"
	"net"
	"net/http"
	"testing"
)

func idleRPCPort(t *testing.T) *port {
	return newPort(t, rpcServer(func(string) (message, string) { return nil, "" }).serve)
}

func TestYARNNodeManagerThatReturnsOnAnotherPort(t *testing.T) {
	old, renewed := idleRPCPort(t), idleRPCPort(t)
	web, url := newWebPort(t, "yarn-3.4.2/healthy/n1_%s",
		"n3:39427", idleRPCPort(t).address, "n4:34211", idleRPCPort(t).address, "n5:40083", old.address, "n5:34267", renewed.address)
	poller := module(t, "yarn", "url", url)
	expect := func(when string, want ...string) { t.Helper(); awaitFacts(t, when, poller, "yarn", want...) }
	expect("healthy", "duty=active", "serving=served", "members=3", "dead_members=0")
	old.down()
	expect("it is dead, and listed as running", "serving=served", "members=2", "dead_members=1")
	web.change("yarn-3.4.2/restarted/n1_%s")
	expect("both of its ports are listed as running", "members=3", "dead_members=0")

	web.change("yarn-3.4.2/old-port-lost/n1_%s")
	poller = module(t, "yarn", "url", url)
	expect("the old port is listed as lost", "members=3", "dead_members=0")
	web.change("", `"state":"RUNNING"`, `"state":"DECOMMISSIONED"`)
	expect("all are decommissioned", "members=0", "dead_members=0", "excused_members=3")
}

func TestYARNResourceManagerThatHangsItsClients(t *testing.T) {
	var hung guarded[bool]
	clients := newPort(t, func(conn net.Conn) {
		rpcServer(func(string) (message, string) {
			var hangs bool
			if hung.with(func(h *bool) { hangs = *h }); hangs {
				<-t.Context().Done()
			}
			return nil, ""
		}).serve(conn)
	})
	worker := idleRPCPort(t).address
	web := &webPort{files: "yarn-3.4.2/healthy/n1_%s", edits: []string{"n3:39427", worker, "n4:34211", worker, "n5:40083", worker}}
	poller := module(t, "yarn", "url", serve(t, func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path != "/conf" {
			web.ServeHTTP(w, r)
			return
		}
		fmt.Fprintf(w, `{"properties":[{"key":"yarn.resourcemanager.address","value":%q}]}`, clients.address)
	}))
	awaitFacts(t, "healthy", poller, "yarn", "serving=served", "members=3")
	hung.with(func(h *bool) { *h = true })
	awaitFacts(t, "only the web port answers", poller, "yarn", "state=up", "serving=hangs")
	clients.down()
	awaitFacts(t, "the port is closed", poller, "yarn", "state=up", "serving=refused")
}

func TestYARNStandbyAndNodeManagerDoNotSpeakForTheCluster(t *testing.T) {
	_, url := newWebPort(t, "yarn-3.4.2/healthy/n2_%s")
	awaitFacts(t, "standby", module(t, "yarn", "url", url), "yarn", "state=up", "duty=standby", "serving=", "members=")

	rpc := idleRPCPort(t)
	web := &webPort{files: "yarn-3.4.2/healthy/n3_%s", edits: []string{"n3:39427", rpc.address}}
	pages := http.NewServeMux()
	pages.Handle("/ws/v1/node/", web)
	poller := module(t, "yarn", "url", serve(t, pages.ServeHTTP))
	awaitFacts(t, "worker", poller, "yarn", "state=up", "duty=worker", "serving=")
	rpc.down()
	awaitFacts(t, "its RPC port is closed", poller, "yarn", "state=down")
}
