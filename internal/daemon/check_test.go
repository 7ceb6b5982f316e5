package daemon

import (
	"strings"
	"testing"

	"github.com/ganglion/ganglion/conf"
	"github.com/ganglion/ganglion/internal/testbed"
)

func TestCheck(t *testing.T) {
	for _, c := range []struct {
		text, stdout, stderr string
		code                 int
	}{
		{"setuid off\ndata_source a ::1\nrrd_rootdir /no/such", "FILE: OK\n", "FILE:3: warning: rrd_rootdir: /no/such does not exist", 0},
		{"server_threads 4\nxml_prot 1", "", `FILE:2: unknown directive "xml_prot"; did you mean "xml_port"?`, 1},
	} {
		path := testbed.WriteFile(t, "gmetad.conf", c.text)
		var stdout, stderr strings.Builder
		code := Check(path, conf.LoadGmetad, &stdout, &stderr)
		named := strings.NewReplacer(path, "FILE").Replace
		if code != c.code || named(stdout.String()) != c.stdout || !strings.HasPrefix(named(stderr.String()), c.stderr) {
			t.Errorf("%q: exit %d, %q, %q", c.text, code, &stdout, &stderr)
		}
	}
}
