//go:build !portable

package machine

import (
	"bytes"
	"encoding/binary"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"

	"golang.org/x/sys/unix"
)

// netlinkLinks describes the interfaces of this process's network namespace.
func netlinkLinks() (map[string]linkInfo, error) {
	dump, err := syscall.NetlinkRIB(unix.RTM_GETLINK, unix.AF_UNSPEC)
	if err != nil {
		return nil, err
	}
	messages, err := syscall.ParseNetlinkMessage(dump)
	names, described, links := map[uint32]string{}, map[string]attributes{}, map[string]linkInfo{}
	for _, message := range messages {
		var header unix.IfInfomsg
		size, short := binary.Decode(message.Data, binary.NativeEndian, &header)
		if message.Header.Type != unix.RTM_NEWLINK || short != nil {
			continue
		}
		link := parseAttributes(message.Data[size:])
		name := link.text(unix.IFLA_IFNAME)
		names[uint32(header.Index)], described[name] = name, link
		links[name] = linkInfo{role: netlinkRole(header, link), index: int(header.Index)}
	}
	for name, link := range links {
		link.master = names[described[name].number(unix.IFLA_MASTER)]
		if link.role == internal {
			link.parent = names[described[name].number(unix.IFLA_LINK)]
		}
		links[name] = link
	}
	return links, err
}

func netlinkRole(header unix.IfInfomsg, link attributes) role {
	kind := parseAttributes(link[unix.IFLA_LINKINFO]).text(unix.IFLA_INFO_KIND)
	switch {
	case header.Flags&unix.IFF_LOOPBACK != 0, slices.Contains(internalKinds, kind):
		return internal
	// An InfiniBand partition names its parent, but is not counted there.
	case kind == "", kind == "ipoib", link[unix.IFLA_PARENT_DEV_NAME] != nil:
		return hardware
	case link[unix.IFLA_LINK_NETNSID] != nil:
		return peered
	case link.number(unix.IFLA_LINK) != 0:
		return internal
	}
	return tunnel
}

// internalKinds are internal whatever else is said of them. The ports of an
// embedded switch (dsa) are hardware, but all pass through one other adapter.
var internalKinds = []string{"bridge", "bond", "team", "openvswitch", "vrf", "dummy", "ifb", "dsa"}

// attributes is a netlink message's attributes by type. Package syscall reads only the outermost.
type attributes map[uint16][]byte

func parseAttributes(data []byte) attributes {
	found := attributes{}
	for len(data) >= unix.SizeofRtAttr {
		size := int(binary.NativeEndian.Uint16(data))
		if size < unix.SizeofRtAttr || size > len(data) {
			break
		}
		found[binary.NativeEndian.Uint16(data[2:])&^unix.NLA_F_NESTED] = data[unix.SizeofRtAttr:size]
		data = data[min(len(data), (size+unix.RTA_ALIGNTO-1)&^(unix.RTA_ALIGNTO-1)):]
	}
	return found
}

func (a attributes) text(kind uint16) string { return string(bytes.TrimRight(a[kind], "\x00")) }

func (a attributes) number(kind uint16) uint32 {
	if len(a[kind]) < 4 {
		return 0
	}
	return binary.NativeEndian.Uint32(a[kind])
}

// sysfsLinks describes the interfaces from /sys/class/net.
func (m *Machine) sysfsLinks(interfaces map[string]Interface) map[string]linkInfo {
	links, names, peers := make(map[string]linkInfo, len(interfaces)), map[int]string{}, map[int]int{}
	for name := range interfaces {
		dir := "sys/class/net/" + name
		link := linkInfo{role: m.sysfsRole(name, dir)}
		link.index, _ = strconv.Atoi(m.Word(dir + "/ifindex"))
		peers[link.index], _ = strconv.Atoi(m.Word(dir + "/iflink"))
		if master, err := os.Readlink(m.Path(dir + "/master")); err == nil {
			link.master = filepath.Base(master)
		}
		links[name], names[link.index] = link, name
	}
	for name, link := range links {
		switch peer := peers[link.index]; {
		case peer == link.index:
		case link.role == internal:
			link.parent = names[peer]
		case link.role == peered && peers[peer] == link.index:
			link.role = internal // Both ends of the pair are here.
		}
		links[name] = link
	}
	return links
}

func (m *Machine) sysfsRole(name, dir string) role {
	entries, _ := os.ReadDir(m.Path(dir))
	has := func(prefix string) bool {
		return slices.ContainsFunc(entries, func(entry os.DirEntry) bool { return strings.HasPrefix(entry.Name(), prefix) })
	}
	uevent, _ := m.Read(dir + "/uevent")
	kind := string(bytes.TrimSpace(labelled(uevent, "DEVTYPE=")))
	flags, _ := strconv.ParseUint(m.Word(dir+"/flags"), 0, 32)
	switch {
	case name == "lo", flags&unix.IFF_LOOPBACK != 0, slices.Contains(internalKinds, kind):
		return internal
	case has("device"):
		return hardware
	case has("lower_"), has("bridge"), has("bonding"), m.exists(m.process() + "/net/vlan/" + name):
		return internal
	case len(entries) == 0 && strings.HasPrefix(name, "bond"): // Without sysfs, stock's rule is all that is left.
		return internal
	case m.Word(dir+"/type") != strconv.Itoa(unix.ARPHRD_ETHER), has("tun_flags"), kind != "" && kind != "vlan":
		return tunnel
	case flags&unix.IFF_NOARP != 0 && m.Word(dir+"/iflink") == m.Word(dir+"/ifindex"): // a dummy or an ifb
		return internal
	}
	return peered
}
