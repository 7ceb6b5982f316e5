// Package modules is the one list of gmond's modules. It turns the module blocks
// of gmond.conf into collectors, by name alone: the path of a shared object is
// never opened. Blocks that are disabled, and the agent's own modules, are for
// the caller to handle.
package modules

import (
	"cmp"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"slices"
	"strings"

	"github.com/ganglion/ganglion/internal/collect"
	"github.com/ganglion/ganglion/internal/collect/host"
	"github.com/ganglion/ganglion/internal/collect/machine"
	"github.com/ganglion/ganglion/internal/collect/table"
)

// Problem is what is wrong with one module block. Every error from Load is a *Problem.
type Problem struct {
	Index  int // of the block in the settings
	Module string
	// Fatal means that the block itself is wrong. Otherwise this is a warning:
	// the module is unsupported, or this machine lacks something that it needs.
	Fatal bool
	Err   error
}

func (p *Problem) Error() string { return fmt.Sprintf("module %s: %v", p.Module, p.Err) }
func (p *Problem) Unwrap() error { return p.Err }

// warning marks an error that is not Fatal.
type warning struct{ error }

// Load makes the modules, leaving out those that cannot be made. It starts nothing:
// a module opens files and starts processes only once it is called.
func Load(settings []collect.Settings, env collect.Env) (loaded []collect.Module, problems []error) {
	env.Log = cmp.Or(env.Log, slog.New(slog.DiscardHandler))
	for i, block := range settings {
		if slices.ContainsFunc(settings[:i], func(earlier collect.Settings) bool { return repeats(block, earlier) }) {
			continue
		}
		modules, err := load(block, settings, env)
		loaded = append(loaded, modules...)
		if err != nil {
			_, mild := errors.AsType[warning](err)
			problems = append(problems, &Problem{Index: i, Module: block.Name, Fatal: !mild, Err: err})
		}
	}
	return loaded, problems
}

// repeats reports whether a block adds nothing to an earlier one, as when an
// included file names a module again.
func repeats(block, earlier collect.Settings) bool {
	return block.Name == earlier.Name && language(block) == language(earlier) &&
		block.Params == earlier.Params && maps.Equal(block.Named, earlier.Named)
}

func language(block collect.Settings) string { return strings.ToLower(cmp.Or(block.Language, "C/C++")) }

func load(block collect.Settings, all []collect.Settings, env collect.Env) ([]collect.Module, error) {
	switch language(block) {
	case "c/c++":
	case "python":
		return loadPython(block, all, env)
	default:
		return nil, warning{fmt.Errorf("modules in %q are not supported; have the script send its values with gmetric, or port it to Python 3", block.Language)}
	}
	if built := builtIn(machine.New(env.Root))[block.Name]; built != nil {
		return []collect.Module{{Name: block.Name, Collector: built}}, nil
	}
	switch block.Name {
	case "core_metrics", "gstatus_module":
		return nil, nil
	case pythonBridge:
		return nil, unknownParam(block, "interpreter", "python2")
	case extrasName:
		return loadFamilies(extras, extrasInterval, block, all, env)
	case prometheusName, execName:
		return loadExternal(block, all)
	case vitalsName:
		return loadFamilies(vitals, vitalsInterval, block, all, env)
	}
	if modules, err := loadGrid(block, all); modules != nil || err != nil {
		return modules, err
	}
	return nil, warning{errors.New("it is not built in, and C modules cannot be loaded, so its metrics will be missing; " +
		"check the name, or send its values with gmetric or a Python module")}
}

// builtIn returns the modules that collection groups choose from, by name.
func builtIn(m *machine.Machine) map[string]table.Table {
	return map[string]table.Table{
		"cpu_module":      host.CPU(m),
		"load_module":     host.Load(m),
		"mem_module":      host.Memory(m),
		"net_module":      host.Network(m),
		"disk_module":     host.DiskSpace(m),
		"proc_module":     host.Processes(m),
		"sys_module":      host.System(m),
		"multicpu_module": host.MultiCPU(m),
		"io_module":       host.IO(m, func(string) bool { return false }),
		"fs_module":       host.AllFileSystems(m),
	}
}

// StockMetrics describes the metrics of the seven modules that every stock
// gmond loads. It reads nothing. Their titles are the configuration's to give.
func StockMetrics() (metrics []*collect.Metric) {
	tables := builtIn(machine.New("/"))
	for _, name := range []string{"cpu", "load", "mem", "net", "disk", "proc", "sys"} {
		metrics = append(metrics, tables[name+"_module"].Templates()...)
	}
	return metrics
}
