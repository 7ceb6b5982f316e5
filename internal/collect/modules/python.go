package modules

import (
	"github.com/ganglion/ganglion/internal/collect"
	"github.com/ganglion/ganglion/internal/collect/python"
)

// pythonBridge is the block whose params name the directory of the Python modules.
const pythonBridge = "python_module"

func loadPython(block collect.Settings, all []collect.Settings, env collect.Env) ([]collect.Module, error) {
	var interpreter, python2 string
	var directories []string
	for _, other := range all {
		if other.Name == pythonBridge {
			interpreter, python2 = param(other, "interpreter", interpreter), param(other, "python2", python2)
			if other.Params != "" {
				directories = append(directories, other.Params)
			}
		}
	}
	if directories == nil {
		directories = []string{"/usr/lib/ganglia/python_modules", "/usr/lib64/ganglia/python_modules"}
	}
	source, err := python.Find(block.Name, directories, interpreter, python2)
	if err != nil {
		return nil, warning{err}
	}
	// The interpreter has the last word on the code, which may be mended while gmond runs.
	if err = source.Inspect(); err != nil {
		err = warning{err}
	}
	return []collect.Module{{Name: block.Name, Collector: python.New(source, block.Named, env)}}, err
}
