package ports

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"regexp"
	"time"

	"github.com/ganglion/ganglion/internal/model"
	"github.com/ganglion/ganglion/internal/version"
)

type object = map[string]any

var functionName = regexp.MustCompile(`^[A-Za-z_$][\w$.]*$`)

// writeStatus answers /status in stock's shape, with HTTP headers whether or not
// it was asked over HTTP. What has no counterpart here is 0.
func (s *Server) writeStatus(ctx context.Context, to io.Writer, grid *model.Grid, callback string) error {
	status, now := s.Status(), time.Now()
	hostname, _ := os.Hostname()
	metrics := s.stockCounters(status.Stats, grid.LocalTime*1000)
	for group, values := range s.Machine(ctx) {
		metrics[group] = values
	}
	body, err := json.Marshal(object{
		"host": hostname, "gridname": grid.Name, "version": version.Number,
		"stattime": now.UnixMilli(), "boottime": status.Started * 1000,
		"uptime": now.Unix() - status.Started, "uptimeMillis": now.UnixMilli() - status.Started*1000,
		"metrics": metrics,
	})
	if err != nil {
		return err
	}
	if functionName.MatchString(callback) {
		body = fmt.Appendf(nil, "%s(%s)", callback, body)
	}
	if err := writeHeader(to, "application/json", false); err != nil {
		return err
	}
	_, err = to.Write(append(body, '\r', '\n'))
	return err
}

func (s *Server) stockCounters(stats []model.Stat, lastPoll int64) object {
	stat := map[string]int64{}
	for _, each := range stats {
		if stat[each.Name] = int64(each.Value); each.Units == "seconds" {
			stat[each.Name] = int64(each.Value * 1000)
		}
	}
	timed := func(count, millis, last int64) object {
		if count == 0 {
			last = 0
		}
		return object{"num": count, "totalMillis": millis, "lastTime": last}
	}
	sent := func(name string) object { return timed(stat[name], 0, lastPoll) }
	requests := func(timings ...*timing) object {
		var count, micros int64
		for _, t := range timings {
			count, micros = count+t.count.Load(), micros+t.micros.Load()
		}
		return object{"num": count, "totalMillis": micros / 1000}
	}
	return object{
		"received": object{"all": stat["samples"]},
		"sent": object{
			"all":     object{"num": stat["samples_committed"] + stat["carbon_samples"], "totalMillis": 0},
			"rrdtool": sent("samples_committed"), "graphite": sent("carbon_samples"),
			"rrdcached": timed(0, 0, 0), "memcached": timed(0, 0, 0), "riemann": timed(0, 0, 0),
		},
		"summarize": object{"cluster": stat["polls"], "root": stat["polls"], "totalMillis": 0, "lastTime": lastPoll},
		"requests":  object{"all": requests(&s.dumps, &s.queries), "interactive": requests(&s.queries), "xml": requests(&s.dumps)},
		"polls": object{
			"ok": timed(stat["polls"], stat["poll_seconds"], lastPoll), "failed": timed(stat["polls_failed"], 0, 0),
			"misses": stat["polls_missed"],
		},
	}
}
