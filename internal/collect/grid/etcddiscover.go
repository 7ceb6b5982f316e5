package grid

import (
	"cmp"
	"crypto/x509"
	"encoding/pem"
	"net"
	"net/url"
	"path/filepath"
	"slices"
	"strings"
)

func discoverEtcd(p process) []finding {
	if p.name != "etcd" || p.hasArg("grpc-proxy") || p.hasArg("gateway") {
		return nil
	}
	setting, err := etcdSettings(p)
	if err != nil {
		return []finding{{missing: []string{"Its configuration file cannot be read: " + err.Error() + "."}}}
	}
	client := nearestURL(cmp.Or(setting("listen-client-urls"), "http://localhost:2379"))
	if client == nil {
		return []finding{{missing: []string{"It has no http or https address among its listen-client-urls."}}}
	}
	found := finding{params: params{"url": client.String()}}
	if metrics := nearestURL(setting("listen-metrics-urls")); metrics != nil && metrics.Scheme == "http" {
		found.otherwise = params{"url": metrics.String()}
	}
	if client.Scheme != "https" {
		return []finding{found}
	}
	certificate, authority := setting("cert-file"), setting("trusted-ca-file")
	found.params["ca_file"] = p.path(cmp.Or(authority, certificate))
	found.params["server_name"] = certifiedName(p, certificate, client.Hostname())
	if setting("client-cert-auth") == "true" || authority != "" { // Either makes etcd ask for a certificate.
		kubeadm := filepath.Join(filepath.Dir(p.path(certificate)), "healthcheck-client")
		if _, err := p.readFile(kubeadm + ".crt"); err == nil {
			found.params["cert_file"], found.params["key_file"] = kubeadm+".crt", kubeadm+".key"
		} else {
			found.missing = []string{"It wants a client certificate signed by " + found.params["ca_file"] + ". Give that as cert_file, and its key as key_file."}
		}
	}
	return []finding{found}
}

// etcdSettings follows etcd: a configuration file replaces all options and variables.
func etcdSettings(p process) (setting func(name string) string, err error) {
	option := func(name string) string {
		return cmp.Or(p.flag(name), p.env("ETCD_"+strings.ToUpper(strings.ReplaceAll(name, "-", "_"))))
	}
	if option("config-file") == "" {
		return option, nil
	}
	content, err := p.readFile(option("config-file"))
	// The peers' TLS section has the same keys as the clients'.
	_, clientTLS, _ := strings.Cut(string(content), "client-transport-security")
	clientTLS, _, _ = strings.Cut(clientTLS, "peer-transport-security")
	return func(name string) string {
		if strings.HasPrefix(name, "listen-") {
			return settingIn(string(content), name)
		}
		return settingIn(clientTLS, name)
	}, err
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
