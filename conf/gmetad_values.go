package conf

import (
	"errors"
	"fmt"
	"io/fs"
	"net"
	"path"
	"strconv"
	"strings"
	"time"
)

// addSource reads the words of a data_source.
func (r *gmetadReader) addSource(words []string) error {
	source := DataSource{Name: words[0], Interval: 15 * time.Second}
	hosts := splitCommas(words[1:])
	if len(hosts) > 0 && strings.Trim(hosts[0], "-0123456789") == "" {
		n, err := strconv.ParseInt(hosts[0], 10, 32)
		if err != nil || n < 1 {
			return fmt.Errorf("want a polling interval of 1 second or more, not %s", quote(hosts[0]))
		}
		source.Interval, hosts = time.Duration(n)*time.Second, hosts[1:]
	}
	if len(hosts) == 0 {
		return errors.New(`no host to poll; write data_source "LABEL" [SECONDS] HOST[:PORT]`)
	}
	for i, word := range hosts {
		address, err := hostPort(word, gmondPort)
		if err != nil && source.Addresses == nil && i == len(hosts)-1 {
			return err
		} else if err != nil {
			r.warn(r.pos, "data_source: %v; it is skipped", err)
			continue
		}
		host, _, _ := net.SplitHostPort(address)
		r.need(r.pos, "data_source", host, hostExists)
		source.Addresses = append(source.Addresses, address)
	}
	if earlier, repeated := r.sources[source.Name]; repeated {
		r.settings.Sources[earlier] = source
		return noticef("this replaces the earlier %s, as in stock; to poll both, give each its own label", quote(source.Name))
	}
	r.sources[source.Name] = len(r.settings.Sources)
	r.settings.Sources = append(r.settings.Sources, source)
	return nil
}

// addTrusted reads one word of trusted_hosts.
func (r *gmetadReader) addTrusted(word string) error {
	g := r.settings
	network, err := parseNetwork(word)
	switch {
	case err == nil:
		g.TrustedNetworks = append(g.TrustedNetworks, network)
	case strings.Contains(word, "/"):
		return err
	case strings.ContainsAny(word, "*:"):
		r.warn(r.pos, "trusted_hosts: %s matches nobody; write a name, an address, or a network such as 10.0.0.0/8", quote(word))
	default:
		g.TrustedNames = append(g.TrustedNames, word)
		r.need(r.pos, "trusted_hosts", word, hostExists)
	}
	return nil
}

func networks(to *Networks) value {
	return list("list", func(word string) error {
		network, err := parseNetwork(word)
		*to = append(*to, network)
		return err
	})
}

func parseToggle(word string) (bool, error) {
	switch strings.ToLower(word) {
	case "1", "y":
		return true, nil
	case "0", "n":
		return false, nil
	}
	on, err := parseBoolean(word)
	if err != nil {
		return false, fmt.Errorf("want on or off, not %s", quote(word))
	}
	return on, nil
}

func toggle(to *bool) value {
	v := scalar("on or off", to, parseToggle)
	v.alone = "on"
	return v
}

// stockToggle follows dotconf, where a word is on if it starts with y, 1 or on.
// So "true" is off, and a site's files belong to the user that this implies.
func stockToggle(to *bool) value {
	return scalar("on or off", to, func(word string) (bool, error) {
		lower := strings.ToLower(word)
		on := strings.HasPrefix(lower, "y") || strings.HasPrefix(lower, "1") || strings.HasPrefix(lower, "on")
		if meant, err := parseToggle(word); !on && (meant || err != nil) {
			return false, noticef("%s counts as off, as in stock; write on or off", quote(word))
		}
		return on, nil
	})
}

// onUnlessOff follows stock's cb_scalable and cb_write_rrds, where only the
// exact word "off" counts. Reading "no" as off would end the history of a site
// that has been keeping it all along.
func onUnlessOff(to *bool) value {
	return scalar("on or off", to, func(word string) (bool, error) {
		if on, _ := parseToggle(word); on || word == "off" {
			return on, nil
		}
		return true, noticef("%s leaves this on, as in stock; only off, in lower case, turns it off", quote(word))
	})
}

func nonZero(to *bool) value {
	return scalar("0 or 1", to, func(word string) (bool, error) {
		n, err := parseInteger(word)
		if err != nil {
			err = noticef("%s counts as 0, as in stock; write 0 or 1", quote(word))
		}
		return n != 0, err
	})
}

func umask(to *fs.FileMode) value {
	const othersWrite = 0o002
	return scalar("octal", to, func(word string) (fs.FileMode, error) {
		n, err := parseInteger(word)
		if err != nil || n < 0 || n > 0o777 {
			return 0, fmt.Errorf("want an octal mask such as 022, not %s", quote(word))
		}
		if n&othersWrite == 0 {
			err = noticef("%04o would let anyone write to new files; using %04o", n, n|othersWrite)
		}
		return fs.FileMode(n | othersWrite), err
	})
}

func daemonAddress(to *string) value {
	const rrdcachedPort = 42217
	return scalar("address", to, func(word string) (string, error) {
		if socket := strings.TrimPrefix(word, "unix:"); path.IsAbs(socket) {
			return socket, nil
		}
		return hostPort(word, rrdcachedPort)
	})
}

func listenAddress(to *string, defaultPort int) value {
	return scalar("address", to, func(word string) (string, error) {
		if strings.EqualFold(word, "off") {
			return "", nil
		}
		if strings.Trim(word, "0123456789") == "" {
			return "", fmt.Errorf("want an address too: 127.0.0.1:%[1]s for this machine, or :%[1]s for everyone", word)
		}
		return hostPort(word, defaultPort)
	})
}

func urlPrefix(to *string) value {
	return scalar("path", to, func(word string) (string, error) {
		if strings.ContainsAny(word, `:?#%*{}<>"'\ `) {
			return "", fmt.Errorf("want a plain path such as /ganglia, not %s", quote(word))
		}
		return strings.TrimSuffix(path.Clean("/"+word), "/"), nil
	})
}
