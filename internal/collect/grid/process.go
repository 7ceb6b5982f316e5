package grid

import (
	"net"
	"net/netip"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// process is a program that runs on this machine, as discovery sees it.
type process struct {
	pid      int32
	name     string   // the base name of the program
	args     []string // without the program
	environ  []string // empty if it cannot be read
	dir      string   // its working directory
	root     string   // where its file system is seen from here
	isolated bool     // it is in another network namespace
	// listening returns the TCP ports on which it can be reached from here.
	listening func() []netip.AddrPort
}

// finding is how to watch one member.
type finding struct {
	params params
	// missing are full sentences on what the operator must do first.
	missing []string
	// otherwise is a lesser way to watch the member, for when params do not work.
	otherwise params
}

func (p process) hasArg(arg string) bool { return slices.Contains(p.args, arg) }

// flag returns the last value of an option, or "".
func (p process) flag(name string) string {
	values := p.flags(name)
	if len(values) == 0 {
		return ""
	}
	return values[len(values)-1]
}

// flags returns each value of an option that is written with one dash or two, and
// with = or a space. One without a value is "true".
func (p process) flags(name string) (values []string) {
	for i, arg := range p.args {
		key, value, joined := strings.Cut(arg, "=")
		switch {
		case key != "-"+name && key != "--"+name:
		case joined:
			values = append(values, value)
		case i+1 < len(p.args) && !strings.HasPrefix(p.args[i+1], "-"):
			values = append(values, p.args[i+1])
		default:
			values = append(values, "true")
		}
	}
	return values
}

// property returns a Java system property from the command line, or "".
func (p process) property(name string) string { return lastValue(p.args, "-D"+name+"=") }

func (p process) env(name string) string { return lastValue(p.environ, name+"=") }

func lastValue(list []string, prefix string) string {
	for _, item := range slices.Backward(list) {
		if value, ok := strings.CutPrefix(item, prefix); ok {
			return value
		}
	}
	return ""
}

// path makes absolute a path that the process was given.
func (p process) path(path string) string {
	if path == "" || filepath.IsAbs(path) {
		return path
	}
	return filepath.Join(p.dir, path)
}

// readFile reads a file as the process sees it, which in a container is not as we do.
func (p process) readFile(path string) ([]byte, error) {
	return os.ReadFile(filepath.Join(p.root, p.path(path)))
}

// address returns how to reach a port of the process, by loopback if that will do.
// It returns "" if the process does not listen there.
func (p process) address(port int) (address string) {
	for _, bound := range p.listening() {
		switch ip := bound.Addr().Unmap(); {
		case int(bound.Port()) != port:
		case ip.IsUnspecified():
			return net.JoinHostPort("127.0.0.1", strconv.Itoa(port))
		case ip.IsLoopback() || address == "":
			address = net.JoinHostPort(ip.String(), strconv.Itoa(port))
		}
	}
	return address
}

// settingIn returns the last plain value of a key in YAML, HCL or JSON. It ignores
// nesting. Discovery can afford that, as it tries what it finds, and so every agent
// is spared the memory of two parsers.
func settingIn(text, key string) (value string) {
	text = regexp.MustCompile(`(?m)(^|\s)(#|//).*`).ReplaceAllString(strings.TrimPrefix(text, "\ufeff"), "")
	pattern := regexp.MustCompile(`(?:^|[\s{,])"?` + regexp.QuoteMeta(key) + `"?[ \t]*[=:][ \t]*(?:"([^"]*)"|'([^']*)'|(-?\d+|true|false)\b|([^\s{}]+))`)
	for _, match := range pattern.FindAllStringSubmatch(text, -1) {
		value = strings.Join(match[1:], "")
	}
	return value
}
