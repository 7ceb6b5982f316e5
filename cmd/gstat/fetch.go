package main

import (
	"fmt"
	"net"
	"strconv"
	"time"

	"github.com/ganglion/ganglion/internal/gxml"
	"github.com/ganglion/ganglion/internal/netserve"
)

const patience = 30 * time.Second

func fetch(host string, port int) (*gxml.Document, error) {
	conn, err := net.DialTimeout("tcp", net.JoinHostPort(host, strconv.Itoa(port)), patience)
	if err != nil {
		return nil, fmt.Errorf("%w; check that gmond is running there, or name another with -i and -p", err)
	}
	defer conn.Close()

	limits := gxml.Limits{Bytes: 16 << 30, Hosts: 1_000_000, Metrics: 50_000_000}
	return gxml.NewScanner(gxml.NewCatalog(gxml.Gmond), limits).Scan(netserve.Impatient(conn, patience), time.Now().Unix())
}
