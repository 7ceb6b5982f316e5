package disk

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"testing"
)

func TestADirectoryOfTheOperatorsIsNeverMade(t *testing.T) {
	root := filepath.Join(t.TempDir(), "rrds")
	NeverMake(root + "/")
	path := filepath.Join(root, "state", "health", "memory")
	if err := Replace(path, nil); !errors.Is(err, fs.ErrNotExist) {
		t.Fatalf("without the root, got %v", err)
	}
	if err := errors.Join(os.Mkdir(root, 0o755), Replace(path, nil)); err != nil {
		t.Errorf("with it, got %v", err)
	}
}
