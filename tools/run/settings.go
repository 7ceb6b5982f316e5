package main

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/ganglion/ganglion/conf"
)

type ports struct{ gmond, xml, interactive, frontend int }

const gmondText = `# Written anew by each "make run".
globals {
  setuid = no
  override_hostname = %q
}
cluster { name = "local" }
udp_send_channel { host = 127.0.0.1  port = %[2]d }
udp_recv_channel { bind = 127.0.0.1  port = %[2]d }
tcp_accept_channel { bind = 127.0.0.1  port = %[2]d }
`

const gmetadText = `# Written anew by each "make run".
gridname "This machine"
data_source "local" 5 127.0.0.1:%d
setuid off
rrd_rootdir '%s'
bind_address 127.0.0.1
xml_port %d
interactive_port %d
http_listen 127.0.0.1:%d
`

func writeSettings(dir string, chosen ports) error {
	rrds := filepath.Join(dir, "rrds")
	hostname, err := os.Hostname()
	if err := errors.Join(err, os.MkdirAll(rrds, 0o755)); err != nil {
		return err
	}
	// The default modules and groups, without its multicast channels, and quick
	// enough to watch.
	_, collection, _ := strings.Cut(conf.DefaultGmond, "\nmodules {")
	collection = regexp.MustCompile(`(collect_every|time_threshold) = \d+`).ReplaceAllString(collection, "$1 = 5")
	gmond := fmt.Sprintf(gmondText, hostname, chosen.gmond) + "\nmodules {" + regexp.MustCompile(`(?m)^include.*`).ReplaceAllString(collection, "")
	gmetad := fmt.Sprintf(gmetadText, chosen.gmond, rrds, chosen.xml, chosen.interactive, chosen.frontend)
	return errors.Join(
		os.WriteFile(filepath.Join(dir, "gmond.conf"), []byte(gmond), 0o644),
		os.WriteFile(filepath.Join(dir, "gmetad.conf"), []byte(gmetad), 0o644),
	)
}
