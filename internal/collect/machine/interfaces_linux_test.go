//go:build !portable

package machine

import (
	"maps"
	"os"
	"path"
	"slices"
	"strings"
	"testing"

	"github.com/ganglion/ganglion/internal/collect/collecttest"
	"github.com/ganglion/ganglion/internal/testbed"
)

// counted returns the interfaces that count on a made-up machine. Each is given
// as its name and its files in sysfs, such as "eth0 device master=br0".
func counted(t *testing.T, routes string, interfaces ...string) string {
	root, dev := collecttest.NewRoot(t), ""
	for _, line := range interfaces {
		words := strings.Fields(line)
		dev += words[0] + ": 1 1 0 0 0 0 0 0 1 1 0 0\n"
		dir := "sys/class/net/" + words[0] + "/"
		written := root.Write(t, dir+"type", "1\n")
		for _, word := range words[1:] {
			if file, content, _ := strings.Cut(word, "="); file != "master" {
				root.Write(t, dir+file, content+"\n")
			} else if err := os.Symlink("../"+content, path.Dir(written)+"/master"); err != nil {
				t.Fatal(err)
			}
		}
	}
	root.Write(t, "proc/1/net/dev", dev)
	root.Write(t, "proc/1/net/route", "Iface Destination Gateway Flags RefCnt Use Metric Mask\n"+routes)
	found, err := New(string(root)).Interfaces()
	if err != nil {
		t.Fatal(err)
	}
	maps.DeleteFunc(found, func(_ string, i Interface) bool { return i.Secondhand })
	return strings.Join(slices.Sorted(maps.Keys(found)), " ")
}

func TestTrafficIsCountedAtTheEdge(t *testing.T) {
	const viaEth0 = "eth0 00000000 0100000A 0003 0 0 0 00000000\n"
	for name, c := range map[string]struct {
		routes     string
		interfaces []string
		want       string
	}{
		"a hypervisor": {"", []string{
			"bond7 device master=uplink", "lom2 device master=uplink", "uplink lower_lom2 master=lan", "lan uevent=DEVTYPE=bridge",
			"storage lower_lan uevent=DEVTYPE=vlan", "guest tun_flags master=lan", "pod master=lan", "vpn type=65534", "overlay uevent=DEVTYPE=vxlan",
		}, "bond7 lom2"},
		"a virtual function under a synthetic adapter": {"", []string{"eth0 device lower_enP1", "enP1 device master=eth0"}, "eth0"},
		"an embedded switch":                           {"", []string{"eth0 device", "lan1 device lower_eth0 uevent=DEVTYPE=dsa"}, "eth0"},
		"a container": {"", []string{
			"lo", "eth0 ifindex=2 iflink=2", "tunl0 type=768", "ifb0 flags=0x83 ifindex=3 iflink=3", "a ifindex=4 iflink=5", "b ifindex=5 iflink=4",
		}, "eth0"},
		"a container that runs containers": {
			viaEth0 + "cali1 0500000A 00000000 0005 0 0 0 FFFFFFFF\n", []string{"eth0", "cali1", "docker0 bridge", "veth1 master=docker0"}, "eth0",
		},
		"a container that is reached through a VLAN": {
			"lan 0000000A 00000000 0001 0 0 0 00FFFFFF\n", []string{"eth0 ifindex=2 iflink=9", "lan lower_eth0 ifindex=3 iflink=2", "docker0 bridge", "veth1 master=docker0"}, "eth0",
		},
		"a container with an adapter too": {viaEth0, []string{"eth0", "net1 device"}, "eth0 net1"},
		"a rootless container":            {"", []string{"lo", "tap0 tun_flags"}, "tap0"},
	} {
		if got := counted(t, c.routes, c.interfaces...); got != c.want {
			t.Errorf("%s: counted %q, want %q", name, got, c.want)
		}
	}
}

func TestTheKernelsOwnDevices(t *testing.T) {
	node := testbed.NewNetwork(t).AddNode()
	node.Configure("link add lan type bridge", "link add link eth0 name mac type macvlan", "link add name near type veth peer name far",
		"link set near master lan", "link add over type vxlan id 4 dstport 4789 dev eth0", "tuntap add guest mode tap")
	var links map[string]linkInfo
	var err error
	node.Do(func() { links, err = netlinkLinks() })
	roles := rolesOf(links, nil)
	for name, role := range roles {
		if (role > tunnel) != (name == "eth0") {
			t.Errorf("%s has role %d", name, role)
		}
	}
	if err != nil || roles["eth0"] != peered || links["near"].master != "lan" || links["mac"].parent != "eth0" {
		t.Errorf("got %v, %v", links, err)
	}
}
