package main

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"os"
	"strings"
	"time"

	"github.com/ganglion/ganglion/internal/health"
	"github.com/ganglion/ganglion/internal/outbound"
)

const (
	defaultFrontend = "http://127.0.0.1:8640"
	// healthPatience is under the ten seconds that NRPE gives a check.
	healthPatience = 8 * time.Second
	maxReportBytes = 256 << 20
)

// errNoSuchRoute is a gmetad of an earlier release, or a wrong URL.
var errNoSuchRoute = errors.New("404 Not Found")

// askFrontend returns the answer of a route of gmetad's API. The option is the one that named the frontend.
func askFrontend(ctx context.Context, option, frontend, route string, query url.Values) ([]byte, error) {
	if !strings.Contains(frontend, "://") {
		frontend = "http://" + frontend
	}
	address, err := url.Parse(frontend)
	if err != nil {
		return nil, errors.New(option + " needs a URL such as " + defaultFrontend)
	}
	if user, password, ok := strings.Cut(os.Getenv("GANGLION_LOGIN"), ":"); ok && address.User == nil {
		address.User = url.UserPassword(user, password)
	}
	address.RawQuery = query.Encode()
	request, err := outbound.NewRequest(ctx, http.MethodGet, address.JoinPath("api/v1", route).String(), nil)
	if err != nil {
		return nil, err
	}
	response, err := outbound.NewClient(outbound.Options{}).Do(request)
	if err != nil {
		return nil, fmt.Errorf("cannot reach %s (%w); check that gmetad is running, and its http_listen", address.Host, err)
	}
	defer response.Body.Close()
	body, err := io.ReadAll(io.LimitReader(response.Body, maxReportBytes))
	if response.StatusCode == http.StatusOK {
		return body, err
	}
	var refusal struct{ Error string }
	_ = json.Unmarshal(body, &refusal)
	if err = errors.New(response.Status); response.StatusCode == http.StatusNotFound {
		err = errNoSuchRoute
	}
	return nil, fmt.Errorf("%s answered %w: %s", address.Host, err, cmp.Or(refusal.Error, "check the URL"))
}

func fetchHealth(frontend, cluster string) (report health.Report, alerts []alertLine, err error) {
	ctx, cancel := context.WithTimeout(context.Background(), healthPatience)
	defer cancel()
	read := func(route string, answer any) error {
		body, err := askFrontend(ctx, "--health", frontend, route, url.Values{"c": {cluster}, "limit": {"20000"}})
		if err == nil && json.Unmarshal(body, answer) != nil {
			return errors.New("the answer is no health report; check the URL")
		}
		return err
	}
	if err = read("health", &report); err != nil {
		return report, nil, err
	}
	if len(report.Nodes)+len(report.Partitions)+len(report.Raft) == 0 {
		return report, nil, errors.New("gmetad has no verdicts; check its data sources, and the name given to --cluster")
	}
	var active struct{ Alerts []activeAlert }
	if err = read("alerts", &active); errors.Is(err, errNoSuchRoute) {
		err = nil // Machines are upgraded one at a time.
	}
	return report, alertLines(active.Alerts), err
}
