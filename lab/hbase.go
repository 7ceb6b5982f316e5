//go:build linux

package main

import (
	"errors"
	"fmt"
	"path/filepath"
	"strings"
	"testing"
)

const hbaseMaster = "HBase,name=Master,sub=Server"

// hbaseCluster keeps its files in a directory that all the machines share, in place of HDFS.
type hbaseCluster struct{ hadoopStack }

func hbaseSystem() System {
	h := &hbaseCluster{}
	return System{
		Name: "hbase-2.6", Size: hadoopSize, Edge: 5, Hold: hadoopHold,
		Fetch: func(t testing.TB) {
			h.classpath = Maven(t, "hbase-2.6.4", "org.apache.hbase:hbase-server:2.6.4-hadoop3", "io.dropwizard.metrics:metrics-core:3.2.6")
			CompileJava(t, h.classpath, "HBaseClient")
		},
		Member: h.member, Ready: hbaseReady, Leader: activeHBaseMaster,
		Module: func(_ *Lab, m *Machine) string {
			if isHadoopMaster(m) {
				return hadoopModule("hbase", "", 0)
			}
			return hadoopModule("hbase", "", 16030)
		},
		Client: func(l *Lab) {
			h.settings(l, l.Client)
			l.StartClient(h.client(l, "HBaseClient", "work"))
		},
		Leave: func(l *Lab, m *Machine) {
			administer(l, h.client(l, "HBaseClient", "drain", m.Name))
			m.Stop()
			administer(l, h.client(l, "HBaseClient", "forget", m.Name))
		},
		Faults: []Fault{
			{Name: "move-regions", Routine: true, Calm: true, Run: h.spread},
			{Name: "kill-regionserver", Run: h.befallWorker(killAll, (*Machine).Revive)},
			{Name: "pause-regionserver", Run: h.befallWorker((*Machine).Pause, (*Machine).Resume)},
			{Name: "regionserver-dies", Run: h.befallWorker((*Machine).Die, (*Machine).Revive)},
			{Name: "kill-both-masters", Run: befall(func(l *Lab) []*Machine { return l.Machines[:hadoopMasters] }, killAll, (*Machine).Revive)},
			{Name: "meta-offline", Run: func(l *Lab) {
				// The master that takes over is active, and has nowhere to open hbase:meta.
				victims := append([]*Machine{l.Leader()}, l.Machines[hadoopMasters:]...)
				befall(func(*Lab) []*Machine { return victims }, killAll, (*Machine).Revive)(l)
			}},
		},
	}
}

func (h *hbaseCluster) settings(l *Lab, m *Machine) {
	h.configure(m, "hbase-site.xml",
		"hbase.cluster.distributed=true", "hbase.zookeeper.quorum="+h.startZooKeeper(l), "hbase.tmp.dir="+m.Dir, "hadoop.tmp.dir="+m.Dir,
		"hbase.rootdir=file://"+filepath.Join(l.Dir, "hbase"),
		// Without checksums, a write to the log reaches the file before it is acknowledged.
		"fs.file.impl=org.apache.hadoop.fs.RawLocalFileSystem", "hbase.wal.provider=filesystem", "hbase.unsafe.stream.capability.enforce=false",
		"zookeeper.session.timeout=12000", // The default of 90 s only makes each outage longer.
	)
}

func (h *hbaseCluster) member(l *Lab, m *Machine) {
	if m.Starts == 0 {
		h.settings(l, m)
	}
	if isHadoopMaster(m) {
		m.Start("master", h.java(m, "org.apache.hadoop.hbase.master.HMaster", "start"))
	} else {
		m.Start("regionserver", h.java(m, "org.apache.hadoop.hbase.regionserver.HRegionServer", "start"))
	}
}

// spread moves the client's regions, one at a time as the balancer does, so that every server has some.
func (h *hbaseCluster) spread(l *Lab) {
	l.Note("move regions")
	administer(l, h.client(l, "HBaseClient", "spread"))
}

func (h *hbaseCluster) befallWorker(harm, undo func(*Machine)) func(*Lab) {
	return func(l *Lab) {
		h.spread(l)
		befall(lastWorkers(1), harm, undo)(l)
	}
}

func activeHBaseMaster(l *Lab) (*Machine, error) {
	return activeMaster(l, func(m *Machine) bool { return jmx(l, m, 16010, hbaseMaster)["tag.isActiveMaster"] == "true" })
}

func hbaseReady(l *Lab) error {
	supervise(l)
	active, err := activeHBaseMaster(l)
	if err != nil {
		return err
	}
	master := jmx(l, active, 16010, hbaseMaster)
	if master["masterFinishedInitializationTime"] == 0.0 || jmx(l, without(l.Machines, active)[0], 16010, hbaseMaster)["tag.isActiveMaster"] != "false" {
		return errors.New("a master is still starting")
	}
	for _, m := range l.Machines[hadoopMasters:] {
		name, _ := jmx(l, m, 16030, "HBase,name=RegionServer,sub=Server")["tag.serverName"].(string)
		if name == "" || !strings.Contains(fmt.Sprint(master["tag.liveRegionServers"]), name) {
			return fmt.Errorf("the region server on %s has not registered", m.Name)
		}
	}
	return nil
}
