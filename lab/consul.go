//go:build linux

package main

import (
	"context"
	"fmt"
	"net/http"
	"os/exec"
	"path/filepath"
	"testing"
	"time"
)

// consul runs servers with their default timing, in which an election takes some seconds.
type consul struct{ binary string }

func consulSystems() []System {
	c := &consul{}
	return []System{{
		Name: "consul-1.7", Size: 3, Edge: 2,
		Fetch: func(t testing.TB) {
			c.binary = filepath.Join(Conda(t, "consul-1.7.3", "consul=1.7.3"), "bin", "consul")
		},
		Member: c.member, Ready: c.ready, Client: c.client, Leader: c.leader,
		Module: func(*Lab, *Machine) string { return `module { name = "consul_module" }` },
		Leave: func(l *Lab, m *Machine) {
			err := m.Run(exec.Command(c.binary, "leave"))
			l.Check(err)
		},
		Faults: []Fault{{Name: "majority-dies", Run: loseMajority}},
	}}
}

func (c *consul) member(l *Lab, m *Machine) {
	args := []string{
		"agent", "-server", "-bootstrap-expect", "3", "-node", m.Name, "-data-dir", "data", "-bind", m.IP, "-client", "0.0.0.0",
		"-hcl", `disable_update_check = true disable_anonymous_signature = true retry_interval = "2s"`,
	}
	for _, founder := range l.Machines[:3] {
		args = append(args, "-retry-join", founder.IP)
	}
	m.Start("consul", exec.Command(c.binary, args...))
}

func consulAPI(m *Machine) string { return "http://" + m.IP + ":8500/v1/" }

func (c *consul) ready(l *Lab) error {
	for _, m := range l.Machines {
		var health struct {
			Servers []struct{ Healthy, Voter bool }
		}
		if err := l.GetJSON(consulAPI(m)+"operator/autopilot/health", &health); err != nil {
			return err
		}
		voters := 0
		for _, server := range health.Servers {
			if server.Healthy && server.Voter {
				voters++
			}
		}
		// Autopilot keeps the number of voters odd.
		if len(health.Servers) != len(l.Machines) || voters < len(l.Machines)-(len(l.Machines)+1)%2 {
			return fmt.Errorf("%s sees %d servers and %d healthy voters", m.Name, len(health.Servers), voters)
		}
	}
	return nil
}

func (c *consul) client(l *Lab) {
	l.Probe(Whole, l.throughAny(func(ctx context.Context, m *Machine) error {
		return l.sendJSON(ctx, http.MethodPut, consulAPI(m)+"kv/"+m.Name, nil, time.Now(), new(bool))
	}))
}

func (c *consul) leader(l *Lab) (*Machine, error) {
	var leader string
	if err := l.GetJSON(consulAPI(l.Machines[0])+"status/leader", &leader); err != nil {
		return nil, err
	}
	return l.machineWhere(func(m *Machine) bool { return leader == m.IP+":8300" })
}
