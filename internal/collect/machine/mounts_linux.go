//go:build !portable

package machine

import (
	"bytes"
	"os"
	"slices"
	"strings"
	"syscall"
)

// Mounts returns the local file systems that lie on a device, in the order of mounting.
//
// It reads mountinfo because that says whether the file system itself is
// read-only. In a container or a hardened service every mount of it may be.
func (m *Machine) Mounts() ([]Mount, error) { return load(m, m.process()+"/mountinfo", parseMounts) }

func parseMounts(mountinfo []byte) (mounts []Mount, _ error) {
	visible := map[string]int{} // index in mounts, by escaped mount point
	for line := range bytes.Lines(mountinfo) {
		head, tail, found := bytes.Cut(line, []byte(" - "))
		if !found {
			return nil, errLayout
		}
		var point []byte
		for range 5 {
			point, head = word(head)
		}
		kind, tail := word(tail)
		device, options := word(tail)
		if earlier, hidden := visible[string(point)]; hidden {
			mounts[earlier] = Mount{}
		}
		if isLocal(device, kind) {
			visible[string(point)] = len(mounts)
			mode, _, _ := bytes.Cut(bytes.TrimSpace(options), []byte(","))
			mounts = append(mounts, Mount{unescape(device), unescape(point), string(kind), string(mode) == "ro"})
		}
	}
	return slices.DeleteFunc(mounts, func(mount Mount) bool { return mount == Mount{} }), nil
}

func isLocal(device, kind []byte) bool {
	switch string(kind) {
	case "zfs":
		return true
	case "autofs", "gfs", "none":
		return false
	}
	onDevice := bytes.HasPrefix(device, []byte("/dev/")) || bytes.HasPrefix(device, []byte("/dev2/"))
	return onDevice && !bytes.HasPrefix(kind, []byte("nfs"))
}

var mountEscapes = strings.NewReplacer(`\040`, " ", `\011`, "\t", `\012`, "\n", `\134`, `\`)

func unescape(field []byte) string { return mountEscapes.Replace(string(field)) }

// Space measures the file system at a mount point. It may block for ever.
func (m *Machine) Space(point string) (Space, error) {
	var fs syscall.Statfs_t
	if err := syscall.Statfs(m.Path(point), &fs); err != nil {
		return Space{}, &os.PathError{Op: "statfs", Path: m.Path(point), Err: err}
	}
	block := float64(fs.Frsize)
	return Space{float64(fs.Blocks) * block, float64(fs.Bavail) * block, float64(fs.Files), float64(fs.Ffree)}, nil
}
