package grid

import (
	"context"
	"encoding/json"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/ganglion/ganglion/internal/model/facts"
)

// hazelcastRetry spaces out requests to what is switched off, as a member logs each.
const hazelcastRetry = time.Minute

// hazelcastREST asks for a member's health check, which is off by default. That compares
// every backup with its partition, so it is costly, and hangs while any member does.
type hazelcastREST struct {
	endpoint *endpoint

	mu       sync.Mutex
	works    bool
	last     error // of the latest request
	offFor   time.Duration
	offUntil time.Time
}

type hazelcastHealth struct {
	NodeState, ClusterState string
	ClusterSafe             bool
	MigrationQueueSize      uint64
	ClusterSize             uint64
}

func (r *hazelcastREST) health(ctx context.Context) (hazelcastHealth, error) {
	r.mu.Lock()
	off, last := time.Now().Before(r.offUntil), r.last
	r.mu.Unlock()
	if off {
		return hazelcastHealth{}, last
	}
	health, err := r.fetch(ctx)
	r.mu.Lock()
	defer r.mu.Unlock()
	r.last, r.works = err, r.works || err == nil
	if state, _ := diagnose(err); !r.works && state != facts.Down {
		r.offFor = min(max(2*r.offFor, hazelcastRetry), time.Hour)
		r.offUntil = time.Now().Add(r.offFor)
	}
	return health, err
}

func (r *hazelcastREST) fetch(ctx context.Context) (health hazelcastHealth, err error) {
	reply, err := r.endpoint.getBytes(ctx, "/hazelcast/health", nil)
	if err != nil {
		return health, err
	}
	if json.Unmarshal(reply, &health) != nil { // Hazelcast 3
		line := fields(strings.ReplaceAll(string(reply), "Hazelcast::", ""), "=")
		health = hazelcastHealth{NodeState: line["NodeState"], ClusterState: line["ClusterState"], ClusterSafe: line["ClusterSafe"] == "TRUE"}
		health.MigrationQueueSize, _ = strconv.ParseUint(line["MigrationQueueSize"], 10, 64)
		health.ClusterSize, _ = strconv.ParseUint(line["ClusterSize"], 10, 64)
	}
	if health.NodeState == "" {
		return health, unexpected("Hazelcast's")
	}
	return health, nil
}

// retryNow is for a member that may have come back with other settings.
func (r *hazelcastREST) retryNow() {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.offFor, r.offUntil = 0, time.Time{}
}

// standIn answers for a probe that the member turned away, with the latest health check.
func (r *hazelcastREST) standIn(refusal error) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.works && (r.last == nil || timedOut(r.last)) {
		return r.last
	}
	return refusal
}
