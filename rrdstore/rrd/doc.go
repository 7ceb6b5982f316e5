// Package rrd reads and writes rrdtool's round-robin database files in pure Go.
//
// It handles the files of 64-bit little-endian systems (amd64, arm64), with
// every data source type but COMPUTE and with AVERAGE, MIN, MAX and LAST
// archives. An update leaves the bytes that rrdtool would. Times are whole Unix
// seconds, and unknown is NaN.
//
// [Create], [Update] and [Fetch] work on a path and take rrdtool's locks, so
// they are safe beside rrdtool. On Linux the locks exclude other goroutines too.
//
// [File] is the same logic with no clock, path or lock. It keeps updates in
// memory until Save, its Fetch includes them, and it reuses its buffers from
// one Load to the next.
package rrd
