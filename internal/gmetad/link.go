package gmetad

import (
	"context"
	"crypto/tls"
	"fmt"
	"net"
	"strings"
	"sync"
	"text/tabwriter"
	"time"

	"github.com/ganglion/ganglion/conf"
	"github.com/ganglion/ganglion/internal/aggregate"
	"github.com/ganglion/ganglion/internal/control"
	"github.com/ganglion/ganglion/internal/link/keyring"
	"github.com/ganglion/ganglion/internal/source"
	"github.com/ganglion/ganglion/internal/source/hub"
)

// verdictsWithin is how long the present verdicts take to show that linked members are back.
const verdictsWithin = 8 * time.Second

// openHub comes after the aggregator. Without link_listen there is no hub, and no source of an earlier run is missed.
func (s *Server) openHub(settings *conf.Gmetad) {
	keys := keyring.In(settings.StateDir)
	users, revoke := func() map[string]int { return nil }, keys.Revoke
	if settings.Links.Listen != "" {
		s.hub = hub.New(hub.Options{
			Keyring: keys, Intake: linkIntake{s.aggregator, s}, Catalog: s.aggregator.Catalog(), Limits: s.aggregator.PollLimits, Budget: s.memory, Log: s.log,
		})
		s.reporters = append(s.reporters, s.hub)
		users, revoke = s.hub.Users, s.hub.Revoke
	}
	control.Handle(&s.commands, "list-tokens", func(_ context.Context, call *control.Call, _ any) error {
		table, err := ListTokens(keys, users())
		call.Say("%s", table)
		return err
	})
	control.Handle(&s.commands, "revoke-token", func(_ context.Context, call *control.Call, id string) error {
		if err := revoke(id); err != nil {
			return err
		}
		call.Changed("revoked the token %s", id)
		call.Say("Revoked.")
		return nil
	})
}

// ListTokens returns a table of the tokens, and how many links use each.
func ListTokens(keys keyring.Keyring, users map[string]int) (string, error) {
	grants, err := keys.List()
	var text strings.Builder
	table := tabwriter.NewWriter(&text, 0, 0, 2, ' ', 0)
	fmt.Fprint(table, "ID\tADMITS TO\tMADE\tLINKS")
	for _, grant := range grants {
		kind := "cluster"
		if grant.Grid {
			kind = "grid"
		}
		fmt.Fprintf(table, "\n%s\t%s %q\t%s\t%d", grant.ID, kind, grant.Name, time.Unix(grant.Made, 0).Format("2006-01-02 15:04 MST"), users[grant.ID])
	}
	_ = table.Flush() // A Builder takes everything.
	return text.String(), err
}

func (s *Server) linkService(settings *conf.Gmetad) service {
	links := settings.Links
	return service{
		directive: "link_listen", address: links.Listen, detail: [2]string{links.TLSCert, links.TLSKey},
		// The link has its own signs of life.
		open: func(address string) (net.Listener, error) {
			return (&net.ListenConfig{KeepAlive: -1}).Listen(s.ctx, "tcp", address)
		},
		prepare: func() (serveFunc, error) {
			own, err := keyring.In(settings.StateDir).Certificate()
			certificates := hub.Certificates{Own: own}
			if err == nil && links.TLSCert != "" {
				certificates.Site = siteCertificate(links)
				_, err = certificates.Site()
			}
			return func(ctx context.Context, listener net.Listener) {
				s.log.Info("taking links", "address", listener.Addr())
				s.hub.Serve(ctx, listener, certificates)
			}, err
		},
	}
}

// siteCertificate reads the files again each minute, as certificates get renewed. Half a renewal leaves the last one in use.
func siteCertificate(links conf.Links) func() (*tls.Certificate, error) {
	var mu sync.Mutex
	var last *tls.Certificate
	var read time.Time
	return func() (*tls.Certificate, error) {
		mu.Lock()
		defer mu.Unlock()
		if time.Since(read) > time.Minute {
			pair, err := tls.LoadX509KeyPair(links.TLSCert, links.TLSKey)
			if err != nil && last == nil {
				return nil, fmt.Errorf("link_tls_cert and link_tls_key: %w", err)
			} else if err == nil {
				last = &pair
			}
			read = time.Now()
		}
		return last, nil
	}
}

// linkIntake gives the hub's polls to the aggregator, and those of the past to the health history too.
type linkIntake struct {
	*aggregate.Aggregator
	server *Server
}

func (in linkIntake) Backfill(next func() []source.Linked) {
	s := in.server
	samples, verdicts := in.Aggregator.Backfill(linkedPast{s.history}), s.tracker.Backfill()
	for polls := next(); polls != nil; polls = next() {
		owed := false
		for _, poll := range polls {
			owed = owed || poll.Owed
		}
		verdicts.Observe(samples.Add(polls), polls[0].Time, owed)
	}
	samples.Close()
	s.running.Go(func() {
		select {
		case <-s.ctx.Done():
		case <-time.After(verdictsWithin):
		}
		if err := verdicts.Finish(context.WithoutCancel(s.ctx)); err != nil {
			s.log.Warn("cannot amend the health history", "error", err)
		}
	})
}
