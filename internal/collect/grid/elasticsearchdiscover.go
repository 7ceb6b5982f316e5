package grid

import (
	"cmp"
	"fmt"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v4"
)

func discoverElasticsearch(p process) []finding {
	file, dir := "elasticsearch.yml", p.property("es.path.conf")
	if p.hasArg("org.opensearch.bootstrap.OpenSearch") {
		file, dir = "opensearch.yml", p.property("opensearch.path.conf")
	} else if !slices.ContainsFunc(p.args, func(arg string) bool { return strings.HasSuffix(arg, "org.elasticsearch.bootstrap.Elasticsearch") }) {
		return nil
	}
	// Without the file the defaults are tried, and the trial says what is wrong with them.
	content, _ := p.readFile(filepath.Join(dir, file))
	var tree map[string]any
	_ = yaml.Unmarshal(content, &tree)
	config := map[string]string{}
	flattenSettings("", tree, config)
	setting := func(key string) string {
		return cmp.Or(lastValue(p.args, "-E"+key+"="), lastValue(p.flags("E"), key+"="), p.env(key), config[key])
	}
	address := esHTTPAddress(p, cmp.Or(setting("http.port"), "9200-9300"))
	if address == "" {
		return []finding{{missing: []string{"The node is not listening on its http.port. Wait until it has started, or set url."}}}
	}
	found := finding{params: params{"url": "http://" + address}}
	if setting("xpack.security.http.ssl.enabled") == "true" || setting("plugins.security.ssl.http.enabled") == "true" {
		found.params["url"] = "https://" + address
		// Elasticsearch writes the second when it sets up its own security.
		authority := cmp.Or(setting("plugins.security.ssl.http.pemtrustedcas_filepath"), "certs/http_ca.crt")
		if !filepath.IsAbs(authority) {
			authority = filepath.Join(dir, authority)
		}
		if _, err := p.readFile(authority); err == nil {
			found.params["ca_file"] = p.path(authority)
		}
	}
	if setting("xpack.security.enabled") == "true" || setting("plugins.security.disabled") != "true" && setting("plugins.security.ssl.http.enabled") != "" {
		found.missing = []string{"The node wants a login. Set username and password_file, for a user with the cluster's monitor privilege."}
	}
	return []finding{found}
}

// esHTTPAddress finds the port that the node took, which is the first free one of a range.
func esHTTPAddress(p process, ports string) string {
	first, last, isRange := strings.Cut(ports, "-")
	from, _ := strconv.Atoi(first)
	to := from
	if isRange {
		to, _ = strconv.Atoi(last)
		to-- // the default range ends on the transport's port
	}
	port := 0
	for _, bound := range p.listening() {
		if number := int(bound.Port()); from <= number && number <= to && (port == 0 || number < port) {
			port = number
		}
	}
	return p.address(port)
}

// flattenSettings files each value under its dotted key, however the file divides that between dots and nesting.
func flattenSettings(prefix string, tree map[string]any, into map[string]string) {
	for key, value := range tree {
		if branch, nested := value.(map[string]any); nested {
			flattenSettings(prefix+key+".", branch, into)
		} else {
			into[prefix+key] = fmt.Sprint(value)
		}
	}
}
