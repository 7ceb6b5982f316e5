package rrdstore

import "github.com/ganglion/ganglion/rrdstore/rrd"

// Layout is the shape of the files that the store creates. It must not change
// once in use. Files that exist keep their own shape.
type Layout struct {
	Step      int64 // seconds
	Heartbeat int64 // the longest gap, in seconds, that is not unknown
	Sources   []Source
	Archives  []rrd.Archive
	// Yields leaves the end of the disk to other layouts: besides Options.MinFreeBytes, a
	// quarter of it up to 2 GiB, and a quarter of its inodes up to 20,000.
	Yields bool `json:",omitempty"`
}

// Source is one column. A sample goes to the first, and AddSum's count to the second.
type Source struct {
	Name string
	Type rrd.SourceType
}

func (l *Layout) definition() rrd.Definition {
	d := rrd.Definition{Step: l.Step, Archives: l.Archives}
	for _, source := range l.Sources {
		d.Sources = append(d.Sources, rrd.Source{Name: source.Name, Type: source.Type, Heartbeat: l.Heartbeat})
	}
	return d
}
