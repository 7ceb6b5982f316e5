package infiniband

import (
	"testing"
	"testing/synctest"
	"time"

	"github.com/ganglion/ganglion/internal/collect/collecttest"
	"github.com/ganglion/ganglion/internal/collect/machine"
)

func TestPorts(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		root := collecttest.NewRoot(t)
		ports := Ports(machine.New(string(root)))
		if reading := collecttest.Read(t, ports); len(reading) > 0 {
			t.Errorf("without adapters: %v", reading)
		}
		set := func(files map[string]string) {
			time.Sleep(10 * time.Second)
			for file, content := range files {
				root.Write(t, adapters+"/mlx5_0/ports/"+file, content+"\n")
			}
		}
		set(map[string]string{
			"1/state": "4: ACTIVE", "1/rate": "2.5 Gb/sec (1X SDR)", "2/state": "1: DOWN", "2/rate": "10 Gb/sec (4X SDR)",
			"1/counters/port_rcv_data": "18000000000000000000", "1/counters/port_xmit_data": "4294967295",
			"1/counters/port_rcv_packets": "500", "1/counters/symbol_error": "0", "1/counters/link_downed": "N/A (no PMA)",
		})
		collecttest.Read(t, ports)
		set(map[string]string{"1/counters/port_rcv_data": "18000000000000000250", "1/counters/port_rcv_packets": "3", "1/counters/symbol_error": "5"})
		collecttest.Read(t, ports).Check(t, collecttest.Want{
			"ib_state_mlx5_0_port1": "ACTIVE", "ib_rate_mlx5_0_port1": 2.5, "ib_state_mlx5_0_port2": "DOWN", "ib_rate_mlx5_0_port2": nil,
			"ib_port_rcv_data_mlx5_0_port1":    100,
			"ib_symbol_error_mlx5_0_port1":     0.5,
			"ib_port_xmit_data_mlx5_0_port1":   nil, // stuck at its ceiling
			"ib_port_rcv_packets_mlx5_0_port1": nil, // reset
			"ib_link_downed_mlx5_0_port1":      nil,
		})
	})
}

func TestEthernetAdaptersCountInTheirDriver(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		root := collecttest.NewRoot(t)
		ports := Ports(machine.New(string(root)))
		var reading collecttest.Reading
		for _, count := range []string{"1000\n", "3000\n"} {
			for _, file := range []string{
				"irdma0/ports/1/hw_counters/ip4InOctets", "irdma0/ports/1/hw_counters/ip6InOctets", "irdma0/ports/1/hw_counters/ip4OutPkts",
				"bnxt_re0/ports/1/hw_counters/tx_bytes", "mlx5_0/ports/1/hw_counters/rx_bytes", "mlx5_0/ports/1/counters/port_rcv_data",
			} {
				root.Write(t, adapters+"/"+file, count)
			}
			root.Write(t, adapters+"/bnxt_re0/ports/1/counters/port_xmit_data", "N/A (no PMA)\n")
			reading = collecttest.Read(t, ports)
			time.Sleep(10 * time.Second)
		}
		reading.Check(t, collecttest.Want{
			"ib_port_rcv_data_irdma0_port1": 400, "ib_port_xmit_packets_irdma0_port1": 200, "ib_port_xmit_data_irdma0_port1": nil,
			"ib_port_xmit_data_bnxt_re0_port1": 200, "ib_port_rcv_data_mlx5_0_port1": 800,
		})
	})
}
