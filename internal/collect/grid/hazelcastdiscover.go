package grid

import (
	"cmp"
	"encoding/xml"
	"slices"
	"strings"

	"go.yaml.in/yaml/v4"
)

// By default a member takes the first free port of these.
const (
	firstHazelcastPort = 5701
	lastHazelcastPort  = 5800
)

// hazelcastConfig is what matters here of hazelcast.xml or hazelcast.yaml.
type hazelcastConfig struct {
	Name  string `xml:"cluster-name" yaml:"cluster-name"`
	Group struct {
		Name string `xml:"name" yaml:"name"`
	} `xml:"group" yaml:"group"` // in Hazelcast 3
	Network struct {
		Port int `xml:"port" yaml:"-"`
		// In YAML the port is a number, or a map that has one.
		PortNode any `xml:"-" yaml:"port"`
	} `xml:"network" yaml:"network"`
}

// discoverHazelcast knows a member by its port, since most are inside an application.
func discoverHazelcast(p process) (found []finding) {
	if p.name != "java" {
		return nil
	}
	config := readHazelcastConfig(p)
	first := cmp.Or(config.Network.Port, firstHazelcastPort)
	var ports []int
	for _, bound := range p.listening() {
		if port := int(bound.Port()); port >= first && port <= first+lastHazelcastPort-firstHazelcastPort {
			ports = append(ports, port)
		}
	}
	slices.Sort(ports)
	name := strings.TrimSpace(cmp.Or(p.property("hz.cluster-name"), p.env("HZ_CLUSTERNAME"), config.Name, config.Group.Name))
	if variable, ok := strings.CutPrefix(name, "${"); ok {
		name = p.property(strings.TrimSuffix(variable, "}"))
	}
	for _, port := range slices.Compact(ports) {
		given := params{"url": "http://" + p.address(port)}
		if name != "" {
			given["cluster_name"] = name
		}
		found = append(found, finding{params: given})
	}
	return found
}

// readHazelcastConfig looks where Hazelcast does, but for inside jars.
func readHazelcastConfig(p process) (config hazelcastConfig) {
	paths := []string{"hazelcast.xml", "hazelcast.yaml", "hazelcast.yml"}
	if path := p.property("hazelcast.config"); path != "" {
		paths = []string{path}
	}
	for _, path := range paths {
		content, err := p.readFile(path)
		if err != nil {
			continue
		}
		// What cannot be parsed is left at its default, and trying the member shows whether that is right.
		if strings.HasSuffix(path, ".xml") {
			_ = xml.Unmarshal(content, &config)
			return config
		}
		var file struct{ Hazelcast hazelcastConfig }
		_ = yaml.Unmarshal(content, &file)
		config = file.Hazelcast
		if port, ok := config.Network.PortNode.(map[string]any); ok {
			config.Network.PortNode = port["port"]
		}
		config.Network.Port, _ = config.Network.PortNode.(int)
		return config
	}
	return config
}
