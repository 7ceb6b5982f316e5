package grid

import (
	"cmp"
	"maps"
	"net"
	"slices"
	"strconv"
	"strings"
)

func discoverZooKeeper(p process) []finding {
	at := slices.IndexFunc(p.args, func(arg string) bool {
		return arg == "org.apache.zookeeper.server.quorum.QuorumPeerMain" || arg == "org.apache.zookeeper.server.ZooKeeperServerMain"
	})
	if at < 0 || at+1 == len(p.args) {
		return nil
	}
	port, scheme, err := zkClientPort(p, p.args[at+1])
	if err != nil {
		return []finding{{missing: []string{"Its configuration file cannot be read: " + err.Error() + "."}}}
	}
	address := p.address(port)
	if address == "" {
		return []finding{{missing: []string{"It does not listen for clients yet."}}}
	}
	found := finding{params: params{"url": scheme + "://" + address}}
	if scheme == "tls" {
		found.missing = []string{"It has only a TLS port. Give ca_file, cert_file and key_file, in PEM form."}
	}
	return []finding{found}
}

// zkClientPort takes the server's first argument: a configuration file, or the port itself.
func zkClientPort(p process, argument string) (port int, scheme string, err error) {
	if port, err := strconv.Atoi(argument); err == nil {
		return port, "tcp", nil
	}
	content, err := p.readFile(argument)
	if err != nil {
		return 0, "", err
	}
	settings := javaProperties(string(content))
	dynamic, _ := p.readFile(settings["dynamicConfigFile"])
	maps.Copy(settings, javaProperties(string(dynamic)))
	id, _ := p.readFile(settings["dataDir"] + "/myid")
	_, listed, _ := strings.Cut(settings["server."+strings.TrimSpace(string(id))], ";")
	if _, only, err := net.SplitHostPort(listed); err == nil {
		listed = only
	}
	if port, err := strconv.Atoi(cmp.Or(settings["clientPort"], listed)); err == nil {
		return port, "tcp", nil
	}
	port, _ = strconv.Atoi(settings["secureClientPort"])
	return port, "tls", nil
}
