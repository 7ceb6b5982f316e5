package modules

import (
	"errors"
	"fmt"

	"github.com/ganglion/ganglion/internal/collect"
	"github.com/ganglion/ganglion/internal/collect/grid"
)

// loadGrid makes a grid system's module. It returns nothing if the block names none.
func loadGrid(block collect.Settings, all []collect.Settings) ([]collect.Module, error) {
	poller, err := grid.New(block)
	if poller == nil {
		return nil, err
	}
	for _, earlier := range all {
		if repeats(block, earlier) {
			break
		}
		if other, _ := grid.New(earlier); other != nil && poller.Clashes(other) {
			return nil, errors.New("an earlier module sends the same metrics; " +
				"give this one its own param instance, or its own param member if both are in one system")
		}
	}
	// A new poller would lose the recent changes, and could not tell that a question hangs or a peer has gone.
	return []collect.Module{{Name: block.Name, Poller: poller, Identity: fmt.Sprintf("%q %q", block.Name, block.Named)}}, nil
}
