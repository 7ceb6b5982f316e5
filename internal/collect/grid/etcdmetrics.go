package grid

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"io"
	"math"
	"net/http"
	"strconv"
	"strings"

	"github.com/ganglion/ganglion/internal/outbound"
)

// This file reads what etcd shows without a login: /metrics and /health.

// unnamedLeader stands for a leader whose ID the metrics do not give.
const unnamedLeader = math.MaxUint64

// etcdMetrics is what is wanted of the metrics page.
type etcdMetrics struct {
	status  etcdStatus      // without the cluster's ID, the term and the alarms
	inTouch map[uint64]bool // by the ID of each peer that has ever been connected
	// proposesHealth is set for 3.4, in which /health adds an entry to the Raft log.
	proposesHealth bool
}

func (e *endpoint) etcdMetrics(ctx context.Context) (found etcdMetrics, err error) {
	err = e.fetch(ctx, "/metrics", nil, func(page io.Reader) (err error) {
		found, err = parseEtcdMetrics(page)
		return err
	})
	return found, err
}

func parseEtcdMetrics(page io.Reader) (etcdMetrics, error) {
	found, values := etcdMetrics{inTouch: map[uint64]bool{}}, map[string]float64{}
	lines := bufio.NewScanner(page)
	for lines.Scan() {
		if !bytes.HasPrefix(lines.Bytes(), []byte("etcd_server_")) && !bytes.HasPrefix(lines.Bytes(), []byte("etcd_network_active_peers{")) {
			continue
		}
		series, text, _ := strings.Cut(lines.Text(), " ")
		name, labels, _ := strings.Cut(series, "{")
		values[name], _ = strconv.ParseFloat(text, 64)
		switch name {
		case "etcd_network_active_peers":
			found.inTouch[hexLabel(labels, "Remote")] = values[name] > 0
		case "etcd_server_id":
			found.status.Header.MemberID = hexLabel(labels, "server_id")
		case "etcd_server_version":
			found.proposesHealth = strings.Contains(labels, `"3.4.`)
		}
	}
	if _, genuine := values["etcd_server_has_leader"]; !genuine {
		return found, cmp.Or(lines.Err(), unexpected("etcd's"))
	}
	if values["etcd_server_is_leader"] > 0 {
		found.status.Leader = found.status.Header.MemberID
	} else if values["etcd_server_has_leader"] > 0 {
		found.status.Leader = unnamedLeader
	}
	found.status.IsLearner = values["etcd_server_is_learner"] > 0
	found.status.Committed = uint64(values["etcd_server_proposals_committed_total"])
	found.status.Applied = uint64(values["etcd_server_proposals_applied_total"])
	return found, lines.Err()
}

func hexLabel(labels, name string) uint64 {
	_, rest, _ := strings.Cut(labels, name+`="`)
	hex, _, _ := strings.Cut(rest, `"`)
	id, _ := strconv.ParseUint(hex, 16, 64)
	return id
}

// etcdHealth returns why /health fails, or "". Unless it is asked for the local
// view, it makes a linearizable read.
func (e *endpoint) etcdHealth(ctx context.Context, local bool) (reason string, err error) {
	request, err := outbound.NewRequest(ctx, http.MethodGet, e.base.String()+"/health?serializable="+strconv.FormatBool(local), nil)
	if err != nil {
		return "", err
	}
	response, err := e.client.Do(request)
	if err != nil {
		return "", err
	}
	defer response.Body.Close()
	body, err := io.ReadAll(io.LimitReader(response.Body, 1<<16))
	var health struct{ Health, Reason string }
	switch {
	case err != nil:
		return "", err
	case json.Unmarshal(body, &health) != nil || health.Health == "":
		return "", unexpected("etcd's")
	case health.Health == "true":
		return "", nil
	}
	return cmp.Or(health.Reason, "unhealthy"), nil
}
