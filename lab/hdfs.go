//go:build linux

package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"
)

const (
	hdfsPackage  = "org.apache.hadoop.hdfs."
	nameNode     = hdfsPackage + "server.namenode.NameNode"
	failover     = hdfsPackage + "tools.DFSZKFailoverController"
	journalNodes = 3
)

// hdfsCluster has two NameNodes, JournalNodes on n1 to n3, and DataNodes from n3 on.
type hdfsCluster struct {
	hadoopStack
	excused []map[string]string // the entries of the NameNodes' hosts file
}

func hdfsSystem() System {
	h := &hdfsCluster{}
	return System{
		Name: "hdfs-3.4", Size: hadoopSize, Edge: 5, Hold: hadoopHold,
		Fetch: func(t testing.TB) {
			h.fetchHadoop(t)
			CompileJava(t, h.classpath, "HdfsClient")
		},
		Member: h.member, Module: hdfsModules, Ready: h.ready, Leader: activeNameNode,
		Client: func(l *Lab) { l.StartClient(h.client(l, "HdfsClient")) },
		Leave:  func(l *Lab, m *Machine) { h.excuse(l, m, "DECOMMISSIONED", "NumDecomLiveDataNodes") },
		Faults: []Fault{
			{Name: "kill-datanode", Run: befall(lastWorkers(1), killAll, (*Machine).Revive)},
			{Name: "two-datanodes-die", Run: befall(lastWorkers(2), (*Machine).Die, (*Machine).Revive)},
			{Name: "kill-two-journals", Run: func(l *Lab) {
				l.Followers()[0].Kill("journalnode")
				l.Machines[journalNodes-1].Kill("journalnode")
				l.Hold()
			}},
			{Name: "safe-mode", Run: func(l *Lab) {
				h.admin(l, "-safemode", "enter")
				l.Hold()
				h.admin(l, "-safemode", "leave")
			}},
			{Name: "maintenance", Routine: true, Calm: true, Run: h.maintenance},
		},
	}
}

func (h *hdfsCluster) settings(l *Lab, m *Machine) {
	h.configure(m, "core-site.xml", "fs.defaultFS=hdfs://lab", "hadoop.tmp.dir="+m.Dir, "ha.zookeeper.quorum="+h.startZooKeeper(l))
	h.configure(m, "hdfs-site.xml",
		"dfs.nameservices=lab", "dfs.ha.namenodes.lab=n1,n2",
		"dfs.namenode.rpc-address.lab.n1=n1:8020", "dfs.namenode.rpc-address.lab.n2=n2:8020",
		"dfs.namenode.http-address.lab.n1=n1:9870", "dfs.namenode.http-address.lab.n2=n2:9870",
		"dfs.namenode.shared.edits.dir=qjournal://n1:8485;n2:8485;n3:8485/lab",
		"dfs.journalnode.edits.dir="+filepath.Join(m.Dir, "journal"),
		"dfs.ha.automatic-failover.enabled=true", "dfs.ha.fencing.methods=shell(true)",
		"dfs.client.failover.proxy.provider.lab="+hdfsPackage+"server.namenode.ha.ConfiguredFailoverProxyProvider",
		"dfs.replication=2", "dfs.namenode.fs-limits.min-block-size=0",
		"dfs.namenode.hosts.provider.classname="+hdfsPackage+"server.blockmanagement.CombinedHostFileManager",
		"dfs.hosts="+filepath.Join(l.Dir, "hosts.json"),
		// These only shorten the waits between faults.
		"dfs.ha.log-roll.period=10", "dfs.ha.tail-edits.period=5", "dfs.namenode.safemode.extension=3000", "dfs.namenode.decommission.interval=3",
		"ipc.client.connect.timeout=2000",
		// All the machines share one disk, and none really loses power.
		"dfs.namenode.edits.noeditlogchannelflush=true",
	)
}

func hasNamespace(m *Machine) bool {
	_, err := os.Stat(filepath.Join(m.Dir, "dfs/name/current/VERSION"))
	return err == nil
}

func (h *hdfsCluster) member(l *Lab, m *Machine) {
	if m.Starts == 0 {
		h.settings(l, m)
	}
	if m.Number <= journalNodes {
		m.Start("journalnode", h.java(m, hdfsPackage+"qjournal.server.JournalNode"))
	}
	if !isHadoopMaster(m) {
		m.Start("datanode", h.java(m, hdfsPackage+"server.datanode.DataNode"))
	} else if hasNamespace(m) {
		m.Start("namenode", h.java(m, nameNode))
		m.Start("zkfc", h.java(m, failover))
	}
}

func hdfsModules(_ *Lab, m *Machine) (modules string) {
	if m.Number <= journalNodes {
		modules = hadoopModule("hdfs", "journal", 8480)
	}
	if isHadoopMaster(m) {
		return modules + hadoopModule("hdfs", "", 0)
	}
	return modules + hadoopModule("hdfs", "", 9864)
}

// format makes the namespace, which needs the JournalNodes to run.
func (h *hdfsCluster) format(l *Lab) (err error) {
	switch first, second := l.Machines[0], l.Machines[1]; {
	case !hasNamespace(first):
		h.settings(l, l.Client)
		h.writeHosts(l)
		if err = first.Run(h.java(first, failover, "-formatZK", "-force")); err == nil {
			err = first.Run(h.java(first, nameNode, "-format", "-force"))
		}
	case !hasNamespace(second) && jmx(l, first, 9870, "NameNode,name=NameNodeStatus") != nil:
		err = second.Run(h.java(second, nameNode, "-bootstrapStandby", "-force"))
	}
	return err
}

func nameNodeState(l *Lab, m *Machine) any {
	return jmx(l, m, 9870, "NameNode,name=NameNodeStatus")["State"]
}

func activeNameNode(l *Lab) (*Machine, error) {
	return activeMaster(l, func(m *Machine) bool { return nameNodeState(l, m) == "active" })
}

func (h *hdfsCluster) ready(l *Lab) error {
	if err := h.format(l); err != nil {
		return err
	}
	supervise(l)
	active, err := activeNameNode(l)
	if err != nil {
		return err
	}
	for _, m := range l.Machines[:hadoopMasters] {
		if state := jmx(l, m, 9870, "NameNode,name=FSNamesystemState"); state["FSState"] != "Operational" || m == active && state["LowRedundancyBlocks"] != 0.0 {
			return fmt.Errorf("the NameNode on %s is not ready", m.Name)
		}
	}
	info := jmx(l, active, 9870, "NameNode,name=NameNodeInfo")
	if strings.Contains(fmt.Sprint(info["NameJournalStatus"]), "re-sync") {
		return errors.New("a JournalNode is out of step")
	}
	for _, m := range l.Machines[hadoopMasters:] {
		links := fmt.Sprint(jmx(l, m, 9864, "DataNode,name=DataNodeInfo")["BPServiceActorInfo"])
		if strings.Count(links, "RUNNING") < hadoopMasters || !strings.Contains(fmt.Sprint(info["LiveNodes"]), m.Name+":") {
			return fmt.Errorf("the DataNode on %s has not registered", m.Name)
		}
	}
	return nil
}

func (h *hdfsCluster) admin(l *Lab, args ...string) {
	l.Note(strings.Join(args, " "))
	administer(l, h.java(l.Client, append([]string{hdfsPackage + "tools.DFSAdmin"}, args...)...))
}

func (h *hdfsCluster) writeHosts(l *Lab) {
	text, err := json.Marshal(append([]map[string]string{}, h.excused...))
	l.Check(errors.Join(err, os.WriteFile(filepath.Join(l.Dir, "hosts.json"), text, 0o644)))
}

// excuse takes a DataNode out of service, and waits until the named count shows it.
func (h *hdfsCluster) excuse(l *Lab, m *Machine, state, count string) {
	h.excused = append(h.excused, map[string]string{"hostName": m.Name, "adminState": state})
	h.writeHosts(l)
	h.admin(l, "-refreshNodes")
	l.Eventually(func() error {
		if jmx(l, l.Leader(), 9870, "NameNode,name=FSNamesystemState")[count] != 1.0 {
			return fmt.Errorf("%s is not yet %s", m.Name, state)
		}
		return nil
	})
}

func (h *hdfsCluster) maintenance(l *Lab) {
	m := l.Machines[len(l.Machines)-1]
	h.excuse(l, m, "IN_MAINTENANCE", "NumInMaintenanceLiveDataNodes")
	l.Sleep(5 * time.Second) // as an operator would take, at least
	m.Stop()
	l.Hold()
	m.Revive()
	l.AwaitReady()
	h.excused = h.excused[:len(h.excused)-1]
	h.writeHosts(l)
	h.admin(l, "-refreshNodes")
}
