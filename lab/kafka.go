//go:build linux

package main

import (
	"fmt"
	"os/exec"
	"slices"
	"strings"
	"testing"
	"time"
)

const (
	kafkaVersion = "4.2.1"
	kafkaCluster = "R2FuZ2xpb25MYWJLYWZrYQ"
	kafkaVoters  = 3
)

// kafka runs with a broker and a controller in each process, or else as the manual's
// recipe has it: apart, with a dynamic quorum, TLS, SCRAM and ACLs.
type kafka struct {
	secure    bool
	classpath string
}

func kafkaSystems() []System {
	plain, secure := &kafka{}, &kafka{secure: true}
	combined, apart := plain.system("kafka-4.2"), secure.system("kafka-tls-4.2")
	combined.Faults = []Fault{{Name: "reassign", Calm: true, Run: plain.reassign}}
	apart.Faults = []Fault{
		{Name: "kill-brokers", Run: killTwo("broker")},
		{Name: "kill-controllers", Run: killTwo("controller")},
	}
	return []System{combined, apart}
}

func (k *kafka) system(name string) System {
	return System{
		Name: name, Size: kafkaVoters, Edge: 5,
		Fetch: func(t testing.TB) {
			k.classpath = Maven(t, "kafka", "org.apache.kafka:kafka_2.13:"+kafkaVersion, "org.slf4j:slf4j-simple:1.7.36")
			CompileJava(t, k.classpath, "KafkaClient")
		},
		Member: k.member, Module: k.module, Ready: k.ready, Client: k.client, Leader: k.leader,
	}
}

// killTwo kills one kind of process on two machines, for long enough that both brokers are fenced.
func killTwo(process string) func(*Lab) {
	return befall((*Lab).Followers, func(m *Machine) { m.Kill(process) }, (*Machine).Revive)
}

func (k *kafka) member(l *Lab, m *Machine) {
	processes := []string{"broker,controller"}
	if m.Joiner {
		processes = []string{"broker"}
	} else if k.secure {
		processes = []string{"controller", "broker"}
	}
	for _, roles := range processes {
		name := strings.ReplaceAll(roles, ",", "-")
		settings := m.Write(name+".properties", k.settings(l, m, roles))
		if m.Starts == 0 {
			err := m.Run(k.java(l, k.format(settings, roles)...))
			l.Check(err)
		}
		m.Start(name, k.java(l, "kafka.Kafka", settings))
	}
}

func (k *kafka) java(l *Lab, args ...string) *exec.Cmd {
	return Java(l.T, 256, k.classpath, append([]string{
		"-Dorg.slf4j.simpleLogger.showDateTime=true", "-Dorg.slf4j.simpleLogger.dateTimeFormat=HH:mm:ss.SSS",
	}, args...)...)
}

func (k *kafka) format(settings, roles string) []string {
	args := []string{"kafka.tools.StorageTool", "format", "--cluster-id", kafkaCluster, "--config", settings}
	if k.secure && roles == "controller" {
		args = append(args, "--initial-controllers", kafkaList("%[1]d@n%[1]d:9093:R2FuZ2xpb25MYWJEaXIw%[1]dA"),
			"--add-scram", "SCRAM-SHA-512=[name=admin,password=admin-secret]")
	}
	return args
}

// kafkaList formats the number of each of the first machines.
func kafkaList(format string) string {
	var items []string
	for number := 1; number <= kafkaVoters; number++ {
		items = append(items, fmt.Sprintf(format, number))
	}
	return strings.Join(items, ",")
}

func (k *kafka) settings(l *Lab, m *Machine, roles string) string {
	id, listeners := m.Number, []string{}
	if roles == "broker" && k.secure {
		id += 100
	}
	if strings.Contains(roles, "broker") {
		listeners = append(listeners, "CLIENTS://"+m.Name+":9092")
	}
	if strings.Contains(roles, "controller") {
		listeners = append(listeners, "CONTROLLER://"+m.Name+":9093")
	}
	common := fmt.Sprintf(`node.id=%d
process.roles=%s
listeners=%s
controller.listener.names=CONTROLLER
inter.broker.listener.name=CLIENTS
log.dirs=data-%[1]d
log.cleaner.dedupe.buffer.size=2000000
min.insync.replicas=2
`, id, roles, strings.Join(listeners, ","))
	if !k.secure {
		return common + "listener.security.protocol.map=CLIENTS:PLAINTEXT,CONTROLLER:PLAINTEXT\ncontroller.quorum.voters=" + kafkaList("%[1]d@n%[1]d:9093")
	}
	return common + kafkaTLS(l, m.Name) + `listener.security.protocol.map=CLIENTS:SASL_SSL,CONTROLLER:SSL
listener.name.controller.ssl.client.auth=required
ssl.principal.mapping.rules=RULE:^CN=(.*)$/$1/
sasl.enabled.mechanisms=SCRAM-SHA-512
sasl.mechanism.inter.broker.protocol=SCRAM-SHA-512
authorizer.class.name=org.apache.kafka.metadata.authorizer.StandardAuthorizer
super.users=User:admin;User:n1;User:n2;User:n3;User:n4
controller.quorum.bootstrap.servers=` + kafkaList("n%d:9093") + "\nlistener.name.clients.scram-sha-512." + kafkaAdminLogin
}

const kafkaAdminLogin = `sasl.jaas.config=org.apache.kafka.common.security.scram.ScramLoginModule required username="admin" password="admin-secret";` + "\n"

func kafkaTLS(l *Lab, name string) string {
	return fmt.Sprintf("ssl.keystore.type=PEM\nssl.keystore.location=%s\nssl.truststore.type=PEM\nssl.truststore.location=%s\n",
		issueCertificate(l, name), authority(l))
}

func (k *kafka) module(l *Lab, m *Machine) string {
	block := func(params ...string) string {
		lines := []string{`module { name = "kafka_module"`}
		for pair := range slices.Chunk(params, 2) {
			lines = append(lines, fmt.Sprintf("param %s { value = %q }", pair[0], pair[1]))
		}
		return strings.Join(lines, "\n  ") + " }\n"
	}
	if !k.secure {
		return block("url", m.Name+":9092")
	}
	broker := block("url", "tls://"+m.Name+":9092", "ca_file", authority(l),
		"username", "ganglion", "password_file", m.Write("kafka-password", "ganglion-secret\n"))
	if m.Joiner {
		return broker
	}
	pair := issueCertificate(l, "ganglion")
	return broker + block("url", "tls://"+m.Name+":9093", "member", "controller", "ca_file", authority(l), "cert_file", pair, "key_file", pair)
}

func (k *kafka) client(l *Lab) {
	k.createTopics(l)
	brokers, controllers := "bootstrap.servers="+kafkaList("n%d:9092")+"\n", "bootstrap.controllers="+kafkaList("n%d:9093")+"\n"
	if k.secure {
		k.admitGanglion(l)
		// An agent whose login was refused waits before it tries again.
		l.Sleep(12 * time.Second)
		brokers += kafkaTLS(l, "admin") + kafkaAdminLogin + "security.protocol=SASL_SSL\nsasl.mechanism=SCRAM-SHA-512"
		controllers += kafkaTLS(l, "admin") + "security.protocol=SSL"
	}
	l.StartClient(JavaClient(l.T, k.classpath, "KafkaClient",
		l.Client.Write("brokers.properties", brokers), l.Client.Write("controllers.properties", controllers)))
}
