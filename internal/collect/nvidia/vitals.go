package nvidia

import (
	"context"
	"errors"
	"math"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"time"

	"github.com/ganglion/ganglion/internal/collect/machine"
	"github.com/ganglion/ganglion/internal/collect/table"
)

// searchPeriod is how often the PCI bus, with its hundreds of devices, is searched for cards.
const searchPeriod = 10 * time.Minute

// Newer drivers say clocks_event_reasons, and still accept the old name.
var vitalFields = []field{
	{query: "clocks_throttle_reasons.hw_thermal_slowdown"},
	{query: "clocks_throttle_reasons.sw_thermal_slowdown"},
	{query: "ecc.errors.uncorrected.volatile.total"},
}

// Vitals shows the cards that are lost, too hot or corrupting memory. It runs the program only where there is a card.
func Vitals(m *machine.Machine, program string) table.Table {
	w := &watch{smi: smi{machine: m, program: program, fields: vitalFields}, driven: map[string]bool{}}
	// The second table only counts what the first has just read.
	return table.Join(
		table.Devices(w.read,
			table.Column[gpu]{Metric: quantity.Metric("gpu_too_hot;gpu={}", "GPU Too Hot", "1 if the card is slowing itself because of heat"), Gauge: tooHot},
			table.Column[gpu]{
				Metric: quantity.In("errors").Metric("gpu_ecc_uncorrected;gpu={}", "GPU Uncorrected ECC Errors", "Uncorrected memory errors since the card was last reset"),
				Gauge:  func(g gpu) float64 { return whole(g.values[2]) },
			}),
		table.Devices(func(context.Context) (map[string]float64, error) { return w.lost, nil },
			table.Column[float64]{
				Metric: quantity.In("GPUs").Metric("gpu_lost", "GPUs Lost", "Cards that nvidia-smi should list and does not"),
				Gauge:  func(lost float64) float64 { return lost },
			}))
}

func tooHot(g gpu) float64 {
	reasons := g.values[:2]
	if !slices.Contains(reasons, "Active") && !slices.Contains(reasons, "Not Active") {
		return math.NaN()
	}
	return table.Flag(slices.Contains(reasons, "Active"))
}

type watch struct {
	smi        smi
	cards      []string // that have ever been on the bus
	searchedAt time.Time
	driven     map[string]bool    // the cards that the driver should have
	lost       map[string]float64 // one row, or none if it cannot be told
}

func (w *watch) read(ctx context.Context) (map[string]gpu, error) {
	if w.lost = nil; w.expected() == 0 {
		return nil, nil
	}
	gpus, err := w.smi.read(ctx)
	if w.smi.seen || failedForCards(err) {
		answering := 0
		for _, g := range gpus {
			if !slices.ContainsFunc(g.values, meansLost) {
				answering++
			}
		}
		w.lost = map[string]float64{"": float64(max(len(w.driven)-answering, 0))}
	}
	return gpus, err
}

func meansLost(value string) bool { return value == "[GPU is lost]" || value == "[GPU requires reset]" }

// failedForCards is false if the program is missing, too old or closed to us, which says nothing of the cards.
func failedForCards(err error) bool {
	exit, ran := errors.AsType[*exec.ExitError](err)
	return ran && exit.ExitCode() != exitBadArgument && exit.ExitCode() != exitNoPermission
}

// expected counts the cards that the driver has or had, but for those given to another, such as vfio-pci.
func (w *watch) expected() int {
	m := w.smi.machine
	if time.Since(w.searchedAt) >= searchPeriod {
		w.cards, w.searchedAt = slices.Compact(slices.Sorted(slices.Values(append(w.cards, cards(m)...)))), time.Now()
	}
	for _, card := range w.cards {
		if driver, err := os.Readlink(m.Path(card + "/driver")); filepath.Base(driver) == "nvidia" {
			w.driven[card] = true
		} else if err == nil {
			delete(w.driven, card)
		}
	}
	return len(w.driven)
}
