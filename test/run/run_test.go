// Package run_test follows the README's first command.
package run_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/ganglion/ganglion/internal/testbed"
)

func get(url string, into any) error {
	response, err := http.Get(url)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return fmt.Errorf("%s: %s", url, response.Status)
	}
	return json.NewDecoder(response.Body).Decode(into)
}

// graphed returns the known values of a graph's first series.
func graphed(url string) ([]float64, error) {
	var graph struct{ Series []struct{ Values []*float64 } }
	if err := get(url, &graph); err != nil {
		return nil, err
	}
	var known []float64
	for _, series := range graph.Series[:min(1, len(graph.Series))] {
		for _, value := range series.Values {
			if value != nil {
				known = append(known, *value)
			}
		}
	}
	if len(known) == 0 {
		return nil, fmt.Errorf("%s is still empty", url)
	}
	return known, nil
}

// A terminal sends Ctrl-C to the whole process group, make included.
func TestCtrlCIsNoFailure(t *testing.T) {
	cmd := exec.Command("make", "--assume-old=build", "demo")
	cmd.Dir, cmd.SysProcAttr = testbed.Root(), &syscall.SysProcAttr{Setpgid: true}
	process := testbed.Start(t, cmd)
	interrupt := func() { _ = syscall.Kill(-cmd.Process.Pid, syscall.SIGINT) }
	t.Cleanup(interrupt)
	testbed.Eventually(t, 5*time.Minute, func() error {
		if !strings.Contains(process.Output(), "Making the history") {
			return errors.New("the demo has not started")
		}
		return nil
	})
	interrupt()
	<-process.Exited()
	if output := process.Output(); strings.Contains(output, "Error") {
		t.Error(output)
	}
}

func TestMakeRun(t *testing.T) {
	for _, program := range []string{"gmond", "gmetad", "gmetric"} {
		testbed.Ours(t, program)
	}
	inCheckout := func(name string, args ...string) *exec.Cmd {
		cmd := exec.Command(name, args...)
		cmd.Dir = testbed.Root()
		return cmd
	}
	tool, dir := filepath.Join(t.TempDir(), "run"), t.TempDir()
	testbed.Run(t, inCheckout("go", "build", "-o", tool, "./tools/run"))

	welcome := regexp.MustCompile(`(?s)(http://\S+/)\S*\n.*(bin/gmetric [^\n]+)`)
	start := func() (process *testbed.Process, graphs, suggestion string) {
		process = testbed.Start(t, inCheckout(tool, "-dir", dir))
		t.Cleanup(func() { process.Stop() }) // Killing it would leave its daemons behind.
		testbed.Eventually(t, time.Minute, func() error {
			match := welcome.FindStringSubmatch(process.Output())
			if match == nil {
				return errors.New("no URL and gmetric command were printed")
			}
			graphs, suggestion = match[1]+"api/v1/graph?r=hour&c=local&", match[2]
			return nil
		})
		return process, graphs, suggestion
	}
	showsCoffee := func(graphs string) error {
		values, err := graphed(graphs + "m=coffee")
		if err == nil && !slices.Contains(values, 3) {
			err = fmt.Errorf("coffee is graphed as %v", values)
		}
		return err
	}

	process, graphs, suggestion := start()
	words := strings.Fields(suggestion)
	testbed.Run(t, inCheckout(words[0], words[1:]...))
	testbed.Eventually(t, 2*time.Minute, func() error {
		for _, report := range []string{"load", "cpu", "mem", "network"} {
			if _, err := graphed(graphs + "g=" + report + "_report"); err != nil {
				return err
			}
		}
		return showsCoffee(graphs)
	})
	if code := process.Stop(); code != 0 {
		t.Fatalf("exit status %d", code)
	}

	// The new gmond has never heard of coffee, so this can only be history.
	_, graphs, _ = start()
	testbed.Eventually(t, time.Minute, func() error { return showsCoffee(graphs) })
}
