//go:build linux

package main

import (
	"fmt"
	"slices"
	"testing"
	"time"
)

const (
	yarnPackage = "org.apache.hadoop.yarn."
	// nodeExpiry is ten minutes by default. Shorter, it shows what becomes of a
	// NodeManager's old identity once it has restarted on another port.
	nodeExpiry = 45 * time.Second
)

type yarnCluster struct{ hadoopStack }

func yarnSystem() System {
	y := &yarnCluster{}
	return System{
		Name: "yarn-3.4", Size: hadoopSize, Edge: 5, Hold: hadoopHold,
		Fetch: func(t testing.TB) {
			y.fetchHadoop(t)
			CompileJava(t, y.classpath, "YarnWork")
		},
		Member: y.member, Ready: yarnReady, Leader: activeResourceManager,
		Module: func(_ *Lab, m *Machine) string {
			if isHadoopMaster(m) {
				return hadoopModule("yarn", "", 0)
			}
			return hadoopModule("yarn", "", 8042)
		},
		Client: func(l *Lab) {
			y.settings(l, l.Client)
			l.StartClient(y.client(l, "YarnWork"))
		},
		Faults: []Fault{
			{Name: "nodemanager-dies", Run: func(l *Lab) {
				befall(lastWorkers(1), (*Machine).Die, (*Machine).Revive)(l)
				l.AwaitReady()
				l.Sleep(servedStreak * time.Second)
				l.Calmly(func() { l.Sleep(nodeExpiry) })
			}},
		},
	}
}

func (y *yarnCluster) settings(l *Lab, m *Machine) {
	const manager = "yarn.resourcemanager."
	y.configure(m, "core-site.xml", "hadoop.tmp.dir="+m.Dir, "hadoop.zk.address="+y.startZooKeeper(l))
	y.configure(m, "capacity-scheduler.xml", "yarn.scheduler.capacity.root.queues=default", "yarn.scheduler.capacity.root.default.capacity=100")
	y.configure(m, "yarn-site.xml",
		manager+"ha.enabled=true", manager+"cluster-id=lab", manager+"ha.rm-ids=n1,n2",
		manager+"hostname.n1=n1", manager+"hostname.n2=n2", manager+"webapp.address.n1=n1:8088", manager+"webapp.address.n2=n2:8088",
		manager+"recovery.enabled=true", manager+"store.class="+yarnPackage+"server.resourcemanager.recovery.ZKRMStateStore",
		manager+"max-completed-applications=20",
		fmt.Sprint("yarn.nm.liveness-monitor.expiry-interval-ms=", nodeExpiry.Milliseconds()),
		"yarn.nodemanager.log-dirs="+m.Dir+"/containers", "yarn.nodemanager.remote-app-log-dir="+m.Dir+"/aggregated",
		"yarn.nodemanager.disk-health-checker.enable=false",
		// A NodeManager then follows a failover in seconds, and not in minutes.
		"yarn.client.failover-sleep-base-ms=200", "yarn.client.failover-sleep-max-ms=500",
		"ipc.client.rpc-timeout.ms=5000", "ipc.client.connect.timeout=1000",
	)
}

func (y *yarnCluster) member(l *Lab, m *Machine) {
	if m.Starts == 0 {
		y.settings(l, m)
	}
	if isHadoopMaster(m) {
		m.Start("resourcemanager", y.java(m, yarnPackage+"server.resourcemanager.ResourceManager"))
	} else {
		m.Start("nodemanager", y.java(m, yarnPackage+"server.nodemanager.NodeManager"))
	}
}

func resourceManagerState(l *Lab, m *Machine) string {
	var reply struct{ ClusterInfo struct{ HAState string } }
	_ = l.GetJSON("http://"+m.IP+":8088/ws/v1/cluster/info", &reply) // It then has no state.
	return reply.ClusterInfo.HAState
}

func activeResourceManager(l *Lab) (*Machine, error) {
	return activeMaster(l, func(m *Machine) bool { return resourceManagerState(l, m) == "ACTIVE" })
}

func yarnReady(l *Lab) error {
	supervise(l)
	active, err := activeResourceManager(l)
	if err != nil {
		return err
	}
	if other := without(l.Machines, active)[0]; resourceManagerState(l, other) != "STANDBY" {
		return fmt.Errorf("%s is not a standby yet", other.Name)
	}
	type node struct{ ID string }
	var running struct{ Nodes struct{ Node []node } }
	if err := l.GetJSON("http://"+active.IP+":8088/ws/v1/cluster/nodes?states=RUNNING", &running); err != nil {
		return err
	}
	for _, m := range l.Machines[hadoopMasters:] {
		var own struct{ NodeInfo node }
		if err := l.GetJSON("http://"+m.IP+":8042/ws/v1/node/info", &own); err != nil {
			return err
		}
		if !slices.Contains(running.Nodes.Node, own.NodeInfo) {
			return fmt.Errorf("the NodeManager on %s has not registered", m.Name)
		}
	}
	return nil
}
