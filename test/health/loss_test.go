package health

import (
	"fmt"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/ganglion/ganglion/internal/testbed"
)

func TestALossOfDataOutlastsItsSourceAndGmetad(t *testing.T) {
	var dark atomic.Bool
	source := testbed.ServeXML(t, func() string {
		if dark.Load() {
			return ""
		}
		return fmt.Sprintf(`<GANGLIA_XML><CLUSTER NAME="prod" LOCALTIME="%d"><HOST NAME="n1" TN="0" TMAX="20">
<METRIC NAME="grid.fs.data_loss" VAL="blocks are corrupt" TYPE="string" TN="0" TMAX="5"/></HOST></CLUSTER></GANGLIA_XML>`, time.Now().Unix())
	})
	s := &site{T: t, gmetad: testbed.StartGmetad(t, testbed.Ganglion(), "", "write_rrds off\ndata_source \"first\" 1 "+source)}
	awaitHeadline := func(want string) {
		t.Helper()
		testbed.Eventually(t, patience, func() error {
			if output, _ := testbed.Ours(t, "gstat", "--health="+s.gmetad.HTTP).Output(); !strings.HasPrefix(string(output), want) {
				return fmt.Errorf("gstat says %s", output)
			}
			return nil
		})
	}
	const lost = "HEALTH CRITICAL: prod fs data_loss: data may have been lost: blocks are corrupt (on n1)"
	awaitHeadline(lost)

	dark.Store(true)
	s.gmetad.Stop()
	s.gmetad.Restart(t)
	testbed.Eventually(t, patience, func() error {
		var grid struct {
			Clusters []struct {
				Name      string
				Reachable bool
			}
		}
		if err := s.get("grid", &grid); err != nil || fmt.Sprint(grid.Clusters) != "[{prod false}]" {
			return fmt.Errorf("the grid page has %v: %w", grid.Clusters, err)
		}
		return nil
	})
	awaitHeadline(lost)

	dark.Store(false)
	testbed.Run(t, testbed.Ours(t, "gmetad", "-c", s.gmetad.Cmd.Args[len(s.gmetad.Cmd.Args)-1], "--acknowledge", "--cluster=prod", "--instance=fs"))
	awaitHeadline("HEALTH OK")
}
