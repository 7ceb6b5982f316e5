//go:build linux

package main

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/ganglion/ganglion/lab/score"
)

func systems() []System {
	return slices.Concat(

		hazelcastSystems(),

		// etcd, ZooKeeper and Consul
		etcdSystems(), zooKeeperSystems(), consulSystems(),

		hadoopSystems(),

		// Kafka and OpenSearch
		kafkaSystems(), []System{openSearchSystem()},
	)
}

// System says how to run one release of a grid system.
type System struct {
	Name string
	Size int           // machines at the start
	Edge int           // the target for the edges of an outage, in seconds
	Hold time.Duration // how long a fault lasts, if not defaultHold

	// Fetch downloads the system. It runs once with the outside network, and then
	// again in the lab, where it finds everything in the cache.
	Fetch func(testing.TB)
	// Member starts the processes of one machine, at first and after a fault. It
	// does not wait for the other machines.
	Member func(*Lab, *Machine)
	// Module returns the inside of the modules section of that machine's gmond.conf.
	Module func(*Lab, *Machine) string
	// Ready returns nil once the system says that it has all of the lab's machines
	// and all its redundancy. It is retried.
	Ready func(*Lab) error
	// Client starts the probes, after the first Ready.
	Client func(*Lab)
	// Leader finds the machine whose loss matters most. It is retried.
	Leader func(*Lab) (*Machine, error)
	// Join and Leave, if set, announce a machine before it starts and before it stops.
	Join, Leave func(*Lab, *Machine)

	// Faults are the system's own. One with a standard name replaces that fault.
	Faults []Fault
	// Skip gives the reason for each standard fault that does not apply.
	Skip map[string]string
}

const defaultHold = 20 * time.Second

func (s System) isCalled(name string) bool {
	return s.Name == name || strings.HasPrefix(s.Name, name+"-")
}

func (s System) targets(slack int) score.Targets {
	return score.Targets{FalseOK: 5 + slack, FalseUnavailable: 2 + slack, FalseAlarm: slack, Edge: s.Edge + slack, Blip: 2 + slack}
}

// faults lists what befalls the system after its start, in order.
func (s System) faults() []Fault {
	all := standardFaults()
	for _, own := range s.Faults {
		if i := slices.IndexFunc(all, func(f Fault) bool { return f.Name == own.Name }); i >= 0 {
			all[i] = own
		} else {
			all = append(all, own)
		}
	}
	return slices.DeleteFunc(all, func(f Fault) bool { return s.Skip[f.Name] != "" })
}

func (s System) faultNames() []string {
	names := []string{startName}
	for _, fault := range s.faults() {
		names = append(names, fault.Name)
	}
	return append(names, costName)
}
