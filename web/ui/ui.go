// Package ui holds the frontend's browser code: plain ES modules that are served
// as written. Every URL in them is relative and pages are chosen by the query
// string, so they work under any path prefix that ends in a slash.
package ui

import "embed"

// Files is index.html and, under static/, everything that it loads.
//
//go:embed index.html static
var Files embed.FS
