package grid

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/ganglion/ganglion/internal/collect/grid/hzclient"
	"github.com/ganglion/ganglion/internal/model/facts"
)

const (
	// defaultMetricsPeriod is Hazelcast's hazelcast.diagnostics.metrics.period.seconds.
	defaultMetricsPeriod = 60
	// hazelcastCallers is how many members, oldest first, call all the others each
	// second. So what a member must answer does not grow with the cluster.
	hazelcastCallers = 7
)

// hazelcast watches a member by the client protocol. REST adds what that lacks, if it
// is on, and stands in when the member turns the client away.
type hazelcast struct {
	client  *hzclient.Client
	period  uint64
	rest    hazelcastREST
	backups hazelcastBackups
	groups  hazelcastGroups
	restCP  hazelcastRESTGroups // only the read uses it

	// Only the probe uses these.
	session *hzclient.Session
	members int
}

func hazelcastSystem() system {
	return system{
		name: "hazelcast", url: "http://127.0.0.1:5701", params: append(loginParams(), "cluster_name", "metrics_period", "backups"),
		open: openHazelcast, discover: discoverHazelcast,
	}
}

func openHazelcast(e *endpoint, given params) (reader, error) {
	period, periodErr := given.whole("metrics_period", defaultMetricsPeriod, maxSeconds)
	backups, backupsErr := given.whole("backups", 0, mostHazelcastBackups)
	r := &hazelcast{period: period, rest: hazelcastREST{endpoint: e}, backups: hazelcastBackups{configured: backups}}
	r.client = hzclient.New(e.dial, func() (hzclient.Login, error) {
		password, err := e.password.Reveal()
		return hzclient.Login{Cluster: cmp.Or(given["cluster_name"], "dev"), User: e.username, Password: password}, err
	})
	e.authorize = func(*http.Request) error { return nil } // the credentials are for the client protocol
	return r, cmp.Or(periodErr, backupsErr)
}

func (r *hazelcast) close() { r.client.Close() }

func (r *hazelcast) probe(ctx context.Context, sheet *sheet) error {
	return againIfHungUp(ctx, sheet, r.probeSession)
}

func (r *hazelcast) read(ctx context.Context, sheet *sheet) error {
	return againIfHungUp(ctx, sheet, r.readSession)
}

// againIfHungUp finds out at once whether a member whose connection has ended is down.
func againIfHungUp(ctx context.Context, found *sheet, call func(context.Context, *sheet) error) error {
	if err := call(ctx, found); !errors.Is(err, hzclient.ErrHungUp) {
		return err
	}
	*found = sheet{}
	return call(ctx, found)
}

// probeSession has the member call every other. Each partition has its owner and backups on
// different members, so one that does not answer holds up clients until it is dropped.
func (r *hazelcast) probeSession(ctx context.Context, sheet *sheet) error {
	session, err := r.client.Session(ctx)
	switch {
	case errors.Is(err, hzclient.ErrNotActive):
		sheet.word(facts.Phase, facts.Starting)
		return errNoAnswerHere
	case turnedAway(err):
		return r.rest.standIn(explainHazelcast(err))
	case err != nil:
		return err
	}
	if session != r.session {
		if r.session != nil {
			r.rest.retryNow()
			r.backups.reconnected()
		}
		r.session = session
	}
	var asking sync.WaitGroup
	var answers map[string]error
	asking.Go(func() { answers = r.groups.ask(ctx, session) })
	err = callHazelcast(ctx, session)
	asking.Wait()

	view := session.View()
	if errors.Is(err, hzclient.ErrNotActive) {
		sheet.word(facts.Phase, facts.Leaving)
		return errNoAnswerHere
	}
	sheet.word(facts.Phase, facts.Running)
	r.stateView(view, sheet)
	r.backups.state(view, sheet)
	r.groups.state(answers, err == nil || errors.Is(err, errNoAnswerHere), sheet)
	// A member that is lite, or is still joining, holds up the call but no client.
	holdsNothing := func(m hzclient.Member) bool { return m.Lite || view.Owned != nil && view.Owned[m.UUID] == 0 }
	if timedOut(err) && slices.ContainsFunc(view.Members, holdsNothing) {
		return unreadable("a member does not answer, but it may be one that holds no data", err)
	}
	return explainHazelcast(err)
}

func callHazelcast(ctx context.Context, session *hzclient.Session) error {
	if view := session.View(); view.Index(view.Self) >= hazelcastCallers {
		return cmp.Or(session.Ping(ctx), errNoAnswerHere)
	}
	switch err := session.CallAll(ctx); {
	case errors.Is(err, hzclient.ErrNotActive):
		// All have answered, and one is shutting down. It hands over its partitions first.
		return session.Ping(ctx)
	case errors.Is(err, hzclient.ErrPassive):
		return notServing(hazelcastPassive)
	default:
		return err
	}
}

const hazelcastPassive = "the cluster is in the passive state"

func (r *hazelcast) stateView(view hzclient.View, sheet *sheet) {
	if len(view.Members) != r.members {
		r.members = len(view.Members)
		sheet.wantRead()
	}
	if len(view.Members) == 0 {
		return
	}
	sheet.count(facts.Members, uint64(len(view.Members)))
	ownerless := view.Partitions
	for _, member := range view.Members {
		ownerless -= view.Owned[member.UUID]
		if member.UUID == view.Self {
			sheet.self(member.Address)
		} else {
			sheet.peer(member.Address)
		}
	}
	if view.Owned != nil {
		sheet.count(facts.Partitions, uint64(view.Partitions))
		sheet.count(facts.Owned, uint64(view.Owned[view.Self]))
		sheet.count(facts.Unavailable, uint64(max(0, ownerless)))
	}
}

// turnedAway says whether the member is there, but will not have the client.
func turnedAway(err error) bool {
	state, _ := diagnose(err)
	return err != nil && state != facts.Down && !errors.Is(err, hzclient.ErrNotActive)
}

func explainHazelcast(err error) error {
	switch {
	case errors.Is(err, hzclient.ErrLogin):
		return unreadable("it refuses the client; check cluster_name and the credentials", nil)
	case errors.Is(err, hzclient.ErrRefused):
		return unreadable("it refuses the client's request; grant the transaction permission", nil)
	}
	return err
}

func (r *hazelcast) readSession(ctx context.Context, sheet *sheet) error {
	session, err := r.client.Session(ctx)
	switch {
	case turnedAway(err):
		return r.readByREST(ctx, sheet, explainHazelcast(err))
	case err == nil:
		err = session.Ping(ctx)
	}
	if err == nil && session.Legacy() {
		r.readLegacy(ctx, session, sheet)
	} else if err == nil {
		err = r.readMetrics(ctx, session, sheet)
	}
	if errors.Is(err, hzclient.ErrNotActive) {
		return nil // the probe says so
	}
	return err
}

// readLegacy reads Hazelcast 3, which has no metrics.
func (r *hazelcast) readLegacy(ctx context.Context, session *hzclient.Session, sheet *sheet) {
	live := map[string]bool{}
	for _, member := range session.View().Members {
		live[member.UUID] = true
	}
	sheet.partialErr = r.restCP.read(ctx, r.rest.endpoint, live, sheet)
	r.groups.setHosted(r.restCP.identify(sheet.heldGroups()), 0, sheet)
	r.backups.wantHealth(sheet)
}

func (r *hazelcast) readByREST(ctx context.Context, sheet *sheet, refusal error) error {
	half, cancel := halfOf(ctx)
	defer cancel()
	health, err := r.rest.health(half)
	sheet.partialErr = refusal
	switch state, _ := diagnose(err); {
	case timedOut(err):
		sheet.groupsUnknown = true
		return nil // it turned the client away, so it runs, and the probe tells of the hang
	case err != nil && state == facts.Down:
		return err
	case err != nil && errors.Is(refusal, hzclient.ErrHungUp):
		return unreadable("it answers neither the client protocol nor REST; check url", nil)
	case err != nil:
		return refusal
	case health.NodeState != "ACTIVE" && health.ClusterState != "PASSIVE":
		return down("it is starting or shutting down")
	}
	sheet.count(facts.Members, health.ClusterSize)
	sheet.count(facts.Migrating, health.MigrationQueueSize)
	sheet.safe(health.ClusterSafe)
	sheet.trouble(facts.Alarm, health.ClusterState == "PASSIVE", hazelcastPassive)
	sheet.partialErr = cmp.Or(r.restCP.read(ctx, r.rest.endpoint, nil, sheet), refusal)
	return nil
}

func (r *hazelcast) readMetrics(ctx context.Context, session *hzclient.Session, sheet *sheet) error {
	state, err := session.ClusterState(ctx)
	var metrics []hzclient.Metric
	if err == nil {
		metrics, err = session.Metrics(ctx, func(prefix, name string) bool {
			return prefix == "partitions" || strings.HasPrefix(prefix, "raft") ||
				prefix == "map" && (name == "backupCount" || name == "ownedEntryCount")
		})
	}
	switch {
	case errors.Is(err, hzclient.ErrRefused), errors.Is(err, hzclient.ErrPassive):
		sheet.partialErr, sheet.groupsUnknown = unreadable("it will not give its metrics; enable them, and trust this host as Management Center", nil), true
		return nil
	case timedOut(err): // They wait behind a join, which holds up no client.
		sheet.partialErr, sheet.groupsUnknown = unreadable("it is slow to give its metrics", nil), true
		return nil
	case err != nil:
		return err
	}
	sheet.trouble(facts.Alarm, state == hzclient.Passive, hazelcastPassive)
	r.stateMetrics(metrics, sheet)
	r.backups.noteMetrics(metrics, state == hzclient.Active)
	r.backups.wantHealth(sheet)
	r.groups.noteMetrics(metrics, sheet)
	return nil
}

func (r *hazelcast) stateMetrics(metrics []hzclient.Metric, sheet *sheet) {
	meanings := map[[2]string]facts.Fact{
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

// survey makes the calls that wait for other members. The probe tells of it if they hang.
func (r *hazelcast) survey(ctx context.Context, sheet *sheet) error {
	ctx, cancel := context.WithTimeout(ctx, 4*time.Second)
	defer cancel()
	session, _ := r.client.Session(ctx)
	if session == nil {
		return nil
	}
	var identifying sync.WaitGroup
	defer identifying.Wait()
	identifying.Go(func() { r.groups.identify(ctx, session, r.rest.endpoint) })
	asked := time.Now()
	if health, err := r.rest.health(ctx); err == nil {
		r.backups.noteHealth(health, asked)
		if session.Legacy() {
			sheet.count(facts.Migrating, health.MigrationQueueSize)
		}
	}
	return nil
}

// halfOf gives one request half of the time that is left.
func halfOf(ctx context.Context) (context.Context, context.CancelFunc) {
	deadline, _ := ctx.Deadline()
	return context.WithTimeout(ctx, time.Until(deadline)/2)
}
