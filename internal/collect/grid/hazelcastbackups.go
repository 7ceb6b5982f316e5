package grid

import (
	"cmp"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/ganglion/ganglion/internal/collect/grid/hzclient"
	"github.com/ganglion/ganglion/internal/model/facts"
)

const (
	defaultHazelcastBackups = 1
	mostHazelcastBackups    = 6
	// metricsCatchUp is how long after a member has gone the metrics surely show the
	// migrations that follow. They are collected every 5 s.
	metricsCatchUp = 7 * time.Second
	// lossTold is how long a loss of data is stated. gmetad keeps it from then on.
	lossTold = 30 * time.Second
)

// hazelcastBackups follows whether every backup is in place, and whether data was lost.
// Hazelcast calls a cluster unsafe during any migration, but the migrations that follow
// a join copy before they delete. Only a departure leaves partitions short of backups.
type hazelcastBackups struct {
	configured uint64 // by the param, or 0

	mu         sync.Mutex
	view       hzclient.View // at the last probe
	safe       *bool         // nil until the cluster has been seen at rest
	leftAt     time.Time     // when a member last left
	checked    bool          // REST's health check answers
	hasMetrics bool
	// unsafe counts the health checks in a row that said so with no migration to explain it.
	unsafe    int
	unsettled bool    // the last health check said unsafe
	fewest    *uint64 // backups of any map with entries here
	lostAt    time.Time
}

// reconnected starts afresh, as a new session counts from zero and may have missed events.
func (b *hazelcastBackups) reconnected() {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.view, b.safe = hzclient.View{}, nil
}

func (b *hazelcastBackups) state(view hzclient.View, sheet *sheet) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if view.Departures != b.view.Departures {
		b.leftAt = time.Now()
		if b.checked || b.hasMetrics {
			b.safe = new(false)
		}
	}
	backups := cmp.Or(b.configured, defaultHazelcastBackups)
	if b.configured == 0 && b.fewest != nil {
		backups = min(*b.fewest, mostHazelcastBackups)
	}
	if !slices.Equal(view.CopiesLost[backups:], b.view.CopiesLost[backups:]) {
		b.lostAt = time.Now()
	}
	b.view = view
	// Only the oldest member has a queue of migrations to go by.
	if b.safe != nil && (b.checked || view.Index(view.Self) == 0) {
		sheet.safe(*b.safe)
	}
	sheet.trouble(facts.DataLoss, time.Since(b.lostAt) < lossTold, "partitions lost their owner and all their backups at once")
}

// noteMetrics takes an empty queue of migrations to mean that the backups are in place,
// unless the health check can say.
func (b *hazelcastBackups) noteMetrics(metrics []hzclient.Metric, migrationsAllowed bool) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.hasMetrics = true
	filled := map[string]bool{}
	for _, m := range metrics {
		switch {
		case m.Name == "migrationQueueSize" && m.Value == 0:
			if migrationsAllowed && !b.checked && time.Since(b.leftAt) > metricsCatchUp {
				b.safe = new(true)
			}
		case m.Name == "ownedEntryCount" && m.Value > 0:
			// Hazelcast's own maps start with two underscores.
			filled[m.Tags["name"]] = !strings.HasPrefix(m.Tags["name"], "__")
		}
	}
	var counts []uint64
	for _, m := range metrics {
		if m.Name == "backupCount" && filled[m.Tags["name"]] {
			counts = append(counts, uint64(m.Value))
		}
	}
	if len(counts) > 0 {
		b.fewest = new(slices.Min(counts))
	}
}

func (b *hazelcastBackups) noteHealth(health hazelcastHealth, asked time.Time) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if !b.checked {
		b.safe = nil // it was inferred
	}
	b.checked, b.unsettled = true, !health.ClusterSafe
	// A write on its way to a backup makes one check say unsafe.
	if b.unsafe++; health.ClusterSafe || health.MigrationQueueSize > 0 || b.view.Index(b.view.Self) != 0 {
		b.unsafe = 0
	}
	if health.ClusterSafe && asked.After(b.leftAt) {
		b.safe = new(true)
	} else if b.unsafe > 1 {
		b.safe = new(false)
	}
}

// wantHealth calls for the health check while its answer is about to change.
func (b *hazelcastBackups) wantHealth(sheet *sheet) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.checked && (b.unsettled || b.safe == nil || !*b.safe) {
		sheet.wantSurvey()
	}
}
