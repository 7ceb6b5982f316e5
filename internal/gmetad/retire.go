package gmetad

import (
	"context"
	"errors"
	"strings"

	"github.com/ganglion/ganglion/internal/control"
	"github.com/ganglion/ganglion/internal/health"
	"github.com/ganglion/ganglion/internal/model"
)

func (s *Server) retire(_ context.Context, call *control.Call, r health.Retirement) error {
	// Verdicts write a member of another cluster as cluster/host.
	host, _, _ := strings.Cut(r.Host, "@")
	if slash := strings.LastIndex(host, "/"); slash >= 0 {
		r.Cluster, r.Host = r.Host[:slash], r.Host[slash+1:]
	}
	if !s.tracker.Retire(r) {
		return errors.New("gmetad expects no such member; give the names as `gstat --health` shows them")
	}
	call.Changed("retired %s", strings.Join(strings.Fields(r.Cluster+" "+r.Instance+" "+r.Host), "/"))
	call.Say("Retired. It is expected again if it reports again.")
	return nil
}

func (s *Server) acknowledge(_ context.Context, call *control.Call, a health.Acknowledgement) error {
	if !s.tracker.Acknowledge(a) {
		return errors.New("gmetad knows of no loss of data there; give the names as `gstat --health` shows them")
	}
	call.Changed("acknowledged a possible loss of data in %s/%s", a.Cluster, a.Instance)
	call.Say("Acknowledged.")
	return nil
}

// gridWithoutRetired keeps a parent gmetad, and scripts, from counting a retired host as down.
func (s *Server) gridWithoutRetired() *model.Grid {
	return s.tracker.WithoutRetired(s.aggregator.Grid())
}
