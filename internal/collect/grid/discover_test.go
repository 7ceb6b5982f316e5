package grid

import (
	"bytes"
	"fmt"
	"net/netip"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestFindingMembers(t *testing.T) {
	const zooKeeper = "java -cp x org.apache.zookeeper.server.quorum.QuorumPeerMain zoo.cfg"
	for _, c := range []struct {
		command, env, want string
		files              map[string]string
	}{
		{command: "etcd", want: "http://localhost:2379"},
		{command: "etcd grpc-proxy start"},
		{command: "etcd --listen-client-urls https://127.0.0.1:1,http://192.0.2.1:2", want: "http://192.0.2.1:2"},
		{command: "etcd", env: "ETCD_LISTEN_CLIENT_URLS=http://192.0.2.1:1,http://[::]:2", want: "http://127.0.0.1:2"},
		{
			command: "etcd --config-file=e.yml --listen-client-urls http://127.0.0.1:1", want: "http://127.0.0.1:2",
			files: map[string]string{"e.yml": "\ufeff# ours\r\nlisten-client-urls: 'http://127.0.0.1:2' # here\r\n"},
		},
		{command: "etcd --config-file=e.yml", want: "cannot be read"},
		{command: zooKeeper, want: "tcp://192.0.2.1:2181", files: map[string]string{"zoo.cfg": "#clientPort=1\r\n clientPort = 2181\r\n"}},
		{command: zooKeeper, want: "tcp://192.0.2.1:2181", files: map[string]string{
			"zoo.cfg": "dataDir=/\ndynamicConfigFile=dynamic\n", "myid": "2\n", "dynamic": "server.1=a:1:2;3\nserver.2=b:1:2:participant;0.0.0.0:2181\n",
		}},
		{command: "consul agent -server", want: "http://127.0.0.1:8500"},
		{command: "consul agent -config-dir .", files: map[string]string{"c.hcl": "#server = true\n"}},
		{command: "consul agent -config-dir .", want: "http://127.0.0.1:8600", files: map[string]string{"c.json": `{"server":true,"ports":{"http":8600}}`}},
		{command: "consul agent -config-dir .", want: "https://127.0.0.1:8600", files: map[string]string{"c.hcl": "server = true\nports {\n http = -1\n https = 8600\n}"}},
	} {
		words := strings.Fields(c.command)
		p := process{name: words[0], args: words[1:], environ: []string{c.env}, dir: "/", root: t.TempDir(), listening: func() []netip.AddrPort {
			return []netip.AddrPort{netip.MustParseAddrPort("192.0.2.1:2181"), netip.MustParseAddrPort("[::]:8500"), netip.MustParseAddrPort("127.0.0.1:8600")}
		}}
		for name, content := range c.files {
			if err := os.WriteFile(filepath.Join(p.root, name), []byte(content), 0o600); err != nil {
				t.Fatal(err)
			}
		}
		var got string
		for _, member := range findAmong([]process{p}) {
			got += member.params["url"] + strings.Join(member.missing, " ")
		}
		if !strings.Contains(got, c.want) || c.want == "" && got != "" {
			t.Errorf("%s %v: got %q, want %q", c.command, c.files, got, c.want)
		}
	}
}

func TestZooKeepersMembership(t *testing.T) {
	const config = "server.1=a:2888:3888:participant\nserver.2=[2001:db8::2]:2888:3888:participant;0.0.0.0:2182\n" +
		"server.3=c:2888:3888:observer;front:2183\nversion=100000000"
	found := &sheet{}
	ensemble := parseZKEnsemble(config, 2, "2181")
	ensemble.state(found)
	if got, want := fmt.Sprint(len(ensemble.voters), found.ownAddresses, found.peerAddresses), "2 [[2001:db8::2]:2182] [[2001:db8::2]:2182 a:2181 front:2183]"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func FuzzMembersReplies(f *testing.F) {
	f.Add([]byte("\x0a\x04\x08\x01\x10\x07\x12\x06\x08\x07\x12\x02n1"))
	f.Add([]byte("server.1=[a]:1:2;3\netcd_server_id{server_id=\"7\"} 1\n[{Suffrage:Voter ID:a Address:b:1}]"))
	f.Fuzz(func(_ *testing.T, reply []byte) {
		var list etcdMemberList
		var status etcdStatus
		decodeProto(reply, &list)
		decodeProto(reply, &status)
		list.state(&sheet{}, status, nil, true)
		_, _ = parseEtcdMetrics(bytes.NewReader(reply))
		parseZKEnsemble(string(reply), 1, "2181").state(&sheet{})
		consulServers(string(reply))
	})
}
