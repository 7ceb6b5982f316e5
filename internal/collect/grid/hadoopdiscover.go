package grid

import (
	"encoding/xml"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
)

// webPort says how to find the web port of one kind of daemon.
type webPort struct {
	class string
	file  string
	// The settings that move the port, which with HA have suffixes, and its defaults.
	plainKey, tlsKey string
	plain, tls       int
}

func discoverHDFS(p process) []finding {
	const server, file = "org.apache.hadoop.hdfs.", "hdfs-site.xml"
	journal := findWebPort(p,
		webPort{server + "qjournal.server.JournalNode", file, "dfs.journalnode.http-address", "dfs.journalnode.https-address", 8480, 8481})
	if journal != nil {
		journal[0].params["member"] = "journal" // It nearly always shares its machine.
		return journal
	}
	return findWebPort(p,
		webPort{server + "server.namenode.NameNode", file, "dfs.namenode.http-address", "dfs.namenode.https-address", 9870, 9871},
		webPort{server + "server.namenode.NameNode", file, "dfs.http.address", "dfs.https.address", 50070, 50470},
		webPort{server + "server.datanode.DataNode", file, "dfs.datanode.http.address", "dfs.datanode.https.address", 9864, 9865},
		webPort{server + "server.datanode.DataNode", file, "dfs.datanode.http.address", "dfs.datanode.https.address", 50075, 50475},
	)
}

func discoverYARN(p process) []finding {
	const server, file = "org.apache.hadoop.yarn.server.", "yarn-site.xml"
	return findWebPort(p,
		webPort{server + "resourcemanager.ResourceManager", file, "yarn.resourcemanager.webapp.address", "yarn.resourcemanager.webapp.https.address", 8088, 8090},
		webPort{server + "nodemanager.NodeManager", file, "yarn.nodemanager.webapp.address", "yarn.nodemanager.webapp.https.address", 8042, 8044},
	)
}

func discoverHBase(p process) []finding {
	const server, file = "org.apache.hadoop.hbase.", "hbase-site.xml"
	return findWebPort(p,
		webPort{class: server + "master.HMaster", file: file, plainKey: "hbase.master.info.port", plain: 16010},
		webPort{class: server + "regionserver.HRegionServer", file: file, plainKey: "hbase.regionserver.info.port", plain: 16030},
	)
}

// findWebPort returns the first of the configured and default ports on which the process listens.
func findWebPort(p process, kinds ...webPort) []finding {
	kinds = slices.DeleteFunc(kinds, func(kind webPort) bool { return !p.hasArg(kind.class) })
	if len(kinds) == 0 || p.hasArg("-format") || p.hasArg("-bootstrapStandby") {
		return nil
	}
	site := siteSettings(p, kinds[0].file)
	for _, kind := range kinds {
		for _, way := range []struct {
			scheme, key string
			port        int
		}{{"http://", kind.plainKey, kind.plain}, {"https://", kind.tlsKey, kind.tls}} {
			for _, port := range append(site.ports(way.key), way.port) {
				if address := p.address(port); address != "" {
					return []finding{{params: params{"url": way.scheme + address}}}
				}
			}
		}
	}
	return []finding{{params: params{}, missing: []string{
		"Its web port is not open yet, or could not be found. Set url to the one that " + kinds[0].plainKey + " gives in " + kinds[0].file + ".",
	}}}
}

// siteSettings reads a configuration file from the daemon's class path, as Hadoop does.
func siteSettings(p process, file string) settings {
	site := settings{}
	for _, dir := range filepath.SplitList(strings.Join([]string{p.flag("cp"), p.flag("classpath"), p.env("CLASSPATH")}, ":")) {
		var parsed struct {
			Properties []struct {
				Name  string `xml:"name"`
				Value string `xml:"value"`
			} `xml:"property"`
		}
		text, err := p.readFile(filepath.Join(dir, file))
		if dir != "" && err == nil && xml.Unmarshal(text, &parsed) == nil {
			for _, property := range parsed.Properties {
				site[strings.TrimSpace(property.Name)] = strings.TrimSpace(property.Value)
			}
			break
		}
	}
	return site
}

// ports returns those in a setting, and in its forms with a suffix.
func (s settings) ports(key string) (ports []int) {
	for name, value := range s {
		port, err := strconv.Atoi(value[strings.LastIndex(value, ":")+1:])
		if err == nil && (name == key || strings.HasPrefix(name, key+".")) {
			ports = append(ports, port)
		}
	}
	slices.Sort(ports)
	return ports
}
