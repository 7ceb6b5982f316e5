package main

import (
	"errors"
	"fmt"
	"io/fs"

	"github.com/ganglion/ganglion/conf"
	"github.com/ganglion/ganglion/internal/agent"
	"github.com/ganglion/ganglion/internal/collect"
	"github.com/ganglion/ganglion/internal/collect/modules"
	"github.com/ganglion/ganglion/internal/daemon"
)

// loadWithModules is the loader for --check.
func loadWithModules(path string) (*conf.Gmond, []conf.Warning, error) {
	settings, warnings, err := conf.LoadGmond(path)
	if err != nil {
		return nil, warnings, err
	}
	more, err := agent.CheckModules(settings)
	if warnings = append(warnings, more...); err != nil {
		return nil, warnings, err
	}
	more, err = checkCredentials(settings)
	return settings, append(warnings, more...), err
}

// checkCredentials reads the modules' keys and secrets as the daemon's user. A file
// that is absent is only a warning, as a configuration may be checked on another machine.
func checkCredentials(settings *conf.Gmond) (warnings []conf.Warning, err error) {
	for _, block := range settings.Modules {
		checkFiles := modules.FileCheck(collect.Settings{Name: block.Name, Named: block.Named})
		if checkFiles == nil || !block.Enabled {
			continue
		}
		if settings.Setuid {
			_ = daemon.BecomeUser(settings.User) // A user that is absent has a warning of its own.
		}
		if err := checkFiles(); errors.Is(err, fs.ErrNotExist) {
			warnings = append(warnings, conf.Warning{Pos: block.Pos, Text: block.Name + ": " + err.Error()})
		} else if err != nil {
			return warnings, fmt.Errorf("%s: %s: %w", block.Pos, block.Name, err)
		}
	}
	return warnings, nil
}
