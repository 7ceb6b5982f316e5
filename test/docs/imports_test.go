package docs_test

import (
	"os/exec"
	"slices"
	"strings"
	"testing"

	"github.com/ganglion/ganglion/internal/testbed"
)

// `go mod tidy` in an importer's module fetches what the libraries' tests import too.
func TestImportersOfTheLibrariesDownloadNoTools(t *testing.T) {
	list := exec.Command("go", "list", "-deps", "-test", "-f", "{{with .Module}}{{if not .Main}}{{.Path}}{{end}}{{end}}", "./xdrproto/...", "./rrdstore/...")
	list.Dir = testbed.Root()
	modules := slices.Compact(slices.Sorted(strings.FieldsSeq(testbed.Run(t, list))))
	if want := []string{"github.com/davecgh/go-xdr", "golang.org/x/sys"}; !slices.Equal(modules, want) {
		t.Errorf("importers would download %q; CONTRIBUTING.md promises %q", modules, want)
	}
}
