package model

// Metric is the latest value of one metric on one host.
type Metric struct {
	*Descriptor
	// Value is the sender's own text, so "42.50" and 64-bit counts stay exact.
	Value   string
	Updated int64 // when the value was sent, on our clock

	// The rest is decided by gmetad when it takes the poll, and by nothing later.

	// Rate is a counter's change a second between its last two readings, if Rated.
	Rate  float64
	Rated bool
	// Stale means that its sender has stopped, or its source no longer lists it.
	// Value is then only the last that was seen.
	Stale bool
}

// Reading returns what the metric stands at, as history keeps it: its number,
// or for a counter its rate. A stale metric has none.
func (m Metric) Reading() (float64, bool) {
	switch {
	case m.Stale:
		return 0, false
	case m.Slope.IsRate():
		return m.Rate, m.Rated
	}
	return m.Number()
}

// Number returns the last value of a numeric metric as it was sent, if it is a finite number.
func (m Metric) Number() (float64, bool) {
	if !m.Numeric() {
		return 0, false
	}
	return ParseNumber(m.Value)
}

// Host is one machine, or one spoofed device.
type Host struct {
	Name     string
	IP       string
	Location string // "rack,rank,plane", or Unspecified
	Tags     string
	Reported int64 // its last packet, on the reporting gmond's clock
	Heard    int64 // the same moment on our clock
	Started  int64 // when its gmond started; 0 before the first heartbeat
	TMax     uint32
	DMax     uint32
	// Up is the verdict of the last poll that succeeded. It says nothing about
	// now if the cluster is not Reachable.
	Up bool
	// Transient means that it comes and goes, so it leaves the grid when it would go down.
	Transient bool
	// Stopped means that its gmond has said goodbye. It is down unless that soon returns.
	Stopped bool
	// Metrics have distinct names and no particular order. Those of a host that
	// is down are its last ones.
	Metrics []Metric
	// Lingering counts the Metrics, at the end, that the last poll no longer
	// listed. They stay until their DMAX passes.
	Lingering int
	// Poll is the last that listed the host. Its cluster may join sources that are polled at other moments.
	Poll HostPoll
	// Novel is the bytes of the descriptors that the poll was the first to meet, which later polls may not share.
	Novel int64
}

// HostPoll is a poll of the source that a host is taken from.
type HostPoll struct {
	Time      int64 // on our clock
	LocalTime int64 // on the source's
	Step      int64
	Waited    int64 // the seconds that its values spent in a child gmetad, or waiting for the poll
	Linked    bool  // its facts come as they change
}

// Current returns the metrics that the last poll listed, if the host was up.
func (h *Host) Current() []Metric {
	if !h.Up {
		return nil
	}
	return h.Metrics[:len(h.Metrics)-h.Lingering]
}

// Metric finds a metric by name.
func (h *Host) Metric(name string) (Metric, bool) {
	for _, metric := range h.Metrics {
		if metric.Name == name {
			return metric, true
		}
	}
	return Metric{}, false
}

// Number returns the value of the named numeric metric.
func (h *Host) Number(name string) (float64, bool) {
	if metric, ok := h.Metric(name); ok {
		return metric.Number()
	}
	return 0, false
}

// Reading returns what the named metric stands at, if the host is up.
func (h *Host) Reading(name string) (float64, bool) {
	if metric, ok := h.Metric(name); ok && h.Up {
		return metric.Reading()
	}
	return 0, false
}

// Footprint is about how many bytes the host takes, with the collector's slack.
func (h *Host) Footprint() int64 {
	bytes := 300 + len(h.Name) + len(h.Tags) + len(h.Location) + 80*len(h.Metrics)
	for i := range h.Metrics {
		bytes += len(h.Metrics[i].Value)
	}
	return int64(bytes) + h.Novel
}

// Age returns the seconds from then to now, as written in TN. It is never negative.
func Age(then, now int64) int64 { return max(now-then, 0) }

// Expired reports whether something of the given age is past its DMAX.
func Expired(age int64, dmax uint32) bool { return dmax > 0 && age > int64(dmax) }

// Alive reports whether a host silent for age seconds is up: it may miss three
// heartbeats. Without a TMAX it gets a minute.
func Alive(age int64, tmax uint32) bool {
	if tmax == 0 {
		return age < 60
	}
	return age < 4*int64(tmax)
}
