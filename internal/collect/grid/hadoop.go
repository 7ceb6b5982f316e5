package grid

import (
	"cmp"
	"context"
	"errors"
	"net"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/ganglion/ganglion/internal/collect/grid/hadooprpc"
	"github.com/ganglion/ganglion/internal/model/facts"
)

// What HDFS, YARN and HBase have in common. The read uses a daemon's web port, where
// a request costs it milliseconds and most figures are up to 10 s old. The probe uses
// the RPC port that clients use, which is cheaper and up to date, and is what hangs
// when the daemon is overloaded. Where that port wants Kerberos, the web port has to do.

const (
	settingsKept  = 10 * time.Minute
	settingsRetry = time.Minute
	// listedPerSecond bounds the work of listing a master's workers: a list of 1,000
	// is fetched at most every 20 s.
	listedPerSecond = 50
	// longestStart is how long a master that does not serve yet counts as starting.
	longestStart = 5 * time.Minute
)

// daemon is a daemon's web port. Only the read may use its methods.
type daemon struct {
	*endpoint
	lastBean    int // the place, among identify's names, of the one found last
	lastSetting settings
	settingsDue time.Time
}

// identify returns the first that the daemon has of the beans that tell its kind.
// A daemon opens its web port before it has any of them, and is then starting: the
// bean is nil, and the service is one of those given, or empty if it is too early to tell.
func (d *daemon) identify(ctx context.Context, what string, services []string, names ...string) (found bean, service string, err error) {
	found, err = d.bean(ctx, slices.Concat(names[d.lastBean:], names[:d.lastBean])...)
	if found != nil {
		d.lastBean = slices.IndexFunc(names, found.is)
		return found, found.service(), nil
	}
	d.settingsDue = time.Time{} // A daemon that restarts may have been given new ones.
	if err != nil {
		return nil, "", err
	}
	others, err := d.beans(ctx, "qry="+beanPrefix+"*,name=JvmMetrics")
	for _, other := range others {
		if service = cmp.Or(other.service(), service); slices.Contains(services, service) {
			return nil, service, nil
		}
	}
	if service != "" {
		return nil, "", unexpected("that of " + what)
	}
	return nil, "", err
}

// settings is a daemon's configuration.
type settings map[string]string

// settings returns those that the daemon runs with, or none if it does not tell.
func (d *daemon) settings(ctx context.Context) settings {
	if time.Now().Before(d.settingsDue) {
		return d.lastSetting
	}
	var reply struct{ Properties []struct{ Key, Value string } }
	if err := d.getJSON(ctx, "/conf?format=json", &reply); err != nil {
		if !timedOut(err) {
			d.settingsDue = time.Now().Add(settingsRetry)
		}
		return d.lastSetting
	}
	d.lastSetting, d.settingsDue = settings{}, time.Now().Add(settingsKept)
	for _, property := range reply.Properties {
		// Of more than a thousand, these hold all that is needed.
		if key := property.Key; strings.Contains(key, "address") || strings.Contains(key, "hostname") ||
			strings.Contains(key, ".ha.") || strings.Contains(key, "nameservice") {
			d.lastSetting[key] = strings.TrimSpace(property.Value)
		}
	}
	return d.lastSetting
}

func (s settings) list(key string) []string {
	return strings.FieldsFunc(s[key], func(r rune) bool { return r == ',' || r <= ' ' })
}

// local returns where to reach a port of the daemon itself, or "" if that is no address.
func (d *daemon) local(address string) string {
	host, port, err := net.SplitHostPort(address)
	switch {
	case err != nil:
		return ""
	case !routable(host):
		return net.JoinHostPort(d.base.Hostname(), port)
	}
	return address
}

// routable is false for a host that only says to listen everywhere.
func routable(host string) bool { return host != "" && !net.ParseIP(host).IsUnspecified() }

// introduce states the addresses of a daemon and of the masters. A master adds its
// workers, if there is room for them all beside the other masters.
func introduce(sheet *sheet, own string, masters, workers []string) {
	if len(masters)+len(workers) <= facts.MaxPeers {
		masters = slices.Concat(masters, workers)
	}
	for _, address := range slices.Concat(masters, []string{own}) {
		switch host, _, _ := net.SplitHostPort(address); {
		case !routable(host):
		case address != own:
			sheet.peer(address)
		case len(sheet.ownAddresses) == 0:
			sheet.self(own)
		}
	}
}

// listDue reports whether a list of workers may be fetched again.
func listDue(fetched time.Time, length int) bool {
	return time.Since(fetched) >= time.Duration(length)*time.Second/listedPerSecond
}

// handover passes what the read found to the probe. It holds nil if the daemon cannot be read.
type handover[T any] struct{ atomic.Pointer[T] }

// put takes a read's outcome. What an earlier one found outlasts a slow reply, but
// not a daemon that is gone.
func (h *handover[T]) put(found *T, err error) {
	switch {
	case err == nil:
		h.Store(found)
	case !timedOut(err):
		h.Store(nil)
	}
}

// pulse is the probe of a daemon that cannot speak for its system. It only finds out
// whether an RPC port that used to answer still does.
type pulse struct{ answered string }

func (p *pulse) check(ctx context.Context, address string) error {
	if address == "" {
		return errNoAnswerHere
	}
	_, err := hadooprpc.Greet(ctx, address)
	if err == nil {
		p.answered = address
	}
	return stopped(err, p.answered == address)
}

// stopped is the outcome of such a probe, from the error of its call.
func stopped(err error, usedToAnswer bool) error {
	switch {
	case err == nil || !usedToAnswer || agentsFault(err):
		return errNoAnswerHere
	case timedOut(err):
		return down("no answer")
	case wraps[hadooprpc.Exception](err):
		return down("it refuses requests")
	}
	return down("cannot connect")
}

// cannotTell is the outcome of a probe that was answered and still leaves doubt. Unlike
// unreadable, it does not count as a rejection, after which probes are spaced out.
func cannotTell(sheet *sheet, cause string) error {
	sheet.word(facts.Serving, facts.Unknown)
	sheet.partialErr = unreadable(cause, nil)
	return errNoAnswerHere
}

// rpcPort keeps a client for whichever address the daemon has now.
type rpcPort struct {
	connect func(address, service string) *hadooprpc.Client
	service string
	client  *hadooprpc.Client
}

func (p *rpcPort) at(address string) *hadooprpc.Client {
	if p.client == nil || p.client.Address != address {
		p.close()
		p.client = p.connect(address, p.service)
	}
	return p.client
}

func (p *rpcPort) close() {
	if p.client != nil {
		p.client.Close()
	}
}

// unusable reports whether a call's error only shows that the web port must do.
func unusable(client *hadooprpc.Client, err error) bool {
	return errors.Is(err, hadooprpc.ErrRejected) || err != nil && !client.Answered() && !timedOut(err)
}

// warn states the troubles that are not empty, or that there are none.
func warn(sheet *sheet, troubles ...string) {
	troubles = slices.DeleteFunc(troubles, func(text string) bool { return text == "" })
	sheet.trouble(facts.Warning, len(troubles) > 0, strings.Join(troubles, "; "))
}

func when(condition bool, text string) string {
	if !condition {
		return ""
	}
	return text
}
