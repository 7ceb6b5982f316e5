//go:build !portable

package machine

import (
	"bytes"
	"os"
	"slices"
	"strings"
	"syscall"
)

// Mounts returns the local file systems that lie on a device, each once, in the
// order of mounting. Bind mounts and btrfs subvolumes are views of one file system.
//
// It reads mountinfo because that says whether the file system itself is
// read-only. In a container or a hardened service every mount of it may be.
func (m *Machine) Mounts() ([]Mount, error) {
	mounts, err := load(m, m.process()+"/mountinfo", parseMounts)
	if m.root != "/" || !slices.ContainsFunc(mounts, func(mount Mount) bool { return mount.ReadOnly && !mount.IsImage() }) {
		return mounts, err
	}
	// Only outside a hardened service does it show that one was mounted for writing.
	outside, _ := load(m, "proc/1/mountinfo", parseMounts)
	for i, mount := range mounts {
		mounts[i].Faulted = mount.Faulted || slices.ContainsFunc(outside, func(o Mount) bool { return o.Device == mount.Device && o.Faulted })
	}
	return mounts, err
}

// view is one line of mountinfo.
type view struct {
	Mount
	fileSystem string // the same for all views of one file system
	whole      bool   // it shows the file system from its top directory
}

func parseMounts(mountinfo []byte) (mounts []Mount, _ error) {
	views, err := parseViews(mountinfo)
	best := map[string]view{}
	for _, v := range views {
		if other, seen := best[v.fileSystem]; !seen || v.Point == "/" || v.whole && !other.whole && other.Point != "/" {
			best[v.fileSystem] = v
		}
	}
	for _, v := range views {
		if best[v.fileSystem] == v {
			mounts = append(mounts, v.Mount)
		}
	}
	return mounts, err
}

// parseViews returns the local mounts that no later one covers.
func parseViews(mountinfo []byte) (views []view, _ error) {
	visible := map[string]int{} // index in views, by escaped mount point
	for line := range bytes.Lines(mountinfo) {
		head, tail, found := bytes.Cut(line, []byte(" - "))
		fields := bytes.Fields(head)
		if !found || len(fields) < 6 {
			return nil, errLayout
		}
		fileSystem, top, point := fields[2], fields[3], fields[4]
		kind, tail := word(tail)
		device, options := word(tail)
		if earlier, hidden := visible[string(point)]; hidden {
			views[earlier] = view{}
		}
		if !isLocal(device, kind) {
			continue
		}
		// A device may go by several names, such as /dev/root, but has one number.
		// Some kernels give each btrfs subvolume a number of its own.
		if string(kind) == "btrfs" {
			fileSystem = device
		}
		visible[string(point)] = len(views)
		mount := Mount{Device: unescape(device), Point: unescape(point), Type: string(kind), ReadOnly: hasOption(options, "ro")}
		// Since Linux 6.15, ext4 stays "rw" after an error and adds a word.
		mount.Faulted = mount.ReadOnly && hasOption(fields[5], "rw") || hasOption(options, "emergency_ro") || hasOption(options, "shutdown")
		views = append(views, view{mount, string(fileSystem), string(top) == "/"})
	}
	return slices.DeleteFunc(views, func(v view) bool { return v == view{} }), nil
}

func hasOption(options []byte, wanted string) bool {
	for option := range bytes.SplitSeq(bytes.TrimSpace(options), []byte(",")) {
		if string(option) == wanted {
			return true
		}
	}
	return false
}

func isLocal(device, kind []byte) bool {
	switch string(kind) {
	case "zfs":
		return !bytes.Contains(device, []byte("@")) // A snapshot is mounted whenever someone looks at it.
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
