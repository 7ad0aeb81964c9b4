package main

import (
	"cmp"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"os"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"dsfs"
	"dsfs/fs"
	"dsfs/internal/cli/daemon"
	"dsfs/internal/cli/serve"
	"dsfs/internal/cli/status"
	"dsfs/internal/stack"
)

// urlVariable gives a command the server's URL.
const urlVariable = "DSFS_URL"

func (a *app) serveCommand() *cobra.Command {
	var listen string
	cmd := &cobra.Command{
		Use:                   "serve [SOURCE...] [-- COMMAND...]",
		DisableFlagsInUseLine: true, // they cannot follow the command
		Short:                 "Show sources as plain files over HTTP, where there is no FUSE",
		Long: `Serve what a mount would show, until Ctrl-C. dsfs prints one line: the URL of
the top folder. Its path is a random token, without which nothing is served.

With a COMMAND, dsfs runs it with that URL in DSFS_URL instead, and exits with
its status.`,
		Example: `  dsfs serve gs://my-bucket/train/
  dsfs serve ./shards -- python train.py`,
		Args: func(cmd *cobra.Command, args []string) error {
			args, err := beforeCommand(cmd, args)
			return cmp.Or(err, takes(0, -1)(cmd, args))
		},
		ValidArgsFunction: completeSource,
		RunE: does(func(cmd *cobra.Command, args []string) error {
			sources, command := splitAtDash(cmd, args)
			address, err := listenAddress(listen)
			if err != nil {
				return misuse{err}
			}
			return a.serveHTTP(sources, address, command)
		}),
	}
	cmd.Flags().StringVar(&listen, "listen", "127.0.0.1:0", "listen on `ADDRESS`, a host and a port; port 0 is any that is free")
	cmd.Flags().BoolP("foreground", "f", false, "accepted as for mount; serve always stays in the foreground")
	return cmd
}

// listenAddress takes a port alone for one on loopback.
func listenAddress(text string) (string, error) {
	text = strings.TrimSpace(text)
	onlyDigits := strings.Trim(text, "0123456789") == ""
	if onlyDigits {
		text = "127.0.0.1:" + text
	}
	_, port, err := net.SplitHostPort(text)
	if err != nil || port == "" || strings.Contains(text, "/") {
		return "", errors.New("--listen takes a host and a port, such as 127.0.0.1:8080")
	}
	return text, nil
}

func (a *app) serveHTTP(sources []string, address string, command []string) error {
	began := time.Now()
	log, err := a.openLog(a.logFile, slog.LevelInfo)
	if err != nil {
		return err
	}
	catch := daemon.Stops
	if command != nil {
		catch = daemon.Forwarded
	}
	signals := catch()
	s, err := a.open(purpose{sources: sources, daemon: true}, log)
	if err != nil {
		return err
	}
	defer s.Close()
	server, err := serve.Start(stack.Give(new(dsfs.Tree), s.stack), serve.Options{
		Address: address, Memory: s.Memory(), Log: log, ExactSizes: a.sizes == fs.SizesExact, StreamSizes: a.sizes == fs.SizesStream,
	})
	if err != nil {
		return err
	}
	defer server.Close()
	if !server.Loopback {
		a.remark("listening beyond this machine, and the traffic is not encrypted: anyone on the network path can read the data and the token")
	}
	unwatch, err := a.watch(log, status.Mount{
		Dir: server.Origin, Sources: redacted(sources), Log: a.logFile, CacheDir: s.stack.CacheDir(),
		Started: began, Files: s.files.Stats, Engine: s.Stats,
	})
	defer unwatch()
	if err != nil {
		return err
	}
	if command != nil {
		return a.runCommand(command, append(os.Environ(), urlVariable+"="+server.URL()), signals, nil)
	}
	if _, err := fmt.Fprintln(a.stdout, server.URL()); err != nil {
		return err
	}
	if err := daemon.NotifyReady(); err != nil {
		return err
	}
	select {
	case <-signals:
		return nil
	case err := <-server.Ended():
		return err
	}
}

// runCommand runs the COMMAND of mount or serve, and then cleanUp if there is one.
func (a *app) runCommand(command, env []string, signals <-chan os.Signal, cleanUp func() error) error {
	status, err := daemon.Run(command, env, signals)
	if cleanUp != nil {
		err = errors.Join(err, cleanUp())
	}
	if err != nil {
		a.complain(err)
		status = cmp.Or(status, exitFailed)
	}
	return exitStatus(status)
}
