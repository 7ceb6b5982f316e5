package grid

import (
	"cmp"
	"path/filepath"
	"strconv"
	"strings"
)

func discoverConsul(p process) []finding {
	if p.name != "consul" || !p.hasArg("agent") {
		return nil
	}
	setting := consulSettings(p)
	if p.flag("server") != "true" && p.flag("dev") != "true" && setting("server") != "true" {
		return nil // A client agent holds no vote.
	}
	port := func(name, usual string) int {
		number, _ := strconv.Atoi(cmp.Or(p.flag(name+"-port"), setting(name), usual))
		return number
	}
	if address := p.address(port("http", "8500")); address != "" {
		return []finding{{params: params{"url": "http://" + address}}}
	}
	address := p.address(port("https", "8501"))
	if address == "" {
		return []finding{{missing: []string{"Its HTTP API does not listen on a TCP port. Set ports.http or ports.https."}}}
	}
	found := finding{params: params{"url": "https://" + address, "ca_file": p.path(setting("ca_file"))}}
	found.params["server_name"] = certifiedName(p, setting("cert_file"), address[:strings.LastIndex(address, ":")])
	return []finding{found}
}

// consulSettings looks up keys in all of Consul's files.
func consulSettings(p process) func(key string) string {
	paths := p.flags("config-file")
	for _, dir := range p.flags("config-dir") {
		for _, pattern := range []string{"*.hcl", "*.json"} {
			matches, _ := filepath.Glob(filepath.Join(p.root, p.path(dir), pattern))
			for _, match := range matches {
				paths = append(paths, filepath.Join(dir, filepath.Base(match)))
			}
		}
	}
	var texts []string
	for _, path := range paths {
		content, _ := p.readFile(path)
		texts = append(texts, string(content))
	}
	all := strings.Join(append(texts, p.flags("hcl")...), "\n")
	return func(key string) string { return settingIn(all, key) }
}
