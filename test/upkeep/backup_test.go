package upkeep_test

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/ganglion/ganglion/internal/testbed"
)

func TestABackupRestoresOntoAnEmptyMachine(t *testing.T) {
	passwords := testbed.WriteFile(t, "htpasswd", "ann:{SHA}5en6G6MezRroT3XKqkdPOmY/BfQ=\n") // secret
	s := newSite(t, fmt.Sprintf("http_htpasswd %q", passwords), map[string]host{"a/n1": {load: 1}, "a/n2": {load: 2}, "b/head": {load: 3}})
	for path, body := range map[string]string{"view?vn=mine": "", "events": `{"summary": "Deploy"}`} {
		response, err := http.Post("http://ann:secret@"+s.HTTP+"/api/v1/"+path, "application/json", strings.NewReader(body))
		if err != nil || response.Body.Close() != nil || response.StatusCode != http.StatusOK {
			t.Fatal(response, err)
		}
	}
	s.awaitFile("a/n2", 2)
	s.kill("a/n2")
	s.run("--silence n2 --for 1h --why repair", "Silenced")
	s.set("a/n1", host{load: 10})
	s.awaitHistory("a/n1", 1, 10)
	time.Sleep(time.Second) // The first poll after the restore would replace a sample of its own second.

	dir := filepath.Join(t.TempDir(), "backup")
	s.run("--backup "+filepath.Join(s.RRDs, "copy"), "!is within")
	s.run("--backup "+dir, "Backed up")
	s.run("--backup "+dir, "Backed up")
	s.run("--restore "+dir, "!gmetad is running")
	s.Kill()
	s.run("--restore "+dir, "!already data")

	if err := os.RemoveAll(s.RRDs); err != nil {
		t.Fatal(err)
	}
	s.run("--restore "+dir, "Restored")
	s.run("--restore "+dir, "already been restored")
	// Nothing below can come from the sources: n2 is no longer listed, and n1 has moved on.
	s.mu.Lock()
	s.hosts = map[string]host{"a/n1": {load: 100}, "b/head": {load: 3}}
	s.mu.Unlock()
	s.Restart(t)
	s.awaitHistory("a/n1", 1, 10, 100)
	s.awaitHistory("a/n2", 2)
	s.awaitFile("a/n1", 1, 100)
	s.await("api/v1/views", "mine")
	s.await(fmt.Sprint("api/v1/events?end=", time.Now().Unix()+5), "Deploy", "n2")
	s.await("api/v1/health?hosts=all", "n2")
	s.await("api/v1/status", `"troubles":[]`)
	s.run("--silences", "repair")
	if changes, _ := os.ReadFile(filepath.Join(s.stateDir(), "changes.log")); !strings.Contains(string(changes), `"user":"ann"`) {
		t.Errorf("the record of changes: %s", changes)
	}
}
