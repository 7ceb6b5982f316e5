//go:build linux

package main

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"slices"
)

// throughAny tries every founding member at once, as a client that knows them all and
// does not wait for one that is slow. It succeeds if any attempt does.
func (l *Lab) throughAny(attempt func(context.Context, *Machine) error) func(context.Context) error {
	founders := slices.Clone(l.Machines)
	return func(ctx context.Context) error {
		outcomes := make(chan error, len(founders))
		for _, m := range founders {
			go func() { outcomes <- attempt(ctx, m) }()
		}
		var all error
		for range founders {
			err := <-outcomes
			if err == nil {
				return nil
			}
			all = errors.Join(all, err)
		}
		return all
	}
}

// sendJSON makes a request from the client's machine, and decodes the reply.
func (l *Lab) sendJSON(ctx context.Context, method, url string, header http.Header, body, into any) error {
	encoded, err := json.Marshal(body)
	if err != nil {
		return err
	}
	request, err := http.NewRequestWithContext(ctx, method, url, bytes.NewReader(encoded))
	if err != nil {
		return err
	}
	if header != nil {
		request.Header = header
	}
	reply, err := l.HTTP.Do(request)
	if err != nil {
		return err
	}
	defer reply.Body.Close()
	if err := refusal(reply); err != nil {
		return err
	}
	return json.NewDecoder(reply.Body).Decode(into)
}

// machineWhere returns the first machine that passes a test.
func (l *Lab) machineWhere(test func(*Machine) bool) (*Machine, error) {
	if at := slices.IndexFunc(l.Machines, test); at >= 0 {
		return l.Machines[at], nil
	}
	return nil, errors.New("no machine leads")
}

// loseMajority has most machines die with their agents, and leaves the leader believing that it leads.
func loseMajority(l *Lab) {
	befall(func(l *Lab) []*Machine { return l.Followers()[:len(l.Machines)/2+1] }, (*Machine).Die, (*Machine).Revive)(l)
}
