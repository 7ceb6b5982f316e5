package main

import (
	"bytes"
	"os"
	"testing"
)

func TestBundleIsCurrent(t *testing.T) {
	files, err := bundle("../../web/ui")
	if err != nil || len(files) == 0 {
		t.Fatalf("made %d files: %v", len(files), err)
	}
	for _, file := range files {
		if committed, _ := os.ReadFile(file.Path); !bytes.Equal(committed, file.Contents) {
			t.Errorf("%s is out of date; run `go generate ./web/ui`", file.Path)
		}
	}
}
