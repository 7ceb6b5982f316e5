package grid

import (
	"context"
	"fmt"
	"net/netip"
	"os"
	"path/filepath"
	"sync"

	psnet "github.com/shirou/gopsutil/v4/net"
	psprocess "github.com/shirou/gopsutil/v4/process"
)

// processes lists what runs on this machine. What may not be read of a process is left empty.
func processes(ctx context.Context) ([]process, error) {
	all, err := psprocess.ProcessesWithContext(ctx)
	if err != nil {
		return nil, fmt.Errorf("listing the processes: %w", err)
	}
	ownNetwork, _ := os.Readlink("/proc/self/ns/net")
	var running []process
	for _, found := range all {
		args, _ := found.CmdlineSliceWithContext(ctx)
		if len(args) == 0 {
			continue
		}
		p := process{pid: found.Pid, name: filepath.Base(args[0]), args: args[1:], root: fmt.Sprintf("/proc/%d/root", found.Pid)}
		p.environ, _ = found.EnvironWithContext(ctx)
		p.dir, _ = found.CwdWithContext(ctx)
		if _, err := os.Stat(p.root); err != nil {
			p.root = "/"
		}
		network, _ := os.Readlink(fmt.Sprintf("/proc/%d/ns/net", found.Pid))
		p.isolated = network != "" && ownNetwork != "" && network != ownNetwork
		p.listening = sync.OnceValue(func() []netip.AddrPort { return listeningPorts(ctx, p) })
		running = append(running, p)
	}
	return running, nil
}

// listeningPorts gives those of the whole machine for a process whose own are hidden.
func listeningPorts(ctx context.Context, p process) (ports []netip.AddrPort) {
	sockets, err := psnet.ConnectionsPidWithoutUidsWithContext(ctx, "tcp", p.pid)
	if err != nil || len(sockets) == 0 && p.dir == "" {
		sockets, _ = psnet.ConnectionsWithoutUidsWithContext(ctx, "tcp")
	}
	for _, socket := range sockets {
		if ip, err := netip.ParseAddr(socket.Laddr.IP); err == nil && socket.Status == "LISTEN" {
			ports = append(ports, netip.AddrPortFrom(ip, uint16(socket.Laddr.Port)))
		}
	}
	return ports
}
