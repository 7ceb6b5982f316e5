package grid

import (
	"cmp"
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"net"
	"net/url"
	"path/filepath"
	"slices"
	"strings"

	"go.yaml.in/yaml/v4"
)

// etcdSettings are those of etcd's that say how to reach it, under their names in its configuration file.
type etcdSettings struct {
	ClientURLs  string `yaml:"listen-client-urls"`
	MetricsURLs string `yaml:"listen-metrics-urls"`
	TLS         struct {
		Cert        string `yaml:"cert-file"`
		CA          string `yaml:"trusted-ca-file"`
		WantsClient bool   `yaml:"client-cert-auth"`
	} `yaml:"client-transport-security"`
}

func discoverEtcd(p process) []finding {
	if p.name != "etcd" || p.hasArg("grpc-proxy") || p.hasArg("gateway") {
		return nil
	}
	settings, err := readEtcdSettings(p)
	if err != nil {
		return []finding{{missing: []string{"Its configuration file cannot be read: " + err.Error() + "."}}}
	}
	client := nearestURL(cmp.Or(settings.ClientURLs, "http://localhost:2379"))
	if client == nil {
		return []finding{{missing: []string{"It has no http or https address among its listen-client-urls."}}}
	}
	found := finding{params: params{"url": client.String()}}
	if metrics := nearestURL(settings.MetricsURLs); metrics != nil && metrics.Scheme == "http" {
		found.otherwise = params{"url": metrics.String()}
	}
	if client.Scheme != "https" {
		return []finding{found}
	}
	found.params["ca_file"] = p.path(cmp.Or(settings.TLS.CA, settings.TLS.Cert))
	found.params["server_name"] = certifiedName(p, settings.TLS.Cert, client.Hostname())
	if settings.TLS.WantsClient || settings.TLS.CA != "" { // Either makes etcd ask for a certificate.
		kubeadm := filepath.Join(filepath.Dir(p.path(settings.TLS.Cert)), "healthcheck-client")
		if _, err := p.readFile(kubeadm + ".crt"); err == nil {
			found.params["cert_file"], found.params["key_file"] = kubeadm+".crt", kubeadm+".key"
		} else {
			found.missing = []string{"It wants a client certificate signed by " + found.params["ca_file"] + ". Give that as cert_file, and its key as key_file."}
		}
	}
	return []finding{found}
}

// readEtcdSettings follows etcd: a configuration file replaces all options and variables.
func readEtcdSettings(p process) (settings etcdSettings, err error) {
	option := func(name string) string {
		return cmp.Or(p.flag(name), p.env("ETCD_"+strings.ToUpper(strings.ReplaceAll(name, "-", "_"))))
	}
	if path := option("config-file"); path != "" {
		content, err := p.readFile(path)
		if err == nil && yaml.Unmarshal(content, &settings) != nil {
			err = fmt.Errorf("%s is not YAML", path) // The parser would quote it.
		}
		return settings, err
	}
	settings.ClientURLs, settings.MetricsURLs = option("listen-client-urls"), option("listen-metrics-urls")
	settings.TLS.Cert, settings.TLS.CA = option("cert-file"), option("trusted-ca-file")
	settings.TLS.WantsClient = option("client-cert-auth") == "true"
	return settings, nil
}

// nearestURL picks from a list the address that is easiest to use: plain before TLS,
// and loopback before the rest.
func nearestURL(list string) *url.URL {
	var usable []*url.URL
	for text := range strings.SplitSeq(list, ",") {
		if address, err := url.Parse(strings.TrimSpace(text)); err == nil && (address.Scheme == "http" || address.Scheme == "https") {
			if ip := net.ParseIP(address.Hostname()); ip.IsUnspecified() {
				address.Host = net.JoinHostPort("127.0.0.1", address.Port())
			}
			usable = append(usable, address)
		}
	}
	if len(usable) == 0 {
		return nil
	}
	remote := map[bool]int{false: 1}
	return slices.MinFunc(usable, func(a, b *url.URL) int {
		return cmp.Or(cmp.Compare(a.Scheme, b.Scheme), remote[isLocal(a.Hostname())]-remote[isLocal(b.Hostname())])
	})
}

// certifiedName returns a name in a server's certificate, or "" if host is one.
func certifiedName(p process, path, host string) string {
	content, _ := p.readFile(path)
	block, _ := pem.Decode(content)
	if block == nil {
		return ""
	}
	certificate, err := x509.ParseCertificate(block.Bytes)
	switch {
	case err != nil || certificate.VerifyHostname(host) == nil:
		return ""
	case len(certificate.DNSNames) > 0:
		return strings.Replace(certificate.DNSNames[0], "*", "any", 1)
	case len(certificate.IPAddresses) > 0:
		return certificate.IPAddresses[0].String()
	}
	return ""
}
