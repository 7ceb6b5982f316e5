package grid

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/ganglion/ganglion/internal/collect"
	"github.com/ganglion/ganglion/internal/model/facts"
	"github.com/ganglion/ganglion/internal/outbound"
)

const (
	defaultInterval = 5 * time.Second
	defaultTimeout  = 4
	maxSeconds      = 24 * 3600
	maxMembers      = 1_000_000
)

// params is a module's param blocks, by lower-case name.
type params map[string]string

func loginParams() []string { return []string{"username", "password", "password_file"} }
func tokenParams() []string { return []string{"token", "token_file"} }

func readParams(block collect.Settings, sys system) (params, error) {
	known := append([]string{
		"url", "interval", "timeout", "instance", "member", "system", "expected_members",
		"ca_file", "cert_file", "key_file", "server_name",
	}, sys.params...)
	if block.Params != "" {
		return nil, errors.New(`it takes param blocks, not params; write param url { value = "..." }`)
	}
	given := params{}
	for _, name := range slices.Sorted(maps.Keys(block.Named)) {
		key := strings.ToLower(name)
		if !slices.Contains(known, key) {
			return nil, fmt.Errorf("unknown param %q; it takes %s", name, strings.Join(known, ", "))
		}
		if given[key] = block.Named[name]; key != "password" {
			given[key] = strings.TrimSpace(given[key])
		}
	}
	return given, nil
}

// options are the params that do not concern the connection.
type options struct {
	instance, member, system string
	interval, timeout        time.Duration
	expected                 uint64
}

func (p params) options(sys system) (options, error) {
	o := options{instance: cmp.Or(p["instance"], sys.name), member: p["member"], system: p["system"]}
	for _, name := range []string{"instance", "member"} {
		if p[name] != "" && !facts.ValidLabel(p[name]) {
			return o, fmt.Errorf(`param %s is %q; it cannot hold "@" or ".raft.", or end in ".raft"`, name, p[name])
		}
	}
	interval, intervalErr := p.whole("interval", uint64(cmp.Or(sys.readEvery, defaultInterval)/time.Second), maxSeconds)
	timeout, timeoutErr := p.whole("timeout", defaultTimeout, maxSeconds)
	expected, expectedErr := p.whole("expected_members", 0, maxMembers)
	o.interval, o.timeout, o.expected = time.Duration(interval)*time.Second, time.Duration(timeout)*time.Second, expected
	return o, cmp.Or(intervalErr, timeoutErr, expectedErr)
}

func (p params) whole(name string, fallback, most uint64) (uint64, error) {
	if p[name] == "" {
		return fallback, nil
	}
	number, err := strconv.ParseUint(p[name], 10, 64)
	if err != nil || number < 1 || number > most {
		return 0, fmt.Errorf("param %s is %q; give a whole number from 1 to %d", name, p[name], most)
	}
	return number, nil
}

// secret is the credential that a param gives in place, or that name_file holds.
func (p params) secret(name string) (outbound.Secret, error) {
	s := outbound.Secret{Value: p[name], File: p[name+"_file"], Setting: name + "_file"}
	if s.Value != "" && s.File != "" {
		return s, fmt.Errorf("give param %s or %s_file, not both", name, name)
	}
	return s, nil
}
