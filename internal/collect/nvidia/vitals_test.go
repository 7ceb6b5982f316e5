//go:build unix

package nvidia

import (
	"os"
	"path/filepath"
	"testing"
	"testing/synctest"
	"time"

	"github.com/ganglion/ganglion/internal/collect/collecttest"
	"github.com/ganglion/ganglion/internal/collect/machine"
)

func plugIn(t *testing.T, root collecttest.Root, address, driver string) (dir string) {
	root.Write(t, "sys/bus/pci/devices/"+address+"/vendor", "0x10de\n")
	dir = filepath.Dir(root.Write(t, "sys/bus/pci/devices/"+address+"/class", "0x030200\n"))
	root.Link(t, "sys/bus/pci/devices/"+address+"/driver", "../../../bus/pci/drivers/"+driver)
	return dir
}

func TestVitals(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const cool, hot = "0, 550.54.15, Not Active, Not Active, 0\n", "1, 550.54.15, Not Active, Active, 2\n"
		root := collecttest.NewRoot(t)
		plugIn(t, root, "0000:3b:00.0", "nvidia")
		second := plugIn(t, root, "0000:5e:00.0", "nvidia")
		plugIn(t, root, "0000:86:00.0", "vfio-pci")
		vitals := Vitals(machine.New(string(root)), fake(t, root, "", ""))
		check := func(output, end string, want collecttest.Want) {
			t.Helper()
			time.Sleep(searchPeriod)
			fake(t, root, output, end)
			reading, _ := collecttest.Try(t, vitals)
			reading.Check(t, want)
		}
		check("Insufficient Permissions\n", "exit 4", collecttest.Want{"gpu_lost": nil})
		check("NVIDIA-SMI has failed\n", "exit 9", collecttest.Want{"gpu_lost": 2})
		check(cool+hot, "", collecttest.Want{
			"gpu_lost": 0, "gpu_too_hot;gpu=0": 0, "gpu_too_hot;gpu=1": 1, "gpu_ecc_uncorrected;gpu=0": 0, "gpu_ecc_uncorrected;gpu=1": 2,
		})
		check(cool+"1, 550.54.15, [N/A], [N/A], [N/A]\n", "", collecttest.Want{"gpu_lost": 0, "gpu_too_hot;gpu=1": nil, "gpu_ecc_uncorrected;gpu=1": nil})
		check(cool+"1, 550.54.15, [GPU is lost], [GPU is lost], [GPU is lost]\n", "", collecttest.Want{"gpu_lost": 1})
		if err := os.RemoveAll(second); err != nil {
			t.Fatal(err)
		}
		check(cool, "", collecttest.Want{"gpu_lost": 1})
		plugIn(t, root, "0000:5e:00.0", "vfio-pci")
		check(cool, "", collecttest.Want{"gpu_lost": 0})
	})
}

func TestVitalsRunNothingWithoutACard(t *testing.T) {
	program := fake(t, collecttest.NewRoot(t), "", "")
	reading := collecttest.Read(t, Vitals(noCards(t), program))
	if _, err := os.Stat(program + ".log"); err == nil || len(reading) > 0 {
		t.Errorf("the program was run, or there are metrics: %v", reading)
	}
}
