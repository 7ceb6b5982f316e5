package infiniband

import (
	"os"
	"path/filepath"
	"testing"
	"testing/synctest"
	"time"

	"github.com/ganglion/ganglion/internal/collect/collecttest"
	"github.com/ganglion/ganglion/internal/collect/machine"
)

func TestLinks(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		root := collecttest.NewRoot(t)
		links := Links(machine.New(string(root)))
		after := func(files map[string]string) collecttest.Reading {
			time.Sleep(10 * time.Second)
			for file, content := range files {
				root.Write(t, adapters+"/mlx5_0/ports/"+file, content+"\n")
			}
			return collecttest.Read(t, links)
		}
		after(map[string]string{
			"1/state": "4: ACTIVE", "1/counters/symbol_error": "1", "1/counters/port_rcv_errors": "0", "1/counters/port_rcv_packets": "7",
			"2/state": "1: DOWN", "2/counters/port_rcv_packets": "0", "3/state": "1: DOWN", "3/counters/link_downed": "1", "4/state": "4: ACTIVE",
		}).Check(t, collecttest.Want{"ib_link_up;port=mlx5_0_port1": 1, "ib_link_up;port=mlx5_0_port2": nil, "ib_link_up;port=mlx5_0_port3": 0})
		after(nil)
		after(map[string]string{"1/counters/symbol_error": "4", "1/counters/port_rcv_errors": "2", "1/counters/port_rcv_packets": "900", "4/state": "2: INIT"}).
			Check(t, collecttest.Want{"ib_link_errors;port=mlx5_0_port1": 0.5, "ib_link_up;port=mlx5_0_port4": 0, "ib_link_errors;port=mlx5_0_port4": nil})
		if err := os.RemoveAll(filepath.Join(string(root), adapters)); err != nil {
			t.Fatal(err)
		}
		after(nil).Check(t, collecttest.Want{"ib_link_up;port=mlx5_0_port1": 0, "ib_link_up;port=mlx5_0_port2": nil})
	})
}
