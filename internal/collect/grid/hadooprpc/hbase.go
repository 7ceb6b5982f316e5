package hadooprpc

import (
	"context"
	"net"
	"strconv"
	"time"

	"google.golang.org/protobuf/encoding/protowire"
)

// The services of HBase's daemons.
const (
	RegistryService     = "ClientMetaService"
	MasterService       = "MasterService"
	RegionServerService = "AdminService"
)

// MetaTable is the table that tells clients where every other region is.
const MetaTable = "hbase:meta"

// HBase returns a client of a master or a region server. It opens nothing.
func HBase(address, service string) *Client {
	return &Client{Address: address, dialect: hbase(service)}
}

// hbase follows RPC.proto. The calls below follow Registry.proto, Admin.proto and ClusterStatus.proto.
type hbase string

func (service hbase) preamble() []byte {
	connection := Message{}.With(1, Message{}.WithText(1, user)).WithText(2, string(service))
	// Version 0, and simple authentication.
	return append([]byte("HBas\x00\x50"), sized(connection)...)
}

func (hbase) request(id uint32, method string, param Message) []byte {
	const hasParam = 1
	return frame(Message{}.WithUint(1, uint64(id)).WithText(3, method).WithUint(4, hasParam), param)
}

func (hbase) outcome(header Message) (id uint32, class string) {
	return uint32(header.Uint(1)), header.Message(2).Text(1)
}

// Server is one run of an HBase daemon.
type Server struct {
	Address string
	Started uint64
}

func server(name Message) Server {
	return Server{net.JoinHostPort(name.Text(1), strconv.FormatUint(name.Uint(2), 10)), name.Uint(3)}
}

func servers(list Message, field protowire.Number) (all []Server) {
	for name := range list.Each(field) {
		all = append(all, server(name))
	}
	return all
}

func table(name Message) string { return name.Text(1) + ":" + name.Text(2) }

// Masters asks any daemon's RegistryService, from HBase 2.4 on, for the addresses of
// the masters. The active one's is empty while there is none.
func Masters(ctx context.Context, registry *Client) (active string, backups []string, err error) {
	reply, err := registry.Call(ctx, "GetMasters", nil)
	for entry := range reply.Each(1) {
		if address := server(entry.Message(1)).Address; entry.Uint(2) == 1 {
			active = address
		} else {
			backups = append(backups, address)
		}
	}
	return active, backups, err
}

// Status is what the active master knows.
type Status struct {
	Live, Dead  []Server
	Transitions []Transition
	// Regions counts those that should be open, by table. It is nil unless it was asked
	// for, and until the master has finished its start.
	Regions map[string]uint64
}

// Transition is a region that is on its way from one state or server to another.
type Transition struct {
	Since  time.Time // by the master's clock
	Failed bool      // its server has crashed, or it could not be opened
}

// ClusterStatus asks the MasterService. Counting the regions costs the master a walk over them all.
func ClusterStatus(ctx context.Context, master *Client, countRegions bool) (*Status, error) {
	const (
		deadServers, inTransition, serverNames, regionCounts = 3, 7, 10, 11 // options
		failedOpen, abnormallyClosed                         = 9, 15        // states
	)
	options := Message{}.WithUint(1, deadServers).WithUint(1, inTransition).WithUint(1, serverNames)
	if countRegions {
		options = options.WithUint(1, regionCounts)
	}
	reply, err := master.Call(ctx, "GetClusterStatus", options)
	if err != nil {
		return nil, err
	}
	cluster := reply.Message(1)
	status := &Status{Live: servers(cluster, 11), Dead: servers(cluster, 3)}
	for entry := range cluster.Each(4) {
		region := entry.Message(2)
		state := region.Uint(2)
		status.Transitions = append(status.Transitions, Transition{time.UnixMilli(int64(region.Uint(3))), state == failedOpen || state == abnormallyClosed})
	}
	for entry := range cluster.Each(12) {
		if status.Regions == nil {
			status.Regions = map[string]uint64{}
		}
		counts := entry.Message(2)
		split, closed, total := counts.Uint(2), counts.Uint(3), counts.Uint(5)
		status.Regions[table(entry.Message(1))] = total - min(total, split+closed)
	}
	return status, nil
}

// Ping succeeds if a RegionServerService runs and is not stopping.
func Ping(ctx context.Context, regionServer *Client) error {
	_, err := regionServer.Call(ctx, "GetServerInfo", nil)
	return err
}

// OpenRegions counts, by table, the regions that a RegionServerService serves.
func OpenRegions(ctx context.Context, regionServer *Client) (map[string]uint64, error) {
	reply, err := regionServer.Call(ctx, "GetOnlineRegion", nil)
	open := map[string]uint64{}
	for region := range reply.Each(1) {
		open[table(region.Message(2))]++
	}
	return open, err
}
