package testbed

import (
	"net"
	"os/exec"
	"strings"
	"testing"
	"time"
)

func TestNodesReachEachOtherUnlessCut(t *testing.T) {
	network := NewNetwork(t)
	server, client := network.AddNode(), network.AddNode()
	if shown := Run(t, client.Command(exec.Command("ip", "address"))); !strings.Contains(shown, "192.0.2.2/24") {
		t.Errorf("a command in the second node saw:\n%s", shown)
	}
	var listener net.Listener
	var err error
	server.Do(func() { listener, err = net.Listen("tcp4", server.IP+":7") })
	if err != nil {
		t.Fatal(err)
	}
	defer listener.Close()
	connect := func() (err error) {
		client.Do(func() {
			var conn net.Conn
			if conn, err = net.DialTimeout("tcp4", server.IP+":7", 300*time.Millisecond); err == nil {
				conn.Close()
			}
		})
		return err
	}
	Eventually(t, 20*time.Second, connect)
	server.Cut()
	if connect() == nil {
		t.Error("connected across a cut")
	}
	server.Heal()
	Eventually(t, 20*time.Second, connect)
}
