//go:build linux

package main

import (
	"fmt"
	"html"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"
)

// HDFS, YARN and HBase each have masters on n1 and n2, and workers on the other
// machines. They elect through a ZooKeeper server on a machine that no fault touches.
const (
	hadoopMasters = 2
	hadoopSize    = 5
	hadoopHold    = 20 * time.Second // longer than an election after a silent death
)

func hadoopSystems() []System { return []System{hdfsSystem(), yarnSystem(), hbaseSystem()} }

// hadoopStack is one run of one of them.
type hadoopStack struct {
	classpath string
	zooKeeper string // its address, once it has been started
}

func (h *hadoopStack) fetchHadoop(t testing.TB) {
	var artifacts []string
	for _, name := range []string{
		"common", "hdfs", "hdfs-client", "yarn-client", "yarn-server-resourcemanager", "yarn-server-nodemanager", "yarn-server-timelineservice",
	} {
		artifacts = append(artifacts, "org.apache.hadoop:hadoop-"+name+":3.4.2")
	}
	h.classpath = Maven(t, "hadoop-3.4.2", artifacts...)
}

func (h *hadoopStack) startZooKeeper(l *Lab) string {
	if h.zooKeeper == "" {
		m := l.spare[len(l.spare)-1]
		h.prepare(m)
		const tick = "1000" // A session may last 20 of them.
		m.Start("zookeeper", h.java(m, "-Dzookeeper.admin.enableServer=false", "-Dzookeeper.forceSync=no",
			"org.apache.zookeeper.server.ZooKeeperServerMain", "2181", filepath.Join(m.Dir, "data"), tick))
		h.zooKeeper = m.Name + ":2181"
	}
	return h.zooKeeper
}

// prepare puts on a machine's class path what the jars on Maven Central leave out.
// The web ports need their directories of pages, though these may be empty.
func (h *hadoopStack) prepare(m *Machine) {
	for _, dir := range []string{"webapps/hdfs", "webapps/datanode", "webapps/journal", "webapps/static", "hbase-webapps/master", "hbase-webapps/regionserver", "hbase-webapps/static"} {
		m.lab.Check(os.MkdirAll(filepath.Join(m.Dir, "conf", dir), 0o755))
	}
	m.Write("conf/log4j.properties", `log4j.rootLogger=INFO,stderr
log4j.appender.stderr=org.apache.log4j.ConsoleAppender
log4j.appender.stderr.target=System.err
log4j.appender.stderr.layout=org.apache.log4j.PatternLayout
log4j.appender.stderr.layout.ConversionPattern=%d{HH:mm:ss.SSS} %p %c{1}: %m%n
`)
}

// configure writes a file of settings, each KEY=VALUE.
func (h *hadoopStack) configure(m *Machine, file string, settings ...string) {
	h.prepare(m)
	var properties strings.Builder
	for _, setting := range settings {
		key, value, _ := strings.Cut(setting, "=")
		fmt.Fprintf(&properties, "<property><name>%s</name><value>%s</value></property>\n", key, html.EscapeString(value))
	}
	m.Write("conf/"+file, "<configuration>\n"+properties.String()+"</configuration>\n")
}

func (h *hadoopStack) java(m *Machine, args ...string) *exec.Cmd {
	return h.javaWith(m, h.classpath, args)
}

// client runs a class in clients with the settings of the client's machine.
func (h *hadoopStack) client(l *Lab, class string, args ...string) *exec.Cmd {
	return h.javaWith(l.Client, CompileJava(l.T, h.classpath, class), append([]string{class}, args...))
}

func (h *hadoopStack) javaWith(m *Machine, classpath string, args []string) *exec.Cmd {
	// Verifying released classes is a third of the work of a start.
	flags := []string{"-XX:+UnlockDiagnosticVMOptions", "-XX:-BytecodeVerificationRemote"}
	for _, opened := range []string{"java.lang", "java.lang.reflect", "java.nio", "sun.nio.ch", "jdk.internal.misc"} {
		flags = append(flags, "--add-opens=java.base/"+opened+"=ALL-UNNAMED")
	}
	return Java(m.lab.T, 384, filepath.Join(m.Dir, "conf")+":"+classpath, slices.Concat(flags, args)...)
}

// administer runs a command on the client's machine to its end.
func administer(l *Lab, cmd *exec.Cmd) {
	err := l.Client.Run(cmd)
	l.Check(err)
}

func isHadoopMaster(m *Machine) bool { return m.Number <= hadoopMasters }

// supervise restarts the daemons that have given up, as they do when they lose their
// ZooKeeper session or their journal.
func supervise(l *Lab) {
	for _, m := range l.Machines {
		l.system.Member(l, m)
	}
}

// activeMaster returns the only master of which the test holds.
func activeMaster(l *Lab, isActive func(*Machine) bool) (*Machine, error) {
	active := slices.DeleteFunc(slices.Clone(l.Machines[:hadoopMasters]), func(m *Machine) bool { return !isActive(m) })
	if len(active) != 1 {
		return nil, fmt.Errorf("%d masters are active", len(active))
	}
	return active[0], nil
}

// jmx returns the attributes of a daemon's bean, or none if it cannot be read.
func jmx(l *Lab, m *Machine, port int, name string) map[string]any {
	var reply struct{ Beans []map[string]any }
	if err := l.GetJSON(fmt.Sprintf("http://%s:%d/jmx?qry=Hadoop:service=%s", m.IP, port, name), &reply); err != nil || len(reply.Beans) == 0 {
		return nil
	}
	return reply.Beans[0]
}

// lastWorkers picks victims that are only workers.
func lastWorkers(count int) func(*Lab) []*Machine {
	return func(l *Lab) []*Machine { return l.Machines[len(l.Machines)-count:] }
}

func killAll(m *Machine) { m.Kill() }

// hadoopModule leaves url out for port 0, as a master needs none.
func hadoopModule(system, member string, port int) string {
	params := ""
	if member != "" {
		params += fmt.Sprintf(" param member { value = %q }", member)
	}
	if port != 0 {
		params += fmt.Sprintf(` param url { value = "127.0.0.1:%d" }`, port)
	}
	return fmt.Sprintf("module { name = \"%s_module\"%s }\n", system, params)
}
