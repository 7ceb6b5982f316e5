package rrdstore

import (
	"cmp"
	"log/slog"
	"path/filepath"
	"time"
)

// Options configures a Store. Every zero field has a default.
type Options struct {
	// StateDir holds the journal and the redo log. The default is .ganglion in the root.
	StateDir string
	Log      *slog.Logger
	// Now is the clock against which a time is judged to be in the future.
	Now func() time.Time
	// MaxDelay is how late a file may be for other programs. The default is 10 minutes.
	MaxDelay time.Duration
	// WriteRate is the files written a second, if that reaches them all in 15 seconds.
	// A larger store writes fewer, unless MaxDelay needs more. The default is 160.
	WriteRate int
	// CreateRate is the bytes of new files written a second. The default is 64 MiB.
	CreateRate int64
	// MinFreeBytes is the disk space that new files leave free. The default is
	// 5% of the file system, up to 128 MiB.
	MinFreeBytes int64
	// NoRoom, if set, stops new files while it reports that the caller needs the rest of the disk.
	NoRoom func() bool
	// MaxPendingBytes bounds the memory for unwritten samples. The default is 512 MiB.
	MaxPendingBytes int64
	// MaxSeries bounds the series held at once. The default is 16 million.
	MaxSeries int
	// NoJournal is for a caller with a log of its own, which commits again after a restart
	// whatever [Store.WhenDurable] has not confirmed. An earlier run's journal is still recovered.
	NoJournal bool
	// Past, if set, fills in what a new or neglected file has missed.
	Past Past
	// ReadOnly opens a tree only to fetch what its files hold. It takes no lock and changes nothing.
	ReadOnly bool
	// Forwarder, if set, takes the updates in place of the store's own writes. It
	// gets them within 5 seconds, as its readers expect it to have them.
	Forwarder Forwarder
}

func (o Options) withDefaults(root string) (Options, error) {
	o.Log = cmp.Or(o.Log, slog.New(slog.DiscardHandler))
	if o.Now == nil {
		o.Now = time.Now
	}
	o.MaxDelay = cmp.Or(o.MaxDelay, 10*time.Minute)
	if o.Forwarder != nil {
		o.MaxDelay = min(o.MaxDelay, 5*time.Second)
	}
	o.WriteRate = cmp.Or(o.WriteRate, 160)
	o.CreateRate = cmp.Or(o.CreateRate, 64<<20)
	o.MaxPendingBytes = cmp.Or(o.MaxPendingBytes, 512<<20)
	o.MaxSeries = min(cmp.Or(o.MaxSeries, 16_000_000), slotMask)
	var err error
	o.StateDir, err = filepath.Abs(cmp.Or(o.StateDir, filepath.Join(root, defaultStateDir)))
	return o, err
}
