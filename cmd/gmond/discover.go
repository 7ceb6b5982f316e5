package main

import (
	"context"
	"fmt"
	"io"
	"maps"
	"os"
	"os/user"
	"slices"
	"strconv"
	"strings"

	"github.com/ganglion/ganglion/conf"
	"github.com/ganglion/ganglion/internal/collect/grid"
	"github.com/ganglion/ganglion/internal/daemon"
)

// discover prints, as gmond.conf, the modules for the members on this machine. What
// does not work yet is commented out. It returns the exit status.
func discover(settings *conf.Gmond, stdout, stderr io.Writer) int {
	ctx := context.Background()
	members, err := grid.Find(ctx)
	if err == nil && len(members) > 0 && settings.Setuid {
		err = daemon.BecomeUser(settings.User)
	}
	if err != nil {
		fmt.Fprintln(stderr, "gmond:", err)
		return 1
	}
	if len(members) == 0 {
		fmt.Fprintln(stderr, "gmond: no member of a grid system runs on this machine")
		return 1
	}
	if current, err := user.LookupId(strconv.Itoa(os.Geteuid())); err == nil {
		fmt.Fprintf(stdout, "# Tried as user %s.\n", current.Username)
		if settings.Setuid && current.Username != settings.User && current.Uid != settings.User {
			fmt.Fprintf(stdout, "# The daemon runs as %s. Run this as root to try as that user.\n", settings.User)
		}
	}
	var unwatched []grid.Report
	fmt.Fprintln(stdout, "modules {")
	for _, report := range grid.Try(ctx, members) {
		if writeModule(stdout, report); !report.Works {
			unwatched = append(unwatched, report)
		}
	}
	fmt.Fprintln(stdout, "}")
	for _, report := range unwatched {
		fmt.Fprintf(stderr, "gmond: %s cannot watch process %d yet\n", report.Module, report.PID)
	}
	return min(len(unwatched), 1)
}

func writeModule(w io.Writer, report grid.Report) {
	// A path or a name comes from another program, and must not end a comment or a string.
	comment := func(text string) { fmt.Fprintln(w, "  #", strings.Join(strings.Fields(text), " ")) }
	quoted := strings.NewReplacer(`\`, `\\`, `"`, `\"`, "$", `\$`, "\n", `\n`, "\r", `\r`)
	margin := "  "
	if report.Works {
		comment(fmt.Sprintf("Process %d: %s.", report.PID, report.Seen))
	} else {
		margin = "  # "
		comment(fmt.Sprintf("Process %d cannot be watched by %s yet.", report.PID, report.Module))
	}
	for _, sentence := range report.Missing {
		comment(sentence)
	}
	if report.Params == nil {
		return
	}
	fmt.Fprintf(w, "%smodule {\n%[1]s  name = %q\n", margin, report.Module)
	for _, name := range slices.Sorted(maps.Keys(report.Params)) {
		fmt.Fprintf(w, "%s  param %s { value = \"%s\" }\n", margin, name, quoted.Replace(report.Params[name]))
	}
	fmt.Fprintf(w, "%s}\n", margin)
}
