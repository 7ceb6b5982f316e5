// Package ui holds the frontend's browser code: plain ES modules, and the bundle
// of them that is served. Every URL in them is relative and pages are chosen by
// the query string, so they work under any path prefix that ends in a slash.
package ui

import "embed"

//go:generate go run ../../tools/bundle

// Files is index.html and, under static/, everything that it loads.
//
//go:embed index.html static/bundle static/logo.svg static/vendor/inter.woff2 static/vendor/LICENSES.txt
var Files embed.FS
