package grid

import (
	"context"
	"math"

	"github.com/ganglion/ganglion/internal/model/facts"
)

// hBase reads a master or a region server. Its members are the region servers.
type hBase struct{ *endpoint }

func hbaseSystem() system {
	return system{name: "hbase", url: "http://127.0.0.1:16010", params: append(loginParams(), tokenParams()...), open: openHBase}
}

func openHBase(e *endpoint, _ params) (reader, error) { return hBase{e}, nil }

func (r hBase) read(ctx context.Context, sheet *sheet) error {
	server, err := r.bean(ctx, "HBase,name=Master,sub=Server", "HBase,name=RegionServer,sub=Server")
	switch active := server.text("tag.isActiveMaster"); {
	case err != nil:
		return err
	case server == nil:
		return unexpected("that of an HBase master or region server")
	case active == "":
		sheet.word(facts.Duty, facts.Worker)
		sheet.countIf(facts.Owned, server.count("regionCount"))
		return nil
	case active != "true":
		sheet.word(facts.Duty, facts.Standby)
		return nil
	}
	sheet.word(facts.Duty, facts.Active)
	live := server.count("numRegionServers")
	sheet.countIf(facts.Members, live)
	sheet.countIf(facts.DeadMembers, server.count("numDeadRegionServers"))
	if load, ok := server["averageLoad"].(float64); ok && load >= 0 && live != nil {
		sheet.count(facts.Partitions, uint64(math.Round(load*float64(*live))))
	}
	// The second spelling is HBase 1's.
	assignment, err := r.bean(ctx, "HBase,name=Master,sub=AssignmentManager", "HBase,name=Master,sub=AssignmentManger")
	sheet.countIf(facts.Migrating, assignment.count("ritCount"))
	sheet.countIf(facts.Unavailable, assignment.count("ritCountOverThreshold"))
	sheet.lapse = err
	return nil
}
