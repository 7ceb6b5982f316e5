// Package collect is the contract between gmond and the modules that read a
// machine or the systems on it. Each subpackage is one family of modules.
//
// gmond never calls one module concurrently, and gives every call a deadline.
// A module that overruns or fails costs only its own metrics.
package collect

import (
	"context"
	"log/slog"
	"time"

	"github.com/ganglion/ganglion/internal/model"
)

// Metric describes something that a module measures. It never changes once a
// module has returned it, and a module returns the same pointer each time.
type Metric struct {
	Name        string
	Type        string // a Ganglia type name
	Units       string
	Format      string // the printf format that receivers apply to a Number
	Slope       model.Slope
	TMax, DMax  uint32
	Title       string // used when the configuration gives none
	Description string
	Extra       []model.Pair // GROUP, SPOOF_HOST and the like, in wire order
	// Transient metrics end as soon as their Poller leaves them out, and not at their DMax.
	Transient bool
}

// Sample is one reading. What could not be read has no Sample: unknown is not 0.
type Sample struct {
	Metric *Metric
	Number float64
	// Text is the value of a string metric. If set for a numeric metric it is
	// sent in place of Number, which keeps 64-bit integers exact.
	Text string
}

// Collector is a module whose metrics are chosen and timed by collection groups.
// It may also be an io.Closer.
type Collector interface {
	// Metrics lists what is on offer. It is asked again now and then, as
	// devices come and go.
	Metrics(ctx context.Context) ([]*Metric, error)
	// Collect appends readings of the wanted metrics. It may return both some
	// readings and an error.
	Collect(ctx context.Context, wanted []*Metric, samples []Sample) ([]Sample, error)
}

// Poller is a module that needs no collection group: all that it reads is sent,
// at its own interval. It may also be an io.Closer.
type Poller interface {
	Interval() time.Duration
	// Poll may return both some readings and an error.
	Poll(ctx context.Context) ([]Sample, error)
}

// Inspector is a Poller whose polls return only what is due. Inspect returns
// everything, each of which is sent at least once in its TMax.
type Inspector interface {
	Inspect(ctx context.Context) ([]Sample, error)
}

// Slow is a Poller that may need longer for a poll than gmond would otherwise allow.
type Slow interface {
	Timeout() time.Duration
}

// Settings is one module block of gmond.conf.
type Settings struct {
	Name     string
	Language string
	Path     string
	Params   string            // the free-form params string
	Named    map[string]string // the param blocks
}

// Env is what gmond tells every module.
type Env struct {
	// Root is where the watched machine's file system is mounted: "/", or
	// another directory for fixtures and for a gmond in a container.
	Root       string
	DebugLevel int
	Log        *slog.Logger
}

// Module is a loaded module, which is either a Collector or a Poller.
type Module struct {
	Name      string
	Collector Collector
	Poller    Poller
	// Identity, if set, is equal for modules that a reload need not replace.
	Identity string
}
