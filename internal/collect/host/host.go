// Package host defines the metrics of the machine itself: those of stock
// Ganglia's modules and of Debian's ganglia-modules-linux, under the same names,
// types and descriptions, and the per-device figures that those lack.
//
// Each function returns a new table. Tables that share a Machine must not be
// used at the same time.
package host

import (
	"context"

	"github.com/ganglion/ganglion/internal/collect/table"
)

// quick adapts a reading that cannot be cancelled and has no need to be.
func quick[R any](read func() (R, error)) func(context.Context) (R, error) {
	return func(context.Context) (R, error) { return read() }
}

// sure adapts a reading that cannot fail.
func sure[R any](read func() R) func(context.Context) (R, error) {
	return func(context.Context) (R, error) { return read(), nil }
}

// figure is a table of one number.
func figure(read func() float64, column table.Column[float64]) table.Table {
	column.Gauge = func(value float64) float64 { return value }
	return table.Host(sure(read), column)
}
