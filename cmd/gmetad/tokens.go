package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"

	"github.com/ganglion/ganglion/internal/cli"
	"github.com/ganglion/ganglion/internal/control"
	"github.com/ganglion/ganglion/internal/daemon"
	"github.com/ganglion/ganglion/internal/gmetad"
	"github.com/ganglion/ganglion/internal/gxml"
	"github.com/ganglion/ganglion/internal/link/keyring"
)

func joinTokenTask() task {
	return task{
		Option:  cli.Option{Long: "join-token", Help: "print a new token with which nodes join a cluster, or a child gmetad joins as a grid"},
		takes:   []cli.Option{clusterOption, {Long: "grid", Arg: "NAME", Help: "the child grid"}},
		example: cli.Example{Purpose: "Make a token for the nodes of a cluster", Line: "gmetad --join-token --cluster=prod"},
		run: func(_ context.Context, in invocation) error {
			if in.given("cluster") == in.given("grid") {
				return errors.New("--join-token needs either --cluster=NAME or --grid=NAME")
			}
			keys, err := openKeyring(in)
			if err != nil {
				return err
			}
			token, err := keys.Issue(keyring.Grant{
				Name: gxml.Text([]byte(cmp.Or(in.text("cluster"), in.text("grid")))), Grid: in.given("grid"), Pinned: in.settings.Links.TLSCert == "",
			})
			if err != nil {
				return err
			}
			if in.settings.Links.Listen == "" {
				fmt.Fprintln(os.Stderr, "gmetad: nothing can join until gmetad.conf has a line such as: link_listen :8653")
			}
			_, err = fmt.Println(token.Reveal())
			return err
		},
	}
}

func listTokensTask() task {
	return task{
		Option: cli.Option{Long: "list-tokens", Help: "list the tokens, and how many links use each"},
		run: func(ctx context.Context, in invocation) error {
			if err := in.send(ctx, nil); !errors.Is(err, control.ErrNotRunning) {
				return err
			}
			keys, err := openKeyring(in)
			if err != nil {
				return err
			}
			table, err := gmetad.ListTokens(keys, nil)
			fmt.Println(table)
			return err
		},
	}
}

func revokeTokenTask() task {
	return task{
		Option: cli.Option{Long: "revoke-token", Arg: "ID", Help: "revoke a token, and end the links that use it"},
		run: func(ctx context.Context, in invocation) error {
			if err := in.send(ctx, in.text("revoke-token")); !errors.Is(err, control.ErrNotRunning) {
				return err
			}
			keys, err := openKeyring(in)
			if err == nil {
				err = keys.Revoke(in.text("revoke-token"))
			}
			if err == nil {
				fmt.Println("Revoked.")
			}
			return err
		},
	}
}

// openKeyring becomes gmetad's user, who must be able to read what is written there.
func openKeyring(in invocation) (keys keyring.Keyring, err error) {
	if in.settings.Setuid {
		err = daemon.BecomeUser(in.settings.User)
	}
	return keyring.In(in.settings.StateDir), err
}
