// Package nvidia reads NVIDIA GPUs by running nvidia-smi, once for each
// reading. A machine without the program or a GPU has no metrics and no errors.
// It is an error if the program cannot reach a card that is there, or that was.
package nvidia

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"time"

	"github.com/ganglion/ganglion/internal/collect/machine"
	"github.com/ganglion/ganglion/internal/collect/table"
)

// Exit codes of nvidia-smi.
const (
	exitBadArgument  = 2
	exitNoPermission = 4
	exitNoDevice     = 6
	exitNoDriver     = 9
)

type gpu struct {
	driver string
	values []string // in the order of fields
}

type driver struct {
	version string
	gpus    int
}

// GPUs returns the table of all GPUs, by index. The program is a path, or a name to find in PATH.
func GPUs(m *machine.Machine, program string) table.Table {
	reader := &smi{machine: m, program: program, fields: fields}
	// The second table only summarises what the first has just read.
	return table.Join(table.Devices(reader.read, gpuColumns()...), table.Devices(reader.summary, driverColumns()...))
}

type smi struct {
	machine *machine.Machine
	program string
	fields  []field
	seen    bool // a GPU has answered at some time
	last    map[string]gpu
}

func (s *smi) read(ctx context.Context) (map[string]gpu, error) {
	cmd := exec.CommandContext(ctx, s.program, arguments(s.fields)...)
	cmd.WaitDelay = time.Second
	output, err := cmd.CombinedOutput()
	s.last = parse(string(output), s.fields)
	s.seen = s.seen || len(s.last) > 0
	if err == nil || !s.seen && s.meansAbsent(err) {
		return s.last, nil
	}
	return s.last, fmt.Errorf("%s: %w: %s", s.program, errors.Join(ctx.Err(), err), complaint(string(output), s.fields))
}

func (s *smi) summary(context.Context) (map[string]driver, error) {
	for _, one := range s.last {
		return map[string]driver{"": {known(one.driver), len(s.last)}}, nil
	}
	return nil, nil
}

func arguments(fields []field) []string {
	query := []string{"index", "driver_version"}
	for _, f := range fields {
		query = append(query, f.query)
	}
	return []string{"--query-gpu=" + strings.Join(query, ","), "--format=csv,noheader,nounits"}
}

func (s *smi) meansAbsent(err error) bool {
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		return (exit.ExitCode() == exitNoDevice || exit.ExitCode() == exitNoDriver) && cards(s.machine) == nil
	}
	return errors.Is(err, exec.ErrNotFound)
}

// cards returns the directories of NVIDIA's cards on the PCI bus, which needs neither the driver nor its device files.
func cards(m *machine.Machine) (found []string) {
	const bus, nvidia, displayClass = "sys/bus/pci/devices/", "0x10de", "0x03"
	devices, _ := os.ReadDir(m.Path(bus))
	for _, device := range devices {
		if dir := bus + device.Name(); m.Word(dir+"/vendor") == nvidia && strings.HasPrefix(m.Word(dir+"/class"), displayClass) {
			found = append(found, dir)
		}
	}
	return found
}

// parse picks out the lines that describe a GPU, as messages may come between them.
func parse(output string, fields []field) map[string]gpu {
	gpus := map[string]gpu{}
	for line := range strings.Lines(output) {
		values := strings.SplitN(strings.TrimSpace(line), ", ", 2+len(fields))
		if _, err := strconv.ParseUint(values[0], 10, 16); err == nil && len(values) == 2+len(fields) {
			gpus[values[0]] = gpu{driver: values[1], values: values[2:]}
		}
	}
	return gpus
}

// complaint returns the first line that does not describe a GPU.
func complaint(output string, fields []field) string {
	for line := range strings.Lines(output) {
		if line = strings.TrimSpace(line); line != "" && len(parse(line, fields)) == 0 {
			return line
		}
	}
	return "run it by hand to see why"
}
