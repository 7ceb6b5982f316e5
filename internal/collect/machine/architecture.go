package machine

import "runtime"

// architecture returns the build target under the name that Ganglia gives it.
func architecture() string {
	switch runtime.GOARCH {
	case "amd64":
		return "x86_64"
	case "386":
		return "x86"
	case "arm64":
		return "aarch64"
	case "ppc64", "ppc64le":
		return "powerpc"
	case "s390x":
		return "s390"
	case "mipsle", "mips64", "mips64le":
		return "mips"
	}
	return runtime.GOARCH
}
