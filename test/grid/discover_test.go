//go:build linux

package grid_test

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"errors"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/ganglion/ganglion/internal/testbed"
)

// machine is a network namespace, so that discovery tries nothing that the test did not start.
type machine struct {
	*testbed.Node
	t    *testing.T
	dir  string // which any user may enter
	conf string
}

func newMachine(t *testing.T) *machine {
	m := &machine{Node: testbed.NewNetwork(t).AddNode(), t: t, dir: t.TempDir()}
	m.check(errors.Join(os.Chmod(m.dir, 0o755), os.Chmod(filepath.Dir(m.dir), 0o755)))
	m.conf = m.write("gmond.conf", "globals { user = nobody }\n", 0o644)
	return m
}

func (m *machine) check(err error) {
	m.t.Helper()
	if err != nil {
		m.t.Fatal(err)
	}
}

func (m *machine) write(name, content string, mode os.FileMode) string {
	path := filepath.Join(m.dir, name)
	m.check(os.WriteFile(path, []byte(content), mode))
	return path
}

func (m *machine) etcd(args ...string) {
	cmd := testbed.Peer(m.t, "etcd", args...)
	cmd.Dir = m.dir
	testbed.Start(m.t, m.Command(cmd))
}

// discover waits until gmond --discover says all that is wanted, and returns what it printed.
func (m *machine) discover(wants ...string) (printed string) {
	m.t.Helper()
	testbed.Eventually(m.t, time.Minute, func() error {
		output, _ := m.Command(testbed.Ours(m.t, "gmond", "--discover", "-c", m.conf)).Output()
		printed = string(output)
		for _, want := range wants {
			if !strings.Contains(printed, want) {
				return fmt.Errorf("no %q in\n%s", want, printed)
			}
		}
		return nil
	})
	return printed
}

func (m *machine) checkConf(modules string) (string, error) {
	path := m.write("checked.conf", "globals { user = nobody }\n"+modules, 0o644)
	output, err := testbed.Ours(m.t, "gmond", "--check", "-c", path).CombinedOutput()
	return string(output), err
}

// certify writes the files that kubeadm makes for etcd, with the same modes.
func (m *machine) certify() {
	var authority *x509.Certificate
	var signer *ecdsa.PrivateKey
	for _, name := range []string{"ca", "server", "healthcheck-client"} {
		key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
		m.check(err)
		template := &x509.Certificate{
			Subject: pkix.Name{CommonName: name}, NotAfter: time.Now().Add(time.Hour), IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1)},
			IsCA: name == "ca", BasicConstraintsValid: true,
		}
		if name == "ca" {
			authority, signer = template, key
		}
		certificate, err := x509.CreateCertificate(rand.Reader, template, authority, key.Public(), signer)
		m.check(err)
		private, err := x509.MarshalPKCS8PrivateKey(key)
		m.check(err)
		m.write(name+".crt", string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: certificate})), 0o644)
		m.write(name+".key", string(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: private})), 0o600)
	}
}

func TestDiscoveringEtcdAsKubeadmRunsIt(t *testing.T) {
	t.Parallel()
	m := newMachine(t)
	m.certify()
	m.etcd("--listen-client-urls=https://127.0.0.1:2379,https://"+m.IP+":2379", "--advertise-client-urls=https://"+m.IP+":2379",
		"--listen-metrics-urls=http://127.0.0.1:2381", "--client-cert-auth=true",
		"--cert-file="+m.dir+"/server.crt", "--key-file="+m.dir+"/server.key", "--trusted-ca-file="+m.dir+"/ca.crt")
	key := filepath.Join(m.dir, "healthcheck-client.key")
	m.discover("as user nobody", "may not read "+key, "\n    param url { value = \"http://127.0.0.1:2381\" }", ": leader.")

	m.check(os.Chmod(key, 0o644))
	modules := m.discover(": leader, serving.", "\n    param url { value = \"https://127.0.0.1:2379\" }")
	if output, err := m.checkConf(modules); err != nil {
		t.Errorf("%v: %s", err, output)
	}
	m.check(os.Chmod(key, 0o600))
	if output, err := m.checkConf(modules); err == nil || !strings.Contains(output, "key_file: open "+key+": permission denied") {
		t.Errorf("with a key that only root may read: %v: %s", err, output)
	}
}

// A configuration file turns off the JSON gateway of etcd 3.4.
func TestDiscoveringTwoEtcdsWithConfigurationFiles(t *testing.T) {
	t.Parallel()
	m := newMachine(t)
	for _, port := range []int{1379, 3379} {
		name := fmt.Sprint(port, ".yml")
		m.write(name, fmt.Sprintf("data-dir: d%d\nlisten-client-urls: http://0.0.0.0:%[1]d\nadvertise-client-urls: http://127.0.0.1:%[1]d\n"+
			"listen-peer-urls: http://127.0.0.1:%[2]d\ninitial-advertise-peer-urls: http://127.0.0.1:%[2]d\n"+
			"initial-cluster: default=http://127.0.0.1:%[2]d\n", port, port+1), 0o600)
		m.etcd("--config-file", name)
	}
	modules := m.discover(`value = "1379"`, `value = "3379"`, "param instance")
	if output, err := m.checkConf(modules); err != nil || strings.Count(modules, "leader, serving") != 2 {
		t.Errorf("%v: %s\n%s", err, output, modules)
	}
}
