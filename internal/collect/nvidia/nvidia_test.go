//go:build unix

package nvidia

import (
	"context"
	"errors"
	"os"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/ganglion/ganglion/internal/collect/collecttest"
	"github.com/ganglion/ganglion/internal/collect/machine"
)

// twoCards is made up, in nvidia-smi's CSV layout.
const twoCards = `0, 550.54.15, 97, 41, 30123, 81559, 63, [N/A], 412.56, 700.00, 1755, 1740, 2619, 1980, 1965, 2620, 3, 1, P0, GPU-00000000-0000-0000-0000-000000000000, NVIDIA H100 80GB HBM3
1, 550.54.15, 0, 0, 1, 24564, 31, 30, [Not Supported], 450.00, 210, 210, 405, 3105, 3105, 10501, [N/A], [N/A], P8, GPU-00000000-0000-0000-0000-000000000001, Some Card, Rev. 2
`

// busyH100 is what a real card gave while it multiplied matrices, with its UUID zeroed.
const busyH100 = `0, 580.178.04, 100, 31, 3315, 81559, 66, [N/A], 698.76, 700.00, 1380, 1380, 2619, 1980, 1980, 2619, 0, 0, P0, GPU-00000000-0000-0000-0000-000000000000, NVIDIA H100 80GB HBM3
`

// fake writes a stand-in for nvidia-smi.
func fake(t *testing.T, root collecttest.Root, output, end string) string {
	return root.Write(t, "nvidia-smi", "#!/bin/sh\necho run >>\"$0.log\"\ncat <<'END'\n"+output+"END\n"+end+"\n")
}

func noCards(t *testing.T) *machine.Machine { return machine.New(t.TempDir()) }

func TestGPUs(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		program := fake(t, collecttest.NewRoot(t), twoCards, "")
		collecttest.Read(t, GPUs(noCards(t), program)).Check(t, collecttest.Want{
			"gpu_num": 2, "gpu_driver": "550.54.15", "gpu0_util": 97, "gpu0_mem_util": 41, "gpu0_fb_memory": 30123, "gpu0_mem_total": 81559,
			"gpu0_temp": 63, "gpu0_fan": nil, "gpu0_power_usage_report": 413, "gpu0_power_man_limit": 700, "gpu0_sm_clock_report": 1740,
			"gpu0_ecc_sb_error": 3, "gpu0_ecc_db_error": 1, "gpu0_perf_state": "P0",
			"gpu1_fan": 30, "gpu1_power_usage_report": nil, "gpu1_ecc_db_error": nil, "gpu1_type": "Some Card, Rev. 2",
		})
		if runs, _ := os.ReadFile(program + ".log"); string(runs) != "run\n" {
			t.Errorf("one reading ran the program so: %q", runs)
		}
	})
}

func TestCapturedCard(t *testing.T) {
	collecttest.Read(t, GPUs(noCards(t), fake(t, collecttest.NewRoot(t), busyH100, ""))).Check(t, collecttest.Want{
		"gpu_num": 1, "gpu_driver": "580.178.04", "gpu0_type": "NVIDIA H100 80GB HBM3", "gpu0_util": 100, "gpu0_fb_memory": 3315,
		"gpu0_temp": 66, "gpu0_fan": nil, "gpu0_power_usage_report": 699, "gpu0_mem_clock_report": 2619, "gpu0_max_sm_clock": 1980,
	})
}

func TestAbsentHardwareIsSilent(t *testing.T) {
	for _, program := range []string{
		"no-such-nvidia-smi",
		fake(t, collecttest.NewRoot(t), "No devices were found\n", "exit 6"),
		fake(t, collecttest.NewRoot(t), "NVIDIA-SMI has failed because it couldn't communicate with the NVIDIA driver.\n", "exit 9"),
	} {
		if reading := collecttest.Read(t, GPUs(noCards(t), program)); len(reading) > 0 {
			t.Errorf("got %v", reading)
		}
	}
}

func TestCardOutOfReachIsAnError(t *testing.T) {
	root := collecttest.NewRoot(t)
	root.Write(t, "sys/bus/pci/devices/0000:3b:00.0/vendor", "0x10de\n")
	root.Write(t, "sys/bus/pci/devices/0000:3b:00.0/class", "0x030200\n")
	_, err := collecttest.Try(t, GPUs(machine.New(string(root)), fake(t, root, "NVIDIA-SMI has failed\n", "exit 9")))
	if err == nil || !strings.Contains(err.Error(), "NVIDIA-SMI has failed") {
		t.Errorf("got error %v", err)
	}
}

func TestLostGPU(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		root := collecttest.NewRoot(t)
		gpus := GPUs(noCards(t), fake(t, root, twoCards, ""))
		collecttest.Read(t, gpus)
		first, _, _ := strings.Cut(twoCards, "\n")
		for _, c := range []struct {
			cards, message, end string
			want                collecttest.Want
		}{
			{first + "\n", "Unable to determine the device handle for GPU1: GPU is lost", "exit 15", collecttest.Want{"gpu_num": 1, "gpu0_util": 97, "gpu1_util": nil}},
			{"", "No devices were found", "exit 6", collecttest.Want{"gpu0_util": nil}},
		} {
			time.Sleep(time.Minute)
			fake(t, root, c.cards+c.message+"\n", c.end)
			reading, err := collecttest.Try(t, gpus)
			reading.Check(t, c.want)
			if err == nil || !strings.Contains(err.Error(), c.message) {
				t.Errorf("got error %v", err)
			}
		}
	})
}

func TestHungProgramIsKilled(t *testing.T) {
	ctx, cancel := context.WithTimeout(t.Context(), 100*time.Millisecond)
	defer cancel()
	metrics, err := GPUs(noCards(t), fake(t, collecttest.NewRoot(t), "", "exec sleep 60")).Metrics(ctx)
	if len(metrics) > 0 || !errors.Is(err, context.DeadlineExceeded) {
		t.Errorf("got %v, %v", metrics, err)
	}
}

func FuzzParse(f *testing.F) {
	f.Add(twoCards)
	f.Fuzz(func(t *testing.T, output string) {
		for index, g := range parse(output, fields) {
			if len(g.values) != len(fields) || strings.Trim(index, "0123456789") != "" {
				t.Errorf("GPU %q: %q", index, g.values)
			}
		}
	})
}
