// Package saved keeps what users store in the frontend: views, events, and which
// reports a page shows. The files are those of ganglia-web's conf folder, so
// either frontend opens the other's. A broken file is reported, is never
// overwritten, and costs only itself.
package saved

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"unicode/utf8"

	"github.com/ganglion/ganglion/web/jsonfile"
	"github.com/ganglion/ganglion/web/param"
)

const maxItems = 1000

// View is a saved list of graphs.
type View struct {
	Name    string
	Content jsonfile.Object // the file, less the items that are kept from the viewer
	file    string
	hidden  []hiddenItem
}

// Items returns the view's items as stored.
func (v View) Items() []any { return v.Content.List("items") }

// Revision changes whenever the view does.
func (v View) Revision() string { return revisionOf(v.Content) }

func revisionOf(object jsonfile.Object) string {
	content, _ := json.Marshal(object) // it came from JSON
	sum := sha256.Sum256(content)
	return hex.EncodeToString(sum[:8])
}

// Views is the view_NAME.json files of a folder.
type Views struct {
	writing sync.Mutex
	files   jsonfile.Folder[jsonfile.Object]
}

// NewViews keeps views in dir, which is created when the first is saved.
func NewViews(dir string) *Views {
	return &Views{files: jsonfile.Folder[jsonfile.Object]{Dir: dir, Parse: parseView}}
}

func parseView(value any) (jsonfile.Object, error) {
	view := jsonfile.AsObject(value)
	if view == nil {
		return nil, errors.New(`it must be an object with "view_name" and "items"`)
	}
	items, err := jsonfile.AsList(view["items"])
	if err != nil {
		return nil, errors.New(`it needs a list called "items"`)
	}
	view["items"] = items
	return view, nil
}

// List returns the views that the context's viewer sees, by name, and the files that are not views.
func (v *Views) List(ctx context.Context) (views []View, broken []jsonfile.Broken) {
	all, broken := v.all()
	for _, view := range all {
		if view, visible := view.seenBy(ctx); visible {
			views = append(views, view)
		}
	}
	return views, broken
}

func (v *Views) all() (views []View, broken []jsonfile.Broken) {
	files, broken := jsonfile.Names(v.files.Dir, "view_", ".json")
	taken := map[string]string{}
	for _, file := range files {
		content, err := v.files.Read(file)
		name := cmp.Or(content.Text("view_name"), strings.TrimSuffix(strings.TrimPrefix(file, "view_"), ".json"))
		if err == nil && taken[name] != "" {
			err = fmt.Errorf("%s has the same view_name; change one", taken[name])
		}
		if err != nil {
			broken = append(broken, jsonfile.Broken{File: file, Error: err.Error()})
			continue
		}
		taken[name] = file
		views = append(views, View{Name: name, Content: content, file: file})
	}
	slices.SortStableFunc(views, func(a, b View) int { return cmp.Compare(strings.ToLower(a.Name), strings.ToLower(b.Name)) })
	return views, broken
}

// Get finds a view by name.
func (v *Views) Get(ctx context.Context, name string) (View, error) {
	views, broken := v.all()
	if i := slices.IndexFunc(views, func(view View) bool { return view.Name == name }); i >= 0 {
		if view, visible := views[i].seenBy(ctx); visible {
			return view, nil
		}
	}
	if i := slices.IndexFunc(broken, func(b jsonfile.Broken) bool { return b.File == viewFile(name) }); i >= 0 {
		return View{}, param.Refuse(http.StatusConflict, "%s cannot be used: %s", broken[i].File, broken[i].Error)
	}
	return View{}, param.NotFound("vn", "there is no view %q", name)
}

// Item returns the report that a view holds under the given item_id.
func (v *Views) Item(ctx context.Context, name, id string) (jsonfile.Object, error) {
	view, err := v.Get(ctx, name)
	if err != nil {
		return nil, err
	}
	for _, item := range view.Items() {
		if object := jsonfile.AsObject(item); object.Text("item_id") == id {
			return object, nil
		}
	}
	return nil, param.NotFound("item_id", "view %q has no item %q", name, id)
}

// Create saves a new, empty view.
func (v *Views) Create(name string) (View, error) {
	v.writing.Lock()
	defer v.writing.Unlock()
	return v.create(name, []any{})
}

func (v *Views) create(name string, items []any) (View, error) {
	if err := v.checkFree(name, ""); err != nil {
		return View{}, err
	}
	return v.write(View{Name: name, Content: jsonfile.Object{"view_name": name, "view_type": "standard", "items": items}, file: viewFile(name)})
}

// Add appends an item to a view, which with create set is made if need be.
func (v *Views) Add(ctx context.Context, name string, item jsonfile.Object, create bool) (View, error) {
	v.writing.Lock()
	defer v.writing.Unlock()
	view, err := v.Get(ctx, name)
	switch {
	case create && err != nil && param.Explain(err).Status == http.StatusNotFound:
		return v.create(name, []any{item})
	case err != nil:
		return View{}, err
	case len(view.Items())+len(view.hidden) >= maxItems:
		return View{}, param.Bad("vn", "a view holds at most %d items; start another", maxItems)
	}
	if host := item.Text("hostname"); host != "" && view.byPattern() {
		item["hostname"] = "^" + regexp.QuoteMeta(host) + "$"
	}
	view.Content = maps.Clone(view.Content)
	view.Content["items"] = append(slices.Clone(view.Items()), item)
	return v.write(view)
}

// Edit is a change to a view. What is nil stays as it is.
type Edit struct {
	Name     *string `json:"name"`
	Parent   *string `json:"parent"`
	Items    []int   `json:"items"` // the items to keep, in their new order
	Revision string  `json:"revision"`
}

// getUnchanged refuses a view that is no longer at the revision, if one is given.
func (v *Views) getUnchanged(ctx context.Context, name, revision string) (View, error) {
	view, err := v.Get(ctx, name)
	if err == nil && revision != "" && revision != view.Revision() {
		return View{}, param.Refuse(http.StatusConflict, "someone else has changed this view; load it again")
	}
	return view, err
}

// Edit changes a view.
func (v *Views) Edit(ctx context.Context, name string, edit Edit) (View, error) {
	v.writing.Lock()
	defer v.writing.Unlock()
	view, err := v.getUnchanged(ctx, name, edit.Revision)
	if err != nil {
		return View{}, err
	}
	view.Content = maps.Clone(view.Content)
	if edit.Parent != nil {
		view.Content["parent"] = *edit.Parent
	}
	if edit.Items != nil {
		kept := []any{}
		for _, number := range edit.Items {
			if number < 0 || number >= len(view.Items()) || len(kept) == len(view.Items()) {
				return View{}, param.Bad("items", "the view has %d items, numbered from 0", len(view.Items()))
			}
			kept = append(kept, view.Items()[number])
		}
		view.Content["items"] = kept
	}
	if edit.Name == nil || *edit.Name == name {
		return v.write(view)
	}
	return v.rename(view, *edit.Name)
}

// rename changes the content first. A view is found by its view_name, so a crash
// before the file is moved leaves exactly one view.
func (v *Views) rename(view View, name string) (View, error) {
	if err := v.checkFree(name, view.file); err != nil {
		return View{}, err
	}
	view.Name, view.Content["view_name"] = name, name
	if _, err := v.write(view); err != nil {
		return View{}, err
	}
	return view, os.Rename(filepath.Join(v.files.Dir, view.file), filepath.Join(v.files.Dir, viewFile(name)))
}

// Delete removes a view.
func (v *Views) Delete(ctx context.Context, name, revision string) error {
	v.writing.Lock()
	defer v.writing.Unlock()
	view, err := v.getUnchanged(ctx, name, revision)
	if err != nil {
		return err
	}
	if len(view.hidden) > 0 {
		return param.Refuse(http.StatusForbidden, "this view also holds graphs of a private cluster, so only its users can delete it")
	}
	return unsaved(v.files.Remove(view.file))
}

// viewName keeps out ASCII's punctuation, which ganglia-web would write into its pages. Many
// scripts need marks and joiners. The length is checked apart, as a counted repeat would take megabytes.
var viewName = regexp.MustCompile(`^[\pL\pN_](?:[\w. \x{200c}\x{200d}\x{3000}-]|[^[:ascii:]\pC\pZ])*$`)

// viewFile leaves room in the 255 bytes of a file's name for a temporary copy's.
func viewFile(name string) string {
	const longest = 200
	if len(name) > longest {
		name = fmt.Sprintf("%s-%.4x", strings.ToValidUTF8(name[:longest-10], ""), sha256.Sum256([]byte(name)))
	}
	return "view_" + strings.ReplaceAll(name, " ", "_") + ".json"
}

// checkFree makes sure that a name can be given to a view now stored in own, if any.
func (v *Views) checkFree(name, own string) error {
	if !viewName.MatchString(name) || utf8.RuneCountInString(name) > 60 {
		return param.Bad("vn", "a view's name is up to 60 letters of any script, digits, spaces, dots, - and _")
	}
	if views, _ := v.all(); slices.ContainsFunc(views, func(view View) bool { return view.Name == name }) {
		return param.Refuse(http.StatusConflict, "there is already a view %q; choose another name", name)
	}
	if _, err := os.Lstat(filepath.Join(v.files.Dir, viewFile(name))); err == nil && viewFile(name) != own {
		return param.Refuse(http.StatusConflict, "a file of that name, %s, exists already; choose another name", viewFile(name))
	}
	return nil
}

func (v *Views) write(view View) (View, error) {
	return view, unsaved(v.files.Write(view.file, view.whole()))
}

func unsaved(err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("the change was not saved: %w; gmetad must be able to write to web_conf_dir", err)
}
