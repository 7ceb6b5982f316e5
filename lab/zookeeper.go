//go:build linux

package main

import (
	"context"
	"fmt"
	"io"
	"strings"
	"testing"
	"time"
)

// zooKeeper runs an ensemble with the usual tickTime and syncLimit, and with only
// srvr allowed, as by default.
type zooKeeper struct{ classpath string }

func zooKeeperSystems() []System {
	return []System{(&zooKeeper{}).system("zookeeper-3.9", 3), (&zooKeeper{}).ensembleOfFive()}
}

func (z *zooKeeper) system(name string, size int) System {
	return System{
		Name: name, Size: size, Edge: 2, Hold: 18 * time.Second,
		Fetch: z.fetch, Member: z.member, Ready: z.ready, Client: z.client,
		Module: func(*Lab, *Machine) string { return `module { name = "zookeeper_module" }` },
		Leader: func(l *Lab) (*Machine, error) {
			return l.machineWhere(func(m *Machine) bool { return zkMode(l, m) == "leader" })
		},
		Join: func(l *Lab, m *Machine) {
			// A server must follow the ensemble before it can be added to it.
			m.Revive()
			l.AwaitReady()
			z.reconfigure(l, "add", zkServerLine(m))
		},
		Leave:  func(l *Lab, m *Machine) { z.reconfigure(l, "remove", fmt.Sprint(m.Number)) },
		Faults: []Fault{{Name: "majority-dies", Run: loseMajority}},
	}
}

// ensembleOfFive adds the fault that three cannot show: a leader that keeps one follower.
func (z *zooKeeper) ensembleOfFive() System {
	five := z.system("zookeeper-five", 5)
	five.Skip = map[string]string{}
	for _, fault := range standardFaults() {
		five.Skip[fault.Name] = "the ensemble of three has it"
	}
	five.Faults = []Fault{{Name: "cut-minority", Splits: true, Run: func(l *Lab) {
		leader, followers := l.Leader(), l.Followers()
		for _, m := range []*Machine{leader, followers[0]} {
			m.Deafen(followers[1:]...)
			for _, other := range followers[1:] {
				other.Deafen(m)
			}
		}
		l.Hold()
		leader.Heal()
	}}}
	return five
}

func (z *zooKeeper) fetch(t testing.TB) {
	z.classpath = Maven(t, "zookeeper-3.9", "org.apache.zookeeper:zookeeper:3.9.7",
		"io.dropwizard.metrics:metrics-core:4.1.12.1", "org.xerial.snappy:snappy-java:1.1.10.5", "ch.qos.logback:logback-classic:1.3.15")
	CompileJava(t, z.classpath, "ZooKeeperClient")
}

func zkServerLine(m *Machine) string {
	return fmt.Sprintf("server.%d=%s:2888:3888:participant;2181", m.Number, m.IP)
}

const zkLogging = `<configuration>
  <appender name="out" class="ch.qos.logback.core.ConsoleAppender"><encoder><pattern>%d{HH:mm:ss} %level %logger{0} %msg%n%nopex</pattern></encoder></appender>
  <root level="INFO"><appender-ref ref="out"/></root>
</configuration>`

func (z *zooKeeper) member(l *Lab, m *Machine) {
	if m.Starts == 0 { // ZooKeeper rewrites the file when the ensemble changes.
		config := []string{
			"tickTime=2000", "initLimit=10", "syncLimit=5", "forceSync=no", "admin.enableServer=false",
			"reconfigEnabled=true", "skipACL=yes", "dataDir=" + m.Dir + "/data",
		}
		for _, each := range l.Machines {
			config = append(config, zkServerLine(each))
		}
		m.Write("zoo.cfg", strings.Join(config, "\n"))
		m.Write("data/myid", fmt.Sprint(m.Number))
	}
	m.Start("zookeeper", Java(l.T, 128, z.classpath, "-Dlogback.configurationFile="+m.Write("logback.xml", zkLogging),
		"org.apache.zookeeper.server.quorum.QuorumPeerMain", m.Dir+"/zoo.cfg"))
}

func zkMode(l *Lab, m *Machine) string {
	conn, err := l.Dial(context.Background(), "tcp", m.IP+":2181")
	if err != nil {
		return ""
	}
	defer conn.Close()
	_ = conn.SetDeadline(time.Now().Add(2 * time.Second))
	_, _ = io.WriteString(conn, "srvr")
	reply, _ := io.ReadAll(conn)
	_, rest, _ := strings.Cut(string(reply), "Mode: ")
	mode, _, _ := strings.Cut(rest, "\n")
	return mode
}

func (z *zooKeeper) ready(l *Lab) error {
	leaders := 0
	for _, m := range l.Machines {
		switch zkMode(l, m) {
		case "":
			return fmt.Errorf("%s does not serve", m.Name)
		case "leader":
			leaders++
		}
	}
	if leaders != 1 {
		return fmt.Errorf("%d servers lead", leaders)
	}
	return nil
}

func (z *zooKeeper) client(l *Lab) {
	args := []string{"work"}
	for _, m := range l.Machines {
		args = append(args, m.IP+":2181")
	}
	l.StartClient(JavaClient(l.T, z.classpath, "ZooKeeperClient", args...))
}

func (z *zooKeeper) reconfigure(l *Lab, action, server string) {
	l.Note(action + " " + server)
	l.Eventually(func() error {
		err := l.Client.Run(JavaClient(l.T, z.classpath, "ZooKeeperClient", action, l.Leader().IP+":2181", server))
		return err
	})
}
