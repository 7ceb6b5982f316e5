package agent

import (
	"context"
	"errors"
	"net"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"
)

const (
	concurrentLookups = 32
	lookupLimit       = 10 * time.Second
)

// lookUpNames finds the names of the table's hosts, away from the receivers.
func (a *Agent) lookUpNames(ctx context.Context) {
	var lookups errgroup.Group
	lookups.SetLimit(concurrentLookups)
	defer func() { _ = lookups.Wait() }()
	for ctx.Err() == nil {
		if ip, ok := a.table.NextUnnamed(); ok {
			lookups.Go(func() error {
				a.lookUpName(ctx, ip)
				return nil
			})
			continue
		}
		select {
		case <-ctx.Done():
		case <-a.unnamed:
		}
	}
}

func (a *Agent) lookUpName(ctx context.Context, ip string) {
	limited, cancel := context.WithTimeout(ctx, lookupLimit)
	defer cancel()
	names, err := net.DefaultResolver.LookupAddr(limited, ip)
	if len(names) > 0 {
		a.table.Name(ip, strings.TrimSuffix(names[0], "."), true, a.now())
		return
	}
	failure, _ := errors.AsType[*net.DNSError](err)
	answered := failure == nil || failure.IsNotFound
	a.table.Name(ip, "", answered, a.now())
	if !answered {
		a.log.Debug("cannot look up a host's name and will try again", "address", ip, "error", err)
	}
}
