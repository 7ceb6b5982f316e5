// Package gxml turns the model into Ganglia's XML and back.
//
// What it writes is well-formed, pure ASCII and in stock's attribute order,
// whatever bytes the names and values hold. What it reads need not be: stock
// gmond leaves most text unescaped and cuts long lines, so the Scanner takes
// stray quotes and ampersands literally, and skips just the metric or host that
// it cannot read.
package gxml

// Dialect is one daemon's form of the XML.
type Dialect uint8

// The dialects differ in attribute order, in SOURCE and in extra data.
const (
	Gmond     Dialect = iota
	GmondBare         // gmond with allow_extra_data = no
	Gmetad
)
