package health_test

import (
	"strings"
	"testing"

	"github.com/ganglion/ganglion/internal/health"
)

func TestHostListsAreSlurms(t *testing.T) {
	for names, want := range map[string]string{
		"gpu3 n01 n02 n03 n20":                "gpu3,n[01-03,20]",
		"n10 n9 n8 n11":                       "n[8-11]",
		"n099 n100 n7":                        "n[7,099-100]",
		"etcd-1 etcd-2 head":                  "etcd-[1-2],head",
		"r1n1 r1n2 r2n1":                      "r1n[1-2],r2n1",
		"a1.dc2.example a2.dc2.example a3-ib": "a3-ib,a[1-2].dc2.example",
		"192.0.2.1 192.0.2.2":                 "192.0.2.[1-2]",
	} {
		if got := health.HostList(strings.Fields(names)); got != want {
			t.Errorf("%s: got %s, want %s", names, got, want)
		}
	}
}
