package web

import (
	"bytes"
	"fmt"
	"io/fs"
	"net/http"
	"path"
	"strings"
	"time"

	"github.com/cespare/xxhash/v2"
	"github.com/go-chi/chi/v5"

	"github.com/ganglion/ganglion/web/endpoint"
)

// addPages serves the browser's files. They hold no data, so they need no login.
//
// Those under static/ are served from a folder named after their contents. So a
// browser keeps them for good, and never mixes the files of two releases.
func addPages(r chi.Router, files fs.FS, now func() time.Time) error {
	if files == nil {
		return nil
	}
	names, digest, err := listStatic(files)
	if err != nil {
		return err
	}
	folder := fmt.Sprintf("static/%x/", digest)
	for _, name := range names {
		r.Get("/"+folder+name, serveStatic(files, "static/"+name))
	}
	source, err := fs.ReadFile(files, "index.html")
	index := strings.ReplaceAll(string(source), `"static/`, `"`+folder)
	for _, address := range []string{"/", "/index.html"} {
		r.Get(address, func(w http.ResponseWriter, r *http.Request) {
			w.Header().Set("Cache-Control", "no-cache")
			if pinned := pinDates(r.URL.RawQuery, now()); pinned != r.URL.RawQuery {
				endpoint.Redirect(w, "./", pinned)
				return
			}
			http.ServeContent(w, r, "index.html", time.Time{}, strings.NewReader(index))
		})
	}
	return err
}

// listStatic returns the names of the files under static/, and a digest of them all.
func listStatic(files fs.FS) (names []string, digest uint64, err error) {
	hash := xxhash.New()
	err = fs.WalkDir(files, "static", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		names = append(names, strings.TrimPrefix(name, "static/"))
		content, err := fs.ReadFile(files, name)
		fmt.Fprintln(hash, name, xxhash.Sum64(content))
		return err
	})
	return names, hash.Sum64(), err
}

func serveStatic(files fs.FS, name string) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		content, err := fs.ReadFile(files, name)
		if err != nil {
			http.Error(w, err.Error(), http.StatusInternalServerError)
			return
		}
		if path.Ext(name) == ".js" {
			// A machine's own table of types may be wrong, and browsers are strict with modules.
			w.Header().Set("Content-Type", "text/javascript; charset=utf-8")
		}
		w.Header().Set("Cache-Control", "max-age=31536000, immutable")
		http.ServeContent(w, r, name, time.Time{}, bytes.NewReader(content))
	}
}
