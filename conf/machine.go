package conf

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"os"
	"os/user"
	"strconv"
	"strings"
)

// need is something that a file expects the machine to have.
type need struct {
	pos   Pos
	key   string
	name  string
	check func(name string) error
}

var errNotInHostsFile = errors.New("not in the hosts file")

// need notes the value of a key for CheckMachine, unless it is empty.
func (l *loader) need(pos Pos, key, name string, check func(string) error) {
	if name != "" {
		l.needs = append(l.needs, need{pos, key, name, check})
	}
}

// CheckMachine warns of the paths, users, interfaces and hosts that the file
// names and this machine lacks. It sends nothing, not even a DNS query.
func (g *Gmond) CheckMachine() []Warning { return checkNeeds(g.needs) }

// CheckMachine warns of the paths, users and hosts that the file names and
// this machine lacks. It sends nothing, not even a DNS query.
func (g *Gmetad) CheckMachine() []Warning { return checkNeeds(g.needs) }

// checkNeeds gives one warning for all the hosts that are left to DNS, as a
// healthy site may have hundreds.
func checkNeeds(needs []need) (warnings []Warning) {
	const named = 10
	var hosts []string
	var firstHost Pos
	seen := map[string]bool{}
	for _, n := range needs {
		switch err := n.check(n.name); {
		case err == nil:
		case !errors.Is(err, errNotInHostsFile):
			warnings = append(warnings, Warning{n.pos, fmt.Sprintf("%s: %v", n.key, err)})
		case !seen[n.name]:
			if seen[n.name] = true; len(hosts) == 0 {
				firstHost = n.pos
			}
			hosts = append(hosts, quote(n.name))
		}
	}
	if len(hosts) > named {
		hosts = append(hosts[:named], fmt.Sprintf("and %d more", len(hosts)-named))
	}
	if len(hosts) > 0 {
		warnings = append(warnings, Warning{firstHost,
			"not in the hosts file, so make sure that DNS knows: " + strings.Join(hosts, ", ")})
	}
	return warnings
}

func hostExists(name string) error {
	offline := net.Resolver{PreferGo: true, Dial: func(context.Context, string, string) (net.Conn, error) {
		return nil, errNotInHostsFile
	}}
	if _, err := offline.LookupHost(context.Background(), name); err != nil {
		return errNotInHostsFile
	}
	return nil
}

func userExists(name string) error {
	if _, err := strconv.ParseUint(name, 10, 32); err == nil {
		return nil
	}
	if _, err := user.Lookup(name); err != nil {
		return fmt.Errorf("this machine has no user %s; create it or name another", quote(name))
	}
	return nil
}

func interfaceExists(name string) error {
	if _, err := net.InterfaceByName(name); err != nil {
		return fmt.Errorf("this machine has no network interface %s", quote(name))
	}
	return nil
}

func pathExists(path string) error {
	_, err := os.Stat(path)
	if errors.Is(err, fs.ErrNotExist) {
		return fmt.Errorf("%s does not exist on this machine", path)
	}
	return err
}
