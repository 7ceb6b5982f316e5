//go:build linux

package main

import (
	"errors"
	"fmt"
	"testing"
	"time"
)

// hazelcast is one release. Its members keep their default timeouts and metrics
// periods, and REST stays off wherever the module can do without it.
type hazelcast struct {
	version   string
	cp        bool // from 5.5 the CP Subsystem needs a licence
	legacy    bool // before 4.0
	classpath string
}

func hazelcastSystems() []System {
	return []System{
		(&hazelcast{version: "5.4.0", cp: true}).system("hazelcast-5.4"),
		(&hazelcast{version: "5.7.0"}).system("hazelcast-5.7"),
		(&hazelcast{version: "3.12.13", cp: true, legacy: true}).system("hazelcast-3.12"),
	}
}

func (h *hazelcast) system(name string) System {
	var skip map[string]string
	if !h.cp {
		skip = map[string]string{"late-promotion": "it has no CP Subsystem"}
	}
	return System{
		Name: name, Size: 3, Edge: 5, Hold: 15 * time.Second,
		Fetch: h.fetch, Member: h.member, Ready: h.ready, Client: h.client, Leader: h.oldest,
		Module: func(*Lab, *Machine) string { return `module { name = "hazelcast_module" }` },
		Skip:   skip,
		Faults: []Fault{
			{Name: "kill-majority", LosesData: true, Run: h.killMajority},
			{Name: "late-promotion", Run: func(l *Lab) {
				m := l.Followers()[0]
				m.Kill()
				m.Revive()
				l.Eventually(func() error { return h.joined(l) })
				l.Note("joined")
				l.Hold()
			}},
			// Members drop one that has been silent for a minute.
			{Name: "long-cut", Splits: true, Run: func(l *Lab) {
				m := l.Leader()
				m.CutFromPeers()
				l.Sleep(85 * time.Second)
				m.Heal()
			}},
		},
	}
}

func (h *hazelcast) fetch(t testing.TB) {
	artifacts := []string{"com.hazelcast:hazelcast:" + h.version}
	if h.legacy {
		artifacts = append(artifacts, "com.hazelcast:hazelcast-client:"+h.version)
	}
	h.classpath = Maven(t, "hazelcast-"+h.version, artifacts...)
	CompileJava(t, h.classpath, "HazelcastMember")
	CompileJava(t, h.classpath, "HazelcastClient")
}

func (h *hazelcast) member(l *Lab, m *Machine) {
	discovery, rest, cp := `<auto-detection enabled="false"/>`, "", ""
	if h.legacy {
		discovery, rest = "", `<rest-api enabled="true"><endpoint-group name="HEALTH_CHECK" enabled="true"/><endpoint-group name="CLUSTER_WRITE" enabled="true"/></rest-api>`
	}
	if h.cp {
		cp = "<cp-subsystem><cp-member-count>3</cp-member-count><group-size>3</group-size></cp-subsystem>"
	}
	config := m.Write("hazelcast.xml", fmt.Sprintf(`<hazelcast xmlns="http://www.hazelcast.com/schema/config">
  <network>
    <port auto-increment="false">5701</port>
    <join>%s<multicast enabled="false"/><tcp-ip enabled="true"><members>192.0.2.1:5701,192.0.2.2:5701,192.0.2.3:5701</members></tcp-ip></join>
    %s
  </network>
  %s
</hazelcast>
`, discovery, rest, cp))
	m.Start("hazelcast", Java(l.T, 256, CompileJava(l.T, h.classpath, "HazelcastMember"),
		"-Dhazelcast.config="+config, "-Dhazelcast.phone.home.enabled=false", "-Dhazelcast.shutdownhook.policy=GRACEFUL",
		// The sides of a split would otherwise wait for up to five minutes to merge.
		"-Dhazelcast.merge.first.run.delay.seconds=10", "-Dhazelcast.merge.next.run.delay.seconds=5",
		"HazelcastMember"))
}

type hazelcastState struct {
	Size         int
	Oldest, Safe bool
}

func askHazelcast[T any](l *Lab, m *Machine, path string) (answer T, err error) {
	err = l.GetJSON("http://"+m.IP+":7000/"+path, &answer)
	return answer, err
}

func (h *hazelcast) joined(l *Lab) error {
	for _, m := range l.Machines {
		if state, err := askHazelcast[hazelcastState](l, m, "state"); err != nil || state.Size != len(l.Machines) || !state.Safe {
			return errors.Join(fmt.Errorf("%s says %+v", m.Name, state), err)
		}
	}
	return nil
}

// ready also does what an operator must: a member that restarts is out of CP until it is promoted.
func (h *hazelcast) ready(l *Lab) error {
	err := h.joined(l)
	if err != nil || !h.cp {
		return err
	}
	for _, m := range l.Machines[:l.system.Size] {
		if whole, failure := askHazelcast[bool](l, m, "mend-cp"); !whole {
			err = errors.Join(err, fmt.Errorf("%s finds a CP group short of members", m.Name), failure)
		}
	}
	return err
}

func (h *hazelcast) oldest(l *Lab) (*Machine, error) {
	for _, m := range l.Machines {
		if state, _ := askHazelcast[hazelcastState](l, m, "state"); state.Oldest {
			return m, nil
		}
	}
	return nil, errors.New("no member says that it is the oldest")
}

func (h *hazelcast) client(l *Lab) {
	var groups []string
	if h.cp {
		groups = []string{"default"}
	}
	l.StartClient(JavaClient(l.T, h.classpath, "HazelcastClient", groups...))
}

func (h *hazelcast) killMajority(l *Lab) {
	befall(func(l *Lab) []*Machine { return l.Machines[:2] }, func(m *Machine) { m.Kill() }, (*Machine).Revive)(l)
	if h.cp {
		l.Eventually(func() error { return h.joined(l) })
		l.Note("reset the CP Subsystem")
		_, err := askHazelcast[bool](l, l.Leader(), "reset-cp")
		l.Check(err)
	}
}
