package modules

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/ganglion/ganglion/internal/collect"
	"github.com/ganglion/ganglion/internal/collect/host"
	"github.com/ganglion/ganglion/internal/collect/infiniband"
	"github.com/ganglion/ganglion/internal/collect/machine"
	"github.com/ganglion/ganglion/internal/collect/nvidia"
	"github.com/ganglion/ganglion/internal/collect/table"
)

const (
	extrasName      = "extras_module"
	vitalsName      = "vitals_module"
	extrasInterval  = 30
	vitalsInterval  = 60
	longestInterval = 3600
	// defaultIgnore covers what comes and goes with containers and virtual
	// machines, as every new name costs a set of RRD files.
	defaultIgnore = `lo0?|(veth|cali|lxc|tap|vnet|fwbr|fwln|fwpr|eni|azv|gke).+|br-[0-9a-f]{12}|/(run|var/lib)/(docker|containerd|containers|kubelet)/.+`
)

// extra is one family of the metrics that extras_module or vitals_module sends.
type extra struct {
	name  string
	table table.Table
	// apart is for those that wait on hardware, and must not delay the rest.
	apart bool
	// instead is a module that sends the same metrics, if configured.
	instead string
}

func extras(root string, ignored func(string) bool, nvidiaSMI string) []extra {
	m := machine.New(root)
	return []extra{
		{name: "memory", table: host.AvailableMemory(m)},
		{name: "pressure", table: host.Pressure(m)},
		{name: "interfaces", table: host.Interfaces(m, ignored)},
		{name: "disks", table: host.IO(m, ignored), instead: "io_module"},
		{name: "filesystems", table: host.FileSystems(m, ignored), instead: "fs_module"},
		{name: "infiniband", table: infiniband.Ports(machine.New(root)), apart: true},
		{name: "gpu", table: nvidia.GPUs(machine.New(root), nvidiaSMI), apart: true},
	}
}

// vitals are what the built-in alert rules need, in few enough metrics to be on by default.
func vitals(root string, ignored func(string) bool, nvidiaSMI string) []extra {
	m := machine.New(root)
	return []extra{
		{name: "filesystems", table: host.FileSystemVitals(m, ignored)},
		{name: "memory", table: host.MemoryVitals(m)},
		{name: "clock", table: host.ClockVitals(m)},
		{name: "temperatures", table: host.Temperatures(machine.New(root)), apart: true},
		{name: "infiniband", table: infiniband.Links(machine.New(root)), apart: true},
		{name: "gpu", table: nvidia.Vitals(machine.New(root), nvidiaSMI), apart: true},
	}
}

// families lists what extras_module or vitals_module can send.
type families func(root string, ignored func(string) bool, nvidiaSMI string) []extra

func loadFamilies(list families, everySeconds int, block collect.Settings, all []collect.Settings, env collect.Env) (loaded []collect.Module, _ error) {
	if err := unknownParam(block, "interval", "skip", "ignore", "nvidia_smi"); err != nil {
		return nil, err
	}
	seconds, err := wholeParam(block, "interval", everySeconds, longestInterval)
	if err != nil {
		return nil, err
	}
	ignored, err := patternParam(block, "ignore", defaultIgnore)
	if err != nil {
		return nil, err
	}
	chosen, err := without(list(env.Root, ignored.MatchString, param(block, "nvidia_smi", "nvidia-smi")), param(block, "skip", ""))
	if err != nil {
		return nil, err
	}
	interval := time.Duration(seconds) * time.Second
	var together []table.Table
	for _, e := range chosen {
		switch {
		case e.instead != "" && slices.ContainsFunc(all, func(other collect.Settings) bool { return other.Name == e.instead }):
		case e.apart:
			loaded = append(loaded, collect.Module{Name: block.Name + "/" + e.name, Poller: table.Poll(e.table, interval)})
		default:
			together = append(together, e.table)
		}
	}
	if together != nil {
		loaded = append(loaded, collect.Module{Name: block.Name, Poller: table.Poll(table.Join(together...), interval)})
	}
	return loaded, nil
}

// without leaves out the families that a list separated by commas or spaces names.
func without(all []extra, list string) ([]extra, error) {
	var names []string
	for _, e := range all {
		names = append(names, e.name)
	}
	skipped := strings.Fields(strings.ToLower(strings.ReplaceAll(list, ",", " ")))
	for _, name := range skipped {
		if !slices.Contains(names, name) {
			return nil, fmt.Errorf("param skip names %q, which is not one of %s", name, strings.Join(names, ", "))
		}
	}
	return slices.DeleteFunc(all, func(e extra) bool { return slices.Contains(skipped, e.name) }), nil
}
