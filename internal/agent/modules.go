package agent

import (
	"errors"
	"fmt"
	"io"
	"log/slog"
	"slices"
	"sync"
	"time"

	"github.com/ganglion/ganglion/conf"
	"github.com/ganglion/ganglion/internal/agent/schedule"
	"github.com/ganglion/ganglion/internal/collect"
	"github.com/ganglion/ganglion/internal/collect/modules"
	"github.com/ganglion/ganglion/xdrproto"
)

// closeLimit is how long a module that is still busy can delay a reload or the exit.
const closeLimit = 3 * time.Second

// module is a loaded module.
type module struct {
	*schedule.Module
	// identity is equal for modules that a reload need not replace, so their rates
	// go on without a break. It is nil for those that should read their files again.
	identity any
}

// load makes the modules, and starts none.
func (a *Agent) load(settings *conf.Gmond) ([]module, error) {
	loaded, warnings, err := loadBlocks(settings, a.log)
	if err != nil {
		return nil, err
	}
	for _, warning := range warnings {
		a.log.Warn(warning.String())
	}
	all := []module{{Module: &schedule.Module{Module: collect.Module{Name: coreName, Collector: newCore(settings, a.started)}}}}
	if slices.ContainsFunc(settings.Modules, func(m conf.Module) bool { return m.Enabled && m.Name == statusName }) {
		loaded = append(loaded, collect.Module{Name: statusName, Collector: newStatus(a.stats)})
	}
	for _, m := range loaded {
		var identity any
		if _, external := m.Collector.(io.Closer); m.Identity != "" {
			identity = m.Identity
		} else if m.Collector != nil && !external {
			identity = [2]string{m.Name, settings.HostRoot}
		}
		all = append(all, module{&schedule.Module{Module: m}, identity})
	}
	return all, nil
}

// loadBlocks makes the modules that package collect has, and places its problems in the file.
func loadBlocks(settings *conf.Gmond, log *slog.Logger) (loaded []collect.Module, warnings []conf.Warning, err error) {
	blocks := slices.DeleteFunc(slices.Clone(settings.Modules), func(m conf.Module) bool { return !m.Enabled })
	var wanted []collect.Settings
	for _, m := range blocks {
		wanted = append(wanted, collect.Settings{Name: m.Name, Language: m.Language, Path: m.Path, Params: m.Params, Named: m.Named})
	}
	loaded, problems := modules.Load(wanted, collect.Env{Root: settings.HostRoot, DebugLevel: settings.DebugLevel, Log: log})
	for _, failure := range problems {
		problem, ok := errors.AsType[*modules.Problem](failure)
		switch {
		case !ok:
			return nil, warnings, failure
		case problem.Fatal:
			return nil, warnings, fmt.Errorf("%s: %w", blocks[problem.Index].Pos, problem)
		}
		warnings = append(warnings, conf.Warning{Pos: blocks[problem.Index].Pos, Text: problem.Error()})
	}
	return loaded, warnings, nil
}

// CheckModules returns what is wrong with the module blocks. It opens nothing.
func CheckModules(settings *conf.Gmond) ([]conf.Warning, error) {
	_, warnings, err := loadBlocks(settings, slog.New(slog.DiscardHandler))
	return warnings, err
}

// replaceModules puts new modules in use, and closes the old ones that they replace.
func (a *Agent) replaceModules(fresh []module) {
	var closing sync.WaitGroup
	for _, old := range a.modules {
		same := func(m module) bool { return m.identity != nil && m.identity == old.identity }
		if i := slices.IndexFunc(fresh, same); i >= 0 {
			fresh[i] = old
		} else {
			closing.Go(old.Close)
		}
	}
	a.modules = fresh
	closed := make(chan struct{})
	go func() {
		closing.Wait()
		close(closed)
	}()
	select {
	case <-closed:
	case <-time.After(closeLimit):
	}
}

// stockMetrics returns the metrics of a stock gmond, as it describes them by default.
func stockMetrics() (described []*xdrproto.Metric) {
	defaults, _, _ := conf.ParseGmond("built-in", []byte(conf.DefaultGmond))
	titles := map[string]string{}
	for _, group := range defaults.Groups {
		for _, metric := range group.Metrics {
			titles[metric.Name] = metric.Title
		}
	}
	for _, metric := range append(modules.StockMetrics(), newCore(defaults, time.Time{}).metrics...) {
		described = append(described, schedule.Describe(schedule.Choice{Metric: metric, Title: titles[metric.Name]}))
	}
	return described
}
