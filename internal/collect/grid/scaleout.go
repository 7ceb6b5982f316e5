package grid

import (
	"context"
	"slices"

	"github.com/ganglion/ganglion/internal/model/facts"
)

// scaleOut reads the Management REST Service of ScaleOut StateServer and hServer.
// It is written from the vendor's documentation, and has never met the product.
type scaleOut struct{ *endpoint }

type scaleOutHost struct {
	IsLocal bool
	Status  string
}

func (h scaleOutHost) active() bool { return h.Status == "Active" }

func scaleOutSystem() system {
	return system{name: "scaleout", url: "http://127.0.0.1:4000", params: append(loginParams(), tokenParams()...), open: openScaleOut}
}

func openScaleOut(e *endpoint, _ params) (reader, error) { return scaleOut{e}, nil }

func (r scaleOut) read(ctx context.Context, sheet *sheet) error {
	var store struct {
		Status  string
		NumPart *uint64
	}
	var hosts []scaleOutHost
	if err := r.getJSON(ctx, "/api/v1/store", &store); err != nil {
		return err
	}
	if err := r.getJSON(ctx, "/api/v1/hosts", &hosts); err != nil {
		return err
	}
	switch {
	case store.Status == "Inactive":
		return down("its store is inactive")
	case store.Status != "Active" && store.Status != "Not Ready":
		return unreadable("it does not know its store's status", nil)
	case store.Status == "Active" && slices.ContainsFunc(hosts, func(h scaleOutHost) bool { return h.IsLocal && !h.active() }):
		return down("the host is not active in the store")
	}
	active := countWhere(hosts, scaleOutHost.active)
	sheet.count(facts.Members, active)
	sheet.count(facts.DeadMembers, uint64(len(hosts))-active)
	sheet.countIf(facts.Partitions, store.NumPart)
	sheet.trouble(facts.Alarm, store.Status == "Not Ready", "the store is not ready")
	return nil
}
