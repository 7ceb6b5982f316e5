package web

import (
	"bytes"
	"fmt"
	"io/fs"
	"net/http"
	"path"
	"time"

	"github.com/cespare/xxhash/v2"
	"github.com/go-chi/chi/v5"
)

// addPages serves the browser's files. They hold no data, so they need no login.
func addPages(r chi.Router, files fs.FS) error {
	if files == nil {
		return nil
	}
	return fs.WalkDir(files, ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		if name == "index.html" {
			r.Get("/", servePage(files, name))
		}
		r.Get("/"+name, servePage(files, name))
		return nil
	})
}

// servePage lets browsers keep a file, but ask each time whether it is current.
func servePage(files fs.FS, name string) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		content, err := fs.ReadFile(files, name)
		if err != nil {
			http.Error(w, err.Error(), http.StatusInternalServerError)
			return
		}
		if ext := path.Ext(name); ext == ".js" || ext == ".mjs" {
			// A machine's own table of types may be wrong, and browsers are strict with modules.
			w.Header().Set("Content-Type", "text/javascript; charset=utf-8")
		}
		w.Header().Set("Cache-Control", "no-cache")
		w.Header().Set("ETag", fmt.Sprintf(`W/"%x"`, xxhash.Sum64(content)))
		http.ServeContent(w, r, name, time.Time{}, bytes.NewReader(content))
	}
}
