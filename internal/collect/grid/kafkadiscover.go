package grid

import (
	"cmp"
	"fmt"
	"net"
	"slices"
	"strconv"
	"strings"
)

// kafkaListener is one entry of the setting listeners.
type kafkaListener struct {
	name, host string
	port       int
}

func kafkaListeners(setting string) (listeners []kafkaListener) {
	for _, entry := range splitList(setting) {
		name, address, _ := strings.Cut(entry, "://")
		host, port, _ := net.SplitHostPort(address)
		if number, err := strconv.Atoi(port); err == nil {
			listeners = append(listeners, kafkaListener{strings.ToUpper(name), host, number})
		}
	}
	return listeners
}

func discoverKafka(p process) []finding {
	main := slices.Index(p.args, "kafka.Kafka")
	if main < 0 || main+1 == len(p.args) {
		return nil
	}
	content, err := p.readFile(p.args[main+1])
	if err != nil {
		return []finding{{missing: []string{fmt.Sprintf("Kafka's settings cannot be read (%v). Run this as root, or set url to a listener.", err)}}}
	}
	config := javaProperties(string(content))
	for _, override := range p.flags("override") {
		key, value, _ := strings.Cut(override, "=")
		config[key] = value
	}
	broker := config["process.roles"] != "controller"
	controllers := splitList(strings.ToUpper(config["controller.listener.names"]))
	listeners := slices.DeleteFunc(kafkaListeners(cmp.Or(config["listeners"], "PLAINTEXT://:9092")), func(l kafkaListener) bool {
		return slices.Contains(controllers, l.name) == broker || p.address(l.port) == ""
	})
	if len(listeners) == 0 {
		return []finding{{missing: []string{"Kafka is not listening yet. Wait until it has started."}}}
	}
	// The listener that needs the least setting up will do.
	protocol := func(l kafkaListener) string { return kafkaProtocol(config["listener.security.protocol.map"], l.name) }
	ease := []string{"PLAINTEXT", "SSL", "SASL_SSL", "SASL_PLAINTEXT"}
	chosen := slices.MinFunc(listeners, func(a, b kafkaListener) int {
		return cmp.Compare(slices.Index(ease, protocol(a)), slices.Index(ease, protocol(b)))
	})
	found := kafkaFinding(p, config, chosen, protocol(chosen))
	if !broker {
		found.params["member"] = "controller"
	}
	return []finding{found}
}

func kafkaFinding(p process, config map[string]string, listener kafkaListener, protocol string) finding {
	own := func(key string) string { return config["listener.name."+strings.ToLower(listener.name)+"."+key] }
	setting := func(key string) string { return cmp.Or(own(key), config[key]) }
	found := finding{params: params{"url": "tcp://" + p.address(listener.port)}}
	if strings.HasSuffix(protocol, "SSL") {
		found.params["url"] = "tls://" + p.address(listener.port)
		// The certificate is for the name that clients are told.
		for _, l := range append([]kafkaListener{listener}, kafkaListeners(config["advertised.listeners"])...) {
			if l.name == listener.name && l.host != "" && l.host != "0.0.0.0" {
				found.params["server_name"] = l.host
			}
		}
		if setting("ssl.truststore.type") == "PEM" && setting("ssl.truststore.location") != "" {
			found.params["ca_file"] = p.path(setting("ssl.truststore.location"))
		}
		// On a SASL listener, Kafka heeds only the listener's own setting.
		if protocol == "SSL" && setting("ssl.client.auth") == "required" || own("ssl.client.auth") == "required" {
			found.missing = append(found.missing, "The listener wants a client certificate. Set cert_file and key_file.")
		}
	}
	if strings.HasPrefix(protocol, "SASL") {
		found.missing = append(found.missing, fmt.Sprintf("Set sasl_mechanism to %s, beside the credentials.",
			strings.Join(splitList(cmp.Or(setting("sasl.enabled.mechanisms"), "GSSAPI")), " or ")))
	}
	if config["authorizer.class.name"] != "" && len(found.missing) > 0 {
		found.missing = append(found.missing, "Allow that user Describe and DescribeConfigs on the cluster and on every topic.")
	}
	return found
}

// javaProperties reads a properties file. It leaves escapes as they are.
func javaProperties(text string) map[string]string {
	properties, pending := map[string]string{}, ""
	for line := range strings.Lines(text + "\n\n") {
		line = strings.TrimSpace(line)
		if pending == "" && strings.IndexAny(line, "#!") == 0 {
			continue
		}
		var continued bool
		if pending, continued = strings.CutSuffix(pending+line, `\`); continued {
			continue
		}
		if end := strings.IndexAny(pending, "=: \t"); end > 0 {
			value := strings.TrimSpace(pending[end:])
			if strings.IndexAny(value, "=:") == 0 {
				value = value[1:]
			}
			properties[pending[:end]] = strings.TrimSpace(value)
		}
		pending = ""
	}
	return properties
}
