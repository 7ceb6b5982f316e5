package grid

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"strings"
	"sync/atomic"
	"time"

	"github.com/ganglion/ganglion/internal/model/facts"
)

// etcdLoginGap spaces out logins that fail. Each costs etcd a password hash and a line of log.
const etcdLoginGap = time.Minute

// etcd reads etcd 3.4 and later. Its probe is a linearizable read.
//
// With authentication on, newer releases give their status only after a login, some
// only to root. A login needs a quorum, and learners refuse it. So nothing depends
// on one: where the status is closed, the metrics page stands in for it.
type etcd struct {
	*etcdRPC
	view    atomic.Pointer[etcdView]
	loginAt time.Time // when one may next be tried
	refusal error     // of the last login
}

// etcdView is what the read tells the probe and the greetings.
type etcdView struct {
	access         etcdAccess
	proposesHealth bool
	learner        bool
	members        etcdMemberList
}

// etcdAccess is how much of the API is open to the agent.
type etcdAccess int

const (
	statusOpen   etcdAccess = iota
	statusClosed            // by authentication
	metricsOnly             // the url is one of --listen-metrics-urls
)

func etcdSystem() system {
	return system{name: "etcd", url: "http://127.0.0.1:2379", params: loginParams(), voter: true, open: openEtcd, discover: discoverEtcd}
}

func openEtcd(e *endpoint, _ params) (reader, error) {
	r := &etcd{etcdRPC: newEtcdRPC(e)}
	r.view.Store(&etcdView{})
	return r, nil
}

func (r *etcd) probe(ctx context.Context, sheet *sheet) error {
	view := r.view.Load()
	if view.access == metricsOnly {
		return r.probeHealth(ctx, view, sheet)
	}
	if err := r.probeLocally(ctx, view, sheet); timedOut(err) {
		return down("no answer") // This needs no other member.
	} else if err != nil {
		return err
	}
	switch err := hedged(ctx, r.linearizableRead); {
	case denied(err): // etcd checks the permission only when a majority has agreed to the read.
		return nil
	case refusedFor(err, "learner"):
		return errNoAnswerHere
	case refusedFor(err, "no leader"):
		return notServing("it has no leader")
	case wraps[etcdRefusal](err):
		return notServing("it refuses reads")
	default:
		return err
	}
}

// probeLocally finds the member's role and the alarms, which must not wait for the next read.
func (r *etcd) probeLocally(ctx context.Context, view *etcdView, sheet *sheet) error {
	if view.access == statusClosed {
		if view.proposesHealth {
			return nil
		}
		reason, err := r.etcdHealth(ctx, true)
		if err == nil {
			sheet.word(facts.Alarm, etcdAlarm(reason))
		}
		return err
	}
	status, err := r.status(ctx)
	if denied(err) {
		sheet.wantRead()
		return nil
	} else if err == nil {
		status.state(sheet, view.members.Members)
	}
	return err
}

func (r *etcd) probeHealth(ctx context.Context, view *etcdView, sheet *sheet) error {
	if view.proposesHealth || view.learner {
		return errNoAnswerHere
	}
	var reason atomic.Value
	err := hedged(ctx, func(ctx context.Context) error {
		found, err := r.etcdHealth(ctx, false)
		if err == nil {
			reason.CompareAndSwap(nil, found)
		}
		return err
	})
	if err != nil {
		return err
	}
	found, _ := reason.Load().(string)
	sheet.word(facts.Alarm, etcdAlarm(found))
	switch {
	case found == "":
		return nil
	case strings.Contains(found, "NO LEADER"):
		return notServing("it has no leader")
	case etcdAlarm(found) != facts.None:
		return notServing(etcdAlarm(found))
	}
	return notServing("it refuses reads")
}

func (r *etcd) read(ctx context.Context, sheet *sheet) error {
	view := *r.view.Load()
	var local etcdStatus
	statusErr := r.loggedIn(ctx, func() (err error) {
		local, err = r.status(ctx)
		return err
	})
	switch {
	case statusErr == nil:
		view.access = statusOpen
	case denied(statusErr):
		view.access = statusClosed
	case status(statusErr) == http.StatusNotFound:
		view.access = metricsOnly
	default:
		return statusErr
	}
	metrics, metricsErr := r.etcdMetrics(ctx)
	if statusErr != nil {
		if local = metrics.status; metricsErr != nil {
			return metricsErr
		}
	}
	var listErr error
	if view.access != metricsOnly && !local.IsLearner { // A learner refuses to list members.
		listErr = r.readMembers(ctx, &view)
	}
	if view.access == statusClosed {
		local.Header.ClusterID = view.members.Header.ClusterID
		if listErr == nil && !local.IsLearner {
			local.Term = view.members.Header.Term
		}
	}
	view.proposesHealth, view.learner = metrics.proposesHealth, local.IsLearner
	r.view.Store(&view)

	local.state(sheet, view.members.Members)
	view.members.state(sheet, local, metrics.inTouch, metricsErr == nil)
	if status(metricsErr) == http.StatusNotFound { // --listen-client-http-urls has moved the page
		metricsErr = nil
	}
	sheet.partialErr = cmp.Or(r.refusal, listErr, metricsErr)
	return nil
}

// readMembers keeps the last list if there is no new one.
func (r *etcd) readMembers(ctx context.Context, view *etcdView) error {
	err := r.loggedIn(ctx, func() error {
		list, err := r.memberList(ctx)
		if err == nil {
			view.members = list
		}
		return err
	})
	switch {
	case denied(err) && r.username == "":
		return unreadable("it lists its members only after a login; give username and password_file", nil)
	case denied(err):
		return unreadable("it lists its members only after a login, which needs a quorum", nil)
	}
	return err
}

// loggedIn makes a call, and makes it again after a login if etcd asks for one.
func (r *etcd) loggedIn(ctx context.Context, call func() error) error {
	err := call()
	if !needsLogin(err) {
		r.refusal = nil
		return err
	}
	if r.username == "" || time.Now().Before(r.loginAt) {
		return err
	}
	deadline, _ := ctx.Deadline()
	short, cancel := context.WithTimeout(ctx, time.Until(deadline)/2) // It hangs without a quorum.
	defer cancel()
	switch loginErr := r.logIn(short); {
	case loginErr == nil:
		r.refusal = nil
		return call()
	case refusedFor(loginErr, "authentication failed"):
		r.loginAt, r.refusal = time.Now().Add(etcdLoginGap), unreadable("the login failed; check username and password", nil)
	case setupMistake(loginErr) != "":
		r.refusal = loginErr
	case errors.Is(short.Err(), context.DeadlineExceeded):
		r.loginAt = time.Now().Add(defaultInterval)
	}
	return err
}

func (r *etcd) greet(ctx context.Context, peer *endpoint) error {
	for _, m := range r.view.Load().members.Members {
		if address := m.greetingURL(); address != nil && address.Host == peer.base.Host && address.Scheme != peer.base.Scheme {
			peer.base.Scheme = address.Scheme
		}
	}
	_, err := peer.getBytes(ctx, "/version", nil)
	return err
}
