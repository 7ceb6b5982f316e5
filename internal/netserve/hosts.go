package netserve

import (
	"net"
	"os"
	"slices"
	"strings"
)

// OwnName reports whether an HTTP request that arrived at local may have this
// Host. On loopback it refuses foreign names, which a web page could otherwise
// reach by pointing its own name at 127.0.0.1.
func OwnName(local net.Addr, host string, allowed []string) bool {
	if local, ok := local.(*net.TCPAddr); ok && !local.IP.IsLoopback() {
		return true
	}
	host = BareHost(host)
	if ip := net.ParseIP(host); host == "" || host == "localhost" || ip.IsLoopback() || ip.IsUnspecified() {
		return true
	}
	machine, _ := os.Hostname()
	return host == BareHost(machine) || slices.ContainsFunc(allowed, func(name string) bool { return host == BareHost(name) })
}

// BareHost returns a Host header's name in lower case, without its port or a final dot.
func BareHost(hostPort string) string {
	host, _, err := net.SplitHostPort(hostPort)
	if err != nil {
		host = strings.Trim(hostPort, "[]")
	}
	return strings.TrimSuffix(strings.ToLower(host), ".")
}
