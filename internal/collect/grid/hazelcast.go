package grid

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"strconv"
	"strings"
	"time"

	"github.com/ganglion/ganglion/internal/collect/grid/hzclient"
	"github.com/ganglion/ganglion/internal/model/facts"
)

const (
	// hazelcastRetry spaces out requests to what is switched off, as a member logs each.
	hazelcastRetry = time.Minute
	// defaultMetricsPeriod is Hazelcast's hazelcast.diagnostics.metrics.period.seconds.
	defaultMetricsPeriod = 60
)

// hazelcast reads a member's metrics by the client protocol (4.0 and later),
// and whatever REST offers, which is all that 3.12 has.
type hazelcast struct {
	*endpoint
	client      *hzclient.Client
	clusterName string
	period      uint64
	restWorks   bool
	restAfter   time.Time
	cp          hazelcastCP
}

type hazelcastHealth struct {
	NodeState, ClusterState string
	ClusterSafe             bool
	MigrationQueueSize      uint64
	ClusterSize             uint64
	legacy                  bool // from Hazelcast 3
}

func hazelcastSystem() system {
	return system{name: "hazelcast", url: "http://127.0.0.1:5701", params: append(loginParams(), "cluster_name", "metrics_period"), open: openHazelcast}
}

func openHazelcast(e *endpoint, given params) (reader, error) {
	period, err := given.whole("metrics_period", defaultMetricsPeriod, maxSeconds)
	r := &hazelcast{endpoint: e, client: &hzclient.Client{Dial: e.dial}, clusterName: cmp.Or(given["cluster_name"], "dev"), period: period}
	e.authorize = func(*http.Request) error { return nil } // the credentials are for the client protocol
	return r, err
}

func (r *hazelcast) close() { _ = r.client.Close() }

func (r *hazelcast) read(ctx context.Context, sheet *sheet) error {
	health, restErr := r.readHealth(ctx)
	if health != nil && health.NodeState != "ACTIVE" && health.ClusterState != "PASSIVE" {
		return down("it is starting or shutting down")
	}
	var clientErr error
	if health == nil || !health.legacy {
		clientErr = r.readMetrics(ctx, sheet)
	}
	if health == nil {
		if state, _ := diagnose(clientErr); clientErr != nil && state == facts.Down {
			r.restAfter = time.Time{} // it may come back with other settings
		} else if _, explained := errors.AsType[*failure](clientErr); clientErr != nil && !explained {
			return blind("it answers neither REST nor the client protocol; on 3.12, enable REST", errors.Join(restErr, clientErr))
		}
		return clientErr
	}
	// REST is current, where the metrics are a few seconds old.
	sheet.count(facts.Members, health.ClusterSize)
	sheet.count(facts.Migrating, health.MigrationQueueSize)
	sheet.safe(health.ClusterSafe)
	sheet.trouble(facts.Alarm, health.ClusterState == "PASSIVE", "the cluster is in the passive state")
	if health.legacy || clientErr != nil {
		sheet.lapse = cmp.Or(clientErr, r.cp.read(ctx, r.endpoint, sheet))
	}
	return nil
}

// readHealth returns nil if REST is off, or too slow to leave time for the client protocol.
func (r *hazelcast) readHealth(ctx context.Context) (*hazelcastHealth, error) {
	if time.Now().Before(r.restAfter) {
		return nil, nil
	}
	ctx, cancel := halfOf(ctx)
	defer cancel()
	reply, err := r.getBytes(ctx, "/hazelcast/health", nil)
	if err != nil {
		if state, _ := diagnose(err); state != facts.Down && !r.restWorks {
			r.restAfter = time.Now().Add(hazelcastRetry)
		}
		return nil, err
	}
	health := &hazelcastHealth{}
	if json.Unmarshal(reply, health) != nil {
		line := fields(strings.ReplaceAll(string(reply), "Hazelcast::", ""), "=")
		health = &hazelcastHealth{NodeState: line["NodeState"], ClusterState: line["ClusterState"], legacy: true}
		health.ClusterSafe = line["ClusterSafe"] == "TRUE"
		health.MigrationQueueSize, _ = strconv.ParseUint(line["MigrationQueueSize"], 10, 64)
		health.ClusterSize, _ = strconv.ParseUint(line["ClusterSize"], 10, 64)
	}
	if health.NodeState == "" {
		return nil, unexpected("Hazelcast's")
	}
	r.restWorks = true
	return health, nil
}

// halfOf gives one request half of the time that is left.
func halfOf(ctx context.Context) (context.Context, context.CancelFunc) {
	deadline, _ := ctx.Deadline()
	return context.WithTimeout(ctx, time.Until(deadline)/2)
}

func (r *hazelcast) readMetrics(ctx context.Context, sheet *sheet) error {
	password, err := r.password.Reveal()
	if err != nil {
		return err
	}
	login := hzclient.Login{Cluster: r.clusterName, User: r.username, Password: password}
	metrics, err := r.client.Metrics(ctx, login, func(prefix string) bool {
		return prefix == "cluster" || prefix == "partitions" || prefix == "raft" || prefix == "raft.group"
	})
	switch {
	case errors.Is(err, hzclient.ErrLogin):
		return blind("it refuses the client; check cluster_name and the credentials", nil)
	case errors.Is(err, hzclient.ErrRefused):
		return blind("it will not give its metrics; enable them, and trust this host as Management Center", nil)
	case err != nil:
		return err
	}
	r.state(metrics, sheet)
	return nil
}

func (r *hazelcast) state(metrics []hzclient.Metric, sheet *sheet) {
	meanings := map[[2]string]facts.Fact{
		{"cluster", "size"}:                   facts.Members,
		{"partitions", "partitionCount"}:      facts.Partitions,
		{"partitions", "localPartitionCount"}: facts.Owned,
		{"partitions", "migrationQueueSize"}:  facts.Migrating,
		{"raft", "missingMembers"}:            facts.MissingVoters,
		{"raft.group", "term"}:                facts.Term,
		{"raft.group", "commitIndex"}:         facts.CommitIndex,
		{"raft.group", "lastApplied"}:         facts.AppliedIndex,
		{"raft.group", "memberCount"}:         facts.Voters,
	}
	for _, metric := range metrics {
		switch fact, known := meanings[[2]string{metric.Prefix, metric.Name}]; {
		case !known || metric.Value < 0:
		case !fact.OfGroup():
			sheet.count(fact, uint64(metric.Value))
		case metric.Tags["name"] != "":
			raft := sheet.group(metric.Tags["name"])
			raft.count(fact, uint64(metric.Value))
			raft.word(facts.Role, cmp.Or(strings.ToLower(metric.Tags["role"]), facts.Voter)) // 4.0 has no role tag
			sheet.count(facts.Delay, r.period)
		}
	}
}
