package report

import (
	"cmp"
	"context"
	"math"
	"regexp"
	"slices"
	"strings"

	"github.com/ganglion/ganglion/internal/health"
	"github.com/ganglion/ganglion/internal/model"
)

const (
	idlestHosts = 10
	// briefShare keeps a host that was barely there out of the idlest.
	briefShare = 0.1
)

var gpuUse = regexp.MustCompile(`^gpu\d+_util$`)

// A tally adds up a resource over hosts, in unit-seconds for each slot of time. Use is
// worked out host by host, as the stored sums would give small and large hosts one weight.
type tally struct{ used, capacity []float64 }

func newTally(slots int) tally { return tally{make([]float64, slots), make([]float64, slots)} }

func (t tally) add(slot int, seconds, used, capacity float64) {
	if !math.IsNaN(used) && capacity > 0 {
		t.used[slot] += seconds * min(max(used, 0), capacity)
		t.capacity[slot] += seconds * capacity
	}
}

// total returns the use, and the unit-hours that were used and measured.
func (t tally) total(times slots) (use Use, usedHours, hours *float64) {
	var used, capacity, seconds float64
	var measured []int
	for slot := range t.used {
		if t.capacity[slot] > 0 {
			used, capacity, seconds = used+t.used[slot], capacity+t.capacity[slot], seconds+times.seconds(slot)
			measured = append(measured, slot)
		}
	}
	if measured == nil {
		return Use{}, nil, nil
	}
	slices.SortFunc(measured, func(a, b int) int { return cmp.Compare(t.used[a]/t.capacity[a], t.used[b]/t.capacity[b]) })
	var below float64
	for _, slot := range measured {
		if below += times.seconds(slot); 100*below >= 95*seconds {
			use.P95 = percent(t.used[slot], t.capacity[slot])
			break
		}
	}
	use.Mean = percent(used, capacity)
	return use, new(used / hour), new(capacity / hour)
}

// meter measures one cluster.
type meter struct {
	Sources
	cluster          string
	reader           reader
	cpu, memory, gpu tally
	hosts            []IdleHost
}

// addUse returns the hosts that had readings, in lower case.
func (c *Cluster) addUse(ctx context.Context, sources Sources, watched map[string][]health.HostSpan, r health.Range) (map[string]bool, error) {
	times := slotsOf(r)
	m := meter{
		Sources: sources, cluster: c.Cluster, reader: reader{history: sources.History, slots: times, coarsest: times.step},
		cpu: newTally(times.count), memory: newTally(times.count), gpu: newTally(times.count), hosts: []IdleHost{},
	}
	spans, measured := map[string][]health.HostSpan{}, map[string]bool{}
	for host, own := range watched {
		spans[strings.ToLower(host)] = own
	}
	hosts, err := sources.History.Stored(ctx, c.Cluster, "")
	if err != nil {
		return nil, err
	}
	for _, host := range hosts {
		found, err := m.addHost(ctx, host, spans[strings.ToLower(host)])
		if err != nil {
			return nil, err
		}
		if found {
			measured[strings.ToLower(host)] = true
		}
	}
	c.CPU, c.CoreHoursUsed, c.CoreHours = m.cpu.total(times)
	c.Memory, _, _ = m.memory.total(times)
	c.GPU, c.GPUHoursUsed, c.GPUHours = m.gpu.total(times)
	c.Step, c.Idlest = m.reader.coarsest, idlest(m.hosts)
	return measured, nil
}

func (m *meter) addHost(ctx context.Context, host string, spans []health.HostSpan) (found bool, err error) {
	stored, err := m.History.Stored(ctx, m.cluster, host)
	if err != nil {
		return false, err
	}
	gpus := slices.DeleteFunc(slices.Clone(stored), func(name string) bool { return !gpuUse.MatchString(name) })
	var series []model.Series
	for _, metric := range slices.Concat([]string{"cpu_idle", "cpu_num", "mem_total", "mem_free"}, m.Reclaimable, gpus) {
		series = append(series, model.Series{Cluster: m.cluster, Host: host, Metric: metric})
	}
	values, found, err := m.reader.read(ctx, series)
	if !found || err != nil {
		return false, err
	}
	idle, cores, total, free := values[0], fillGaps(values[1]), fillGaps(values[2]), values[3]
	reclaimable, gpuBusy := values[4:4+len(m.Reclaimable)], values[4+len(m.Reclaimable):]

	counted, err := m.withAbsence(ctx, series[0], spans)
	if err != nil {
		return false, err
	}
	var busySeconds, measuredSeconds float64
	for slot, seconds := range m.reader.slots.upSeconds(counted) {
		if busy := 1 - idle[slot]/100; !math.IsNaN(busy) {
			m.cpu.add(slot, seconds, busy*cores[slot], cores[slot])
			busySeconds, measuredSeconds = busySeconds+seconds*min(max(busy, 0), 1), measuredSeconds+seconds
		}
		used := total[slot] - free[slot]
		for _, part := range reclaimable {
			if part[slot] > 0 {
				used -= part[slot]
			}
		}
		m.memory.add(slot, seconds, used, total[slot])
		for _, card := range gpuBusy {
			m.gpu.add(slot, seconds, card[slot]/100, 1)
		}
	}
	if measuredSeconds > 0 {
		m.hosts = append(m.hosts, IdleHost{host, 100 * busySeconds / measuredSeconds, measuredSeconds / hour})
	}
	return true, nil
}

// withAbsence adds to a host's spans the hour before them, unless it has history from earlier still.
// The coarse RRD row in which a new host began reaches back to a time when it was not there.
func (m *meter) withAbsence(ctx context.Context, series model.Series, spans []health.HostSpan) ([]health.HostSpan, error) {
	if len(spans) == 0 || spans[0].Start <= m.reader.slots.from {
		return spans, nil
	}
	absent, older := health.HostSpan{Start: spans[0].Start - hour, End: spans[0].Start, State: health.Unseen}, false
	window := model.Window{Start: absent.Start - hour, End: absent.Start, Step: m.reader.slots.step}
	err := m.History.Fetch(ctx, []model.Series{series}, window, func(_ int, rows model.Rows) {
		for row, value := range rows.Values {
			start := rows.Start + int64(row)*rows.Step
			older = older || !math.IsNaN(value) && start+rows.Step > window.Start && start+rows.Step <= spans[0].Start && start < window.End
		}
	})
	if older {
		return spans, err
	}
	return append([]health.HostSpan{absent}, spans...), err
}

// fillGaps carries a constant over the slots that lack it, as it is sent far more rarely than the readings.
func fillGaps(values []float64) []float64 {
	last := values[max(0, slices.IndexFunc(values, func(v float64) bool { return !math.IsNaN(v) }))]
	for i, value := range values {
		if !math.IsNaN(value) {
			last = value
		}
		values[i] = last
	}
	return values
}

func idlest(hosts []IdleHost) []IdleHost {
	var longest float64
	for _, host := range hosts {
		longest = max(longest, host.Hours)
	}
	hosts = slices.DeleteFunc(hosts, func(host IdleHost) bool { return host.Hours < briefShare*longest })
	slices.SortFunc(hosts, func(a, b IdleHost) int { return cmp.Or(cmp.Compare(a.CPU, b.CPU), cmp.Compare(a.Host, b.Host)) })
	return slices.Clone(hosts[:min(len(hosts), idlestHosts)])
}
