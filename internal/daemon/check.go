package daemon

import (
	"fmt"
	"io"

	"github.com/ganglion/ganglion/conf"
)

// Check is --check, with conf.LoadGmond or conf.LoadGmetad as load. It returns
// the exit status. The cause of a refusal is the first line on stderr.
func Check[T interface{ CheckMachine() []conf.Warning }](
	path string, load func(string) (T, []conf.Warning, error), stdout, stderr io.Writer,
) int {
	settings, warnings, err := load(path)
	if err != nil {
		fmt.Fprintln(stderr, err)
	} else {
		warnings = append(warnings, settings.CheckMachine()...)
	}
	for _, warning := range warnings {
		fmt.Fprintln(stderr, warning)
	}
	if err != nil {
		return 1
	}
	fmt.Fprintf(stdout, "%s: OK\n", path)
	return 0
}
