// Package docs_test keeps the manual pointing at things that exist.
package docs_test

import (
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/ganglion/ganglion/internal/testbed"
)

// sources returns the text of the project's files with the suffix, by path.
func sources(t *testing.T, suffix string) map[string]string {
	files := map[string]string{}
	err := filepath.WalkDir(testbed.Root(), func(path string, entry fs.DirEntry, err error) error {
		if err == nil && slices.Contains([]string{"node_modules", ".git", ".run", "bin", "dist"}, entry.Name()) && entry.IsDir() {
			return fs.SkipDir
		}
		if err == nil && strings.HasSuffix(path, suffix) {
			var text []byte
			text, err = os.ReadFile(path)
			files[path] = string(text)
		}
		return err
	})
	if err != nil || len(files) == 0 {
		t.Fatalf("no %s files: %v", suffix, err)
	}
	return files
}

func hasHeading(page, anchor string) bool {
	return slices.ContainsFunc(regexp.MustCompile(`(?m)^#+ (.*)`).FindAllStringSubmatch(page, -1), func(heading []string) bool {
		return strings.ReplaceAll(regexp.MustCompile(`[^\w -]`).ReplaceAllString(strings.ToLower(heading[1]), ""), " ", "-") == anchor
	})
}

func TestLinksLeadSomewhere(t *testing.T) {
	pages := sources(t, ".md")
	for path, page := range pages {
		for _, link := range regexp.MustCompile(`\]\(([^):#]*)(?:#([^)]*))?\)`).FindAllStringSubmatch(page, -1) {
			target := path
			if link[1] != "" {
				target = filepath.Join(filepath.Dir(path), link[1])
			}
			if _, err := os.Stat(target); err != nil || link[2] != "" && !hasHeading(pages[target], link[2]) {
				t.Errorf("%s: %s leads nowhere", path, link[0])
			}
		}
	}
}

func TestNamedTestsExist(t *testing.T) {
	var code strings.Builder
	for _, text := range sources(t, "_test.go") {
		code.WriteString(text)
	}
	for path, page := range sources(t, ".md") {
		for _, name := range regexp.MustCompile("`((?:Test|Fuzz)[A-Z]\\w*)`").FindAllStringSubmatch(page, -1) {
			if !strings.Contains(code.String(), "func "+name[1]+"(") {
				t.Errorf("%s names %s, which does not exist", path, name[1])
			}
		}
	}
}
