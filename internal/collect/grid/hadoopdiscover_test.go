package grid

import "testing"

func TestDiscoverHadoopDaemons(t *testing.T) {
	site := func(key, value string) string {
		return "\ufeff<?xml version=\"1.0\"?>\r\n<configuration>\r\n<!-- moved -->\r\n<property>\r\n <name> " + key + " </name>\r\n <value>" +
			value + "\r\n</value></property></configuration>\r\n"
	}
	files := map[string]string{
		"conf/hdfs-site.xml":  site("dfs.namenode.https-address.prod.nn2", "nn2.example:20102"),
		"conf/hbase-site.xml": site("hbase.master.info.port", "60010"),
	}
	const hdfs = "-cp /lib/*:/conf org.apache.hadoop.hdfs."
	for _, c := range []struct {
		discover func(process) []finding
		args     string
		ports    []uint16
		url      string
	}{
		{discoverHDFS, hdfs + "server.namenode.NameNode", []uint16{8020, 9870}, "http://127.0.0.1:9870"},
		{discoverHDFS, hdfs + "server.namenode.NameNode", []uint16{8020, 50070}, "http://127.0.0.1:50070"},
		{discoverHDFS, hdfs + "server.namenode.NameNode", []uint16{8020, 20102}, "https://127.0.0.1:20102"},
		{discoverHDFS, hdfs + "server.datanode.DataNode", []uint16{9864, 9866, 9867}, "http://127.0.0.1:9864"},
		{discoverYARN, "org.apache.hadoop.yarn.server.resourcemanager.ResourceManager", []uint16{8033, 8090}, "https://127.0.0.1:8090"},
		{discoverYARN, "org.apache.hadoop.yarn.server.nodemanager.NodeManager", []uint16{8040, 8042}, "http://127.0.0.1:8042"},
		{discoverHBase, "-cp /conf org.apache.hadoop.hbase.master.HMaster start", []uint16{16000, 60010}, "http://127.0.0.1:60010"},
		{discoverHBase, "org.apache.hadoop.hbase.regionserver.HRegionServer start", []uint16{16020, 16030}, "http://127.0.0.1:16030"},
	} {
		expectFinding(t, c.discover(javaProcess(t, c.args, files, c.ports...)), params{"url": c.url}, "")
	}
	expectFinding(t, discoverHDFS(javaProcess(t, hdfs+"qjournal.server.JournalNode", files, 8480, 8485)),
		params{"url": "http://127.0.0.1:8480", "member": "journal"}, "")
	expectFinding(t, discoverHDFS(javaProcess(t, hdfs+"server.namenode.NameNode", files, 8020)), params{}, "dfs.namenode.http-address")
	for _, other := range []string{hdfs + "tools.DFSZKFailoverController", hdfs + "server.namenode.NameNode -format"} {
		if found := discoverHDFS(javaProcess(t, other, files, 8019)); found != nil {
			t.Errorf("%s: found %v", other, found)
		}
	}
}
