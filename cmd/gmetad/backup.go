package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"time"

	"github.com/ganglion/ganglion/internal/backup"
	"github.com/ganglion/ganglion/internal/cli"
	"github.com/ganglion/ganglion/internal/control"
	"github.com/ganglion/ganglion/internal/daemon"
	"github.com/ganglion/ganglion/internal/upkeep"
)

func backupTask() task {
	return task{
		Option:  cli.Option{Long: "backup", Arg: "DIR", Help: "copy all of the running gmetad's data to DIR, in place of an earlier backup there"},
		example: cli.Example{Purpose: "Back up everything", Line: "gmetad --backup /srv/backups/ganglion"},
		run: func(ctx context.Context, in invocation) error {
			dir := in.text("backup")
			if err := checkOutside(dir, in); err != nil {
				return err
			}
			made, err := backup.Store(dir, func(stream io.Writer) error {
				return control.Send(ctx, in.settings.StateDir, in.name, struct{}{}, stream, os.Stderr)
			}, copyProgress())
			if err == nil {
				files, bytes := made.Size()
				fmt.Printf("Backed up %d files, %s, to %s.\n", files, upkeep.Size(bytes), dir)
			}
			return err
		},
	}
}

func restoreTask() task {
	return task{
		Option: cli.Option{Long: "restore", Arg: "DIR", Help: "bring the backup in DIR back, before gmetad is started"},
		run: func(ctx context.Context, in invocation) (err error) {
			if control.IsRunning(in.settings.StateDir) {
				return errors.New("gmetad is running; stop it, and move aside any data that it has made")
			}
			target := backup.Target{Dirs: dataDirs(in), UID: -1, GID: -1}
			if in.settings.Setuid && os.Geteuid() == 0 {
				if target.UID, target.GID, err = daemon.Owner(in.settings.User); err != nil {
					return err
				}
			}
			made, err := backup.Restore(ctx, in.text("restore"), target, copyProgress())
			files, bytes := made.Size()
			switch when := made.Made.Local().Format("2006-01-02 15:04:05 MST"); {
			case errors.Is(err, backup.ErrRestored):
				fmt.Printf("The backup of %s has already been restored here, so nothing was changed.\n", when)
			case err != nil:
				return err
			default:
				fmt.Printf("Restored %d files, %s, from the backup of %s. Start gmetad now.\n", files, upkeep.Size(bytes), when)
			}
			return nil
		},
	}
}

func dataDirs(in invocation) map[string]string {
	return map[string]string{backup.State: in.settings.StateDir, backup.RRDs: in.settings.RRDRootDir, backup.Web: in.settings.HTTP.ConfDir}
}

// checkOutside refuses a backup that would copy itself.
func checkOutside(dir string, in invocation) error {
	dir, err := filepath.Abs(dir)
	for _, data := range dataDirs(in) {
		copied, missing := os.Stat(data)
		for above := dir; missing == nil && above != filepath.Dir(above); above = filepath.Dir(above) {
			if info, err := os.Stat(above); err == nil && os.SameFile(info, copied) {
				return fmt.Errorf("%s is within %s, which is to be copied; name a directory elsewhere", dir, data)
			}
		}
	}
	return err
}

// copyProgress prints a line every few seconds.
func copyProgress() func(files int, bytes int64) {
	said := time.Now()
	return func(files int, bytes int64) {
		if time.Since(said) > 5*time.Second {
			fmt.Fprintf(os.Stderr, "Copied %d files, %s.\n", files, upkeep.Size(bytes))
			said = time.Now()
		}
	}
}
