package control

import (
	"cmp"
	"context"
	"encoding/gob"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"os/user"
	"strconv"
	"syscall"
)

// ErrNotRunning is wrapped in the error of a Send that found no gmetad.
var ErrNotRunning = errors.New("no gmetad is running")

// IsRunning reports whether a gmetad takes commands on a state directory.
func IsRunning(stateDir string) bool {
	conn, err := dial(stateDir)
	return err == nil && conn.Close() == nil
}

// Send runs a command in the gmetad that keeps its state in stateDir, and passes on what it prints.
func Send(ctx context.Context, stateDir, command string, args any, stdout, stderr io.Writer) error {
	text, err := json.Marshal(args)
	if err != nil {
		return err
	}
	conn, err := dial(stateDir)
	switch {
	case errors.Is(err, fs.ErrPermission):
		return fmt.Errorf("only gmetad's user and root may give it commands: %w", err)
	case errors.Is(err, fs.ErrNotExist), errors.Is(err, syscall.ECONNREFUSED):
		return fmt.Errorf("%w with its state in %s; start it or let it finish starting, and give -c the file that it reads", ErrNotRunning, stateDir)
	case err != nil:
		return err
	}
	defer func() { _ = conn.Close() }()
	defer context.AfterFunc(ctx, func() { _ = conn.Close() })()

	err = json.NewEncoder(conn).Encode(request{Command: command, User: operator(), Args: text})
	for frames := gob.NewDecoder(conn); err == nil; {
		var f frame
		switch err = frames.Decode(&f); {
		case err != nil:
		case f.Failure != "":
			return errors.New(f.Failure)
		case f.Done:
			return nil
		case f.Progress != "":
			_, _ = fmt.Fprintln(stderr, f.Progress)
		default:
			if _, err := stdout.Write(f.Output); err != nil {
				return err
			}
		}
	}
	if ctx.Err() != nil {
		return errors.New("interrupted; run the command again to finish it")
	}
	return errors.New("gmetad stopped before it had finished; start it, and run the command again")
}

// operator is taken on trust, as whoever can open the socket can also rewrite the record.
func operator() string {
	name := "uid " + strconv.Itoa(os.Getuid())
	if account, err := user.Current(); err == nil {
		name = account.Username
	}
	return cmp.Or(os.Getenv("SUDO_USER"), name)
}
