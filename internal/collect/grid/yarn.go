package grid

import (
	"context"
	"net/http"

	"github.com/ganglion/ganglion/internal/model/facts"
)

// yarn reads a ResourceManager or a NodeManager. Its members are the NodeManagers.
type yarn struct{ *endpoint }

func yarnSystem() system {
	return system{name: "yarn", url: "http://127.0.0.1:8088", params: append(loginParams(), tokenParams()...), open: openYARN}
}

func openYARN(e *endpoint, _ params) (reader, error) { return yarn{e}, nil }

func (r yarn) read(ctx context.Context, sheet *sheet) error {
	var info struct{ ClusterInfo struct{ HAState string } }
	err := r.getJSON(ctx, "/ws/v1/cluster/info", &info)
	switch state := info.ClusterInfo.HAState; {
	case status(err) == http.StatusNotFound:
		if err := r.readNodeManager(ctx, sheet); status(err) != http.StatusNotFound {
			return err
		}
	case status(err)/100 == 3 || err == nil && state != "" && state != "ACTIVE":
		sheet.word(facts.Duty, facts.Standby) // some redirect everything to the active one
		return nil
	case err != nil:
		return err
	}
	return r.readNodeCounts(ctx, sheet)
}

func (r yarn) readNodeManager(ctx context.Context, sheet *sheet) error {
	var info struct{ NodeInfo struct{ NodeHealthy *bool } }
	err := r.getJSON(ctx, "/ws/v1/node/info", &info)
	switch healthy := info.NodeInfo.NodeHealthy; {
	case err != nil:
		return err
	case healthy == nil:
		return unexpected("a NodeManager's")
	case !*healthy:
		return down("it fails its own health check")
	}
	sheet.word(facts.Duty, facts.Worker)
	return nil
}

func (r yarn) readNodeCounts(ctx context.Context, sheet *sheet) error {
	var reply struct{ ClusterMetrics bean }
	err := r.getJSON(ctx, "/ws/v1/cluster/metrics", &reply)
	nodes := reply.ClusterMetrics
	if status(err) == http.StatusNotFound {
		nodes, err = r.bean(ctx, "ResourceManager,name=ClusterMetrics")
	}
	if err != nil {
		return err
	}
	live, lost := nodes.count("activeNodes", "NumActiveNMs"), nodes.count("lostNodes", "NumLostNMs")
	unhealthy := nodes.count("unhealthyNodes", "NumUnhealthyNMs")
	if live == nil || lost == nil || unhealthy == nil {
		return unexpected("a ResourceManager's")
	}
	sheet.word(facts.Duty, facts.Active)
	sheet.count(facts.Members, *live)
	sheet.count(facts.DeadMembers, *lost+*unhealthy)
	return nil
}
