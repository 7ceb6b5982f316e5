package modules

import (
	"cmp"
	"errors"
	"fmt"
	"net/url"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/ganglion/ganglion/internal/collect"
	"github.com/ganglion/ganglion/internal/collect/external"
	"github.com/ganglion/ganglion/internal/collect/grid"
	"github.com/ganglion/ganglion/internal/outbound"
)

const (
	prometheusName = "prometheus_module"
	execName       = "exec_module"
	day            = 24 * 3600
	mostSeries     = 100_000
	longestName    = 100 // of a job, an instance or a script
)

// loadExternal makes the module of an exporter or a script. Its name says which, for the log.
func loadExternal(block collect.Settings, all []collect.Settings) ([]collect.Module, error) {
	if block.Params != "" {
		return nil, errors.New(`it takes param blocks, not params; write param NAME { value = "..." }`)
	}
	module, err := newExternal(block)
	if err != nil {
		return nil, err
	}
	for _, earlier := range all[:slices.IndexFunc(all, func(other collect.Settings) bool { return repeats(block, other) })] {
		if earlier.Name != block.Name {
			continue
		}
		if other, _ := newExternal(earlier); other.Name == module.Name {
			return nil, fmt.Errorf("an earlier block is also %s; give this one its own param %s", module.Name,
				map[string]string{prometheusName: "job or instance", execName: "name"}[block.Name])
		}
	}
	return []collect.Module{module}, nil
}

func newExternal(block collect.Settings) (collect.Module, error) {
	if block.Name == execName {
		script, err := newScript(block)
		if err != nil {
			return collect.Module{}, err
		}
		return collect.Module{Name: execName + "/" + script.Name, Poller: script}, nil
	}
	exporter, err := newExporter(block)
	if err != nil {
		return collect.Module{}, err
	}
	return collect.Module{Name: prometheusName + "/" + exporter.Job + "@" + exporter.Instance, Poller: exporter}, nil
}

// FileCheck returns what reads the keys and secrets that a valid block names, or nil if its module has none.
func FileCheck(block collect.Settings) func() error {
	if block.Name == prometheusName {
		if exporter, err := newExporter(block); err == nil {
			return exporter.CheckFiles
		}
	} else if poller, _ := grid.New(block); poller != nil {
		return poller.CheckFiles
	}
	return nil
}

// sourceDefaults are in seconds, but for the series.
type sourceDefaults struct{ interval, timeout, series int }

func newSource(block collect.Settings, defaults sourceDefaults, more ...string) (external.Source, error) {
	unknown := unknownParam(block, append(more, "interval", "timeout", "job", "instance", "keep", "drop", "max_series")...)
	interval, intervalErr := wholeParam(block, "interval", defaults.interval, day)
	timeout, timeoutErr := wholeParam(block, "timeout", min(defaults.timeout, interval), day)
	series, seriesErr := wholeParam(block, "max_series", defaults.series, mostSeries)
	keep, keepErr := patternParam(block, "keep", ".*")
	drop, dropErr := patternParam(block, "drop", "")
	for _, name := range []string{"job", "instance", "name"} {
		if len(param(block, name, "")) > longestName {
			return external.Source{}, fmt.Errorf("param %s may have at most %d bytes", name, longestName)
		}
	}
	return external.Source{
		Every: time.Duration(interval) * time.Second, Limit: time.Duration(timeout) * time.Second,
		Job: param(block, "job", ""), Instance: param(block, "instance", ""), Keep: keep, Drop: drop, MaxSeries: series,
	}, cmp.Or(unknown, intervalErr, timeoutErr, seriesErr, keepErr, dropErr)
}

func newScript(block collect.Settings) (*external.Script, error) {
	source, err := newSource(block, sourceDefaults{interval: 60, timeout: 30, series: 1000}, "command", "name")
	command := param(block, "command", "")
	switch {
	case err != nil:
		return nil, err
	case command == "":
		return nil, errors.New(`it needs param command { value = "/path/to/script" }`)
	case source.Job == "" && source.Instance != "":
		return nil, errors.New("param instance needs param job")
	}
	program := filepath.Base(strings.Trim(strings.Fields(command)[0], `"'`))
	script := &external.Script{Source: source, Command: command, Name: cmp.Or(param(block, "name", ""), source.Job, program)}
	script.Instance = cmp.Or(script.Instance, ":"+script.Name)
	return script, nil
}

func newExporter(block collect.Settings) (*external.Exporter, error) {
	source, err := newSource(block, sourceDefaults{interval: 15, timeout: 10, series: 10_000},
		"url", "ca_file", "cert_file", "key_file", "server_name", "username", "password_file", "token_file")
	if err != nil {
		return nil, err
	}
	given := func(name string) string { return param(block, name, "") }
	address, err := exporterURL(given("url"))
	if err != nil {
		return nil, err
	}
	source.Job, source.Instance = cmp.Or(source.Job, "exporter"), cmp.Or(source.Instance, external.InstanceOf(address))
	switch {
	case given("password_file") != "" && given("username") == "":
		return nil, errors.New("a password needs param username")
	case (given("cert_file") == "") != (given("key_file") == ""):
		return nil, errors.New("give both cert_file and key_file, or neither")
	case address.Scheme != "https" && given("ca_file")+given("cert_file")+given("server_name") != "":
		return nil, errors.New("the TLS params need a url that starts with https://")
	}
	return &external.Exporter{
		Source: source, URL: address, ServerName: given("server_name"), Username: given("username"),
		TLS:      outbound.TLSFiles{CA: given("ca_file"), Cert: given("cert_file"), Key: given("key_file")},
		Password: outbound.Secret{File: given("password_file"), Setting: "password_file"},
		Token:    outbound.Secret{File: given("token_file"), Setting: "token_file"},
	}, nil
}

// exporterURL never quotes the text, which may hold a password.
func exporterURL(text string) (*url.URL, error) {
	if strings.HasPrefix(text, ":") {
		text = "localhost" + text
	}
	if !strings.Contains(text, "://") {
		text = "http://" + text
	}
	address, err := url.Parse(text)
	if err != nil || address.Scheme != "http" && address.Scheme != "https" || strings.Trim(address.Hostname(), "0123456789") == "" {
		return nil, errors.New(`it needs an address, as in param url { value = "http://localhost:9100/metrics" }`)
	}
	address.Path = cmp.Or(address.Path, "/metrics")
	return address, nil
}
