package remotewrite

import (
	"slices"
	"strings"
	"testing"

	"github.com/ganglion/ganglion/internal/export"
	"github.com/ganglion/ganglion/internal/export/exporttest"
	"github.com/ganglion/ganglion/internal/history/row"
)

// cell is a column and its sample.
type cell struct {
	row.Column
	row.Sample
}

func gauge(name, value string) cell {
	return cell{row.Column{Name: name}, row.Sample{Value: row.Parse(value)}}
}

func counter(name, value string, change, seconds int64) cell {
	return cell{row.Column{Name: name, Kind: row.Counter}, row.Sample{Value: row.Parse(value), Change: row.Plain(change, 0), Seconds: seconds}}
}

func sum(name, value string, hosts int64) cell {
	return cell{row.Column{Name: name, Kind: row.Sum}, row.Sample{Value: row.Parse(value), Hosts: hosts}}
}

// expect logs a row, which with no cells is an end, and checks the samples that it is sent as.
func expect(t *testing.T, s *series, cluster, host string, second int64, cells []cell, want ...string) {
	t.Helper()
	var b row.Builder
	if b.Begin(cluster, 1000*second, 10); cells == nil {
		b.End(host)
	} else {
		var columns []row.Column
		for _, c := range cells {
			columns = append(columns, c.Column)
		}
		b.Row(host, row.ShapeOf(columns))
		for _, c := range cells {
			b.Add(c.Sample)
		}
	}
	s.reset()
	s.addBatch(b.Batches()[0], "G")
	if got := decode(t, s.body); !slices.Equal(got, want) {
		t.Errorf("at %d got\n%s\nwant\n%s", second, strings.Join(got, "\n"), strings.Join(want, "\n"))
	}
}

func TestRatesAndStaleMarkers(t *testing.T) {
	s, guess := newSeries(), gauge("early", "1")
	guess.Kind = row.Guess
	expect(t, s, "c", "h", 1000, []cell{counter("n", "100", 0, 0), gauge("g", "1"), guess},
		"ganglia_n,c,h 100 1000000", "ganglia_g,c,h 1 1000000")
	expect(t, s, "c", "h", 1010, []cell{counter("n", "150", 50, 10), gauge("g", "junk"), guess},
		"ganglia_n,c,h 150 1010000", "ganglion_rate,c,h,n 5 1010000", "ganglia_g,c,h stale 1010000")
	expect(t, s, "c", "h", 1009, []cell{counter("n", "999", 9, 1)}) // from a source whose clock is behind
	expect(t, s, "c", "h", 1020, []cell{gauge("passing", "7"), counter("n", "5", 0, 0), gauge("g", "junk")},
		"ganglia_passing,c,h 7 1020000", "ganglia_n,c,h 5 1020000", "ganglion_rate,c,h,n stale 1020000")
	expect(t, s, "c", "h", 1030, []cell{counter("n", "15", 10, 10)},
		"ganglia_passing,c,h stale 1030000", "ganglia_n,c,h 15 1030000", "ganglion_rate,c,h,n 1 1030000")
	expect(t, s, "c", "h", 1090, nil, "ganglia_n,c,h stale 1030500", "ganglion_rate,c,h,n stale 1030500")
	expect(t, s, "c", "h", 1100, nil)
}

func TestSums(t *testing.T) {
	s := newSeries()
	expect(t, s, "", "", 1, []cell{sum("m", "3", 2)})
	expect(t, s, "c", "", 1, []cell{sum("m", "3", 2)}, "ganglion_summary_sum,c,G,m 3 1000", "ganglion_summary_num,c,G,m 2 1000")
	expect(t, s, "c", "", 2, []cell{sum("m", "", 2)}, "ganglion_summary_num,c,G,m 2 2000", "ganglion_summary_sum,c,G,m stale 2000")
	expect(t, s, "c", "", 3, nil, "ganglion_summary_num,c,G,m stale 2500")
}

func TestOnlyTheSummaryOfOurOwnGroupsIsSent(t *testing.T) {
	s, up := newSeries(), []cell{gauge("ganglion_summary_up;authority=u;grid=G", "4")}
	expect(t, s, "c", row.Own("health"), 1, []cell{gauge("ganglion_host_up;host=h", "1")})
	expect(t, s, "G", row.Own(export.SummaryGroup), 1, up, "ganglion_summary_up,u,G,G 4 1000")
	expect(t, s, "G", "", 1, []cell{sum("m", "", 2)}, "ganglion_summary_num,G,G,m 2 1000")

	// The name passes to a child grid.
	expect(t, s, "G", row.Own(export.NamesakeGroup), 2, up, "ganglion_summary_up,u,G 4 2000")
	expect(t, s, "G", "", 2, []cell{sum("m", "", 3)}, "ganglion_summary_num,G,G,m stale 1500", "ganglion_summary_num,G,m 3 2000")
}

func TestLabels(t *testing.T) {
	s, cells := newSeries(), []cell{counter("disk.read;A=1;device=sda;zone=z", "2", 1, 1), gauge("up;instance=%3A9100;job=node", "1")}
	for _, host := range []string{"h1", "h2"} {
		expect(t, s, "c", host, 1, cells,
			"1,ganglia_disk_read,c,sda,"+host+",disk.read,z 2 1000",
			"ganglion_rate,c,"+host+",disk.read;A=1;device=sda;zone=z 1 1000",
			"up,c,"+host+","+host+":9100,node 1 1000")
	}
}

// BenchmarkPoll takes 100,000 samples from rows to compressed requests.
func BenchmarkPoll(b *testing.B) {
	s, out, batches := newSeries(), newSender(nil), exporttest.Poll("compute", 0, exporttest.Hosts(2000, 50)...)
	s.send = func() { out.compress(s.body); s.reset() }
	b.ReportAllocs()
	for time := int64(1_800_000_000_000); b.Loop(); time += 15_000 {
		for _, batch := range batches {
			batch.Time = time
			s.addBatch(batch, "G")
		}
	}
}
