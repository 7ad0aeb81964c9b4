package main

import (
	"cmp"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"dsfs/internal/cli/daemon"
	"dsfs/internal/engine/cache"
)

func (a *app) mountCommand() *cobra.Command {
	var foreground bool
	cmd := &cobra.Command{
		Use:                   "mount [SOURCE...] DIR [-- COMMAND...]",
		DisableFlagsInUseLine: true, // they cannot follow the command
		Short:                 "Show sources as plain files in a folder",
		Long: `Mount the sources, or every built-in dataset, on the empty folder DIR. Mounting
fetches nothing. dsfs returns once the mount answers, and goes on in the
background until 'dsfs unmount DIR'.

With a COMMAND, dsfs mounts, runs it, unmounts, and exits with its status.`,
		Example: `  dsfs mount c4 /mnt/data
  dsfs mount train=gs://my-bucket/train/ test=./test.jsonl.gz /mnt/data
  dsfs mount ./shards /mnt/data -- python train.py --data /mnt/data`,
		Args: func(cmd *cobra.Command, args []string) error {
			args, err := beforeCommand(cmd, args)
			if err != nil {
				return err
			}
			if len(args) > 0 && strings.Contains(args[len(args)-1], "://") {
				return errors.New("the last argument must be the folder to mount on, not a URL")
			}
			return takes(1, -1)(cmd, args)
		},
		ValidArgsFunction: completeSource,
		RunE: does(func(cmd *cobra.Command, args []string) error {
			args, command := splitAtDash(cmd, args)
			sources := args[:len(args)-1]
			dir := args[len(args)-1]
			child := daemon.Spawned()
			if child != nil {
				return a.mountInBackground(child, sources, dir)
			}
			switch {
			case command != nil:
				return a.mountAround(command, sources, dir)
			case foreground:
				return a.mountInForeground(sources, dir)
			}
			status, err := daemon.Spawn()
			return cmp.Or(err, error(exitStatus(status)))
		}),
	}
	cmd.Flags().BoolVarP(&foreground, "foreground", "f", false, "stay until unmounted or signalled, and log to standard error")
	return cmd
}

// splitAtDash gives the arguments before "--", and those after it, or nil if there is none.
func splitAtDash(cmd *cobra.Command, args []string) (before, after []string) {
	if dash := cmd.ArgsLenAtDash(); dash >= 0 {
		return args[:dash], append([]string{}, args[dash:]...)
	}
	return args, nil
}

// beforeCommand gives the arguments before "--", which must not be the last.
func beforeCommand(cmd *cobra.Command, args []string) ([]string, error) {
	args, command := splitAtDash(cmd, args)
	if command != nil && len(command) == 0 {
		return nil, errors.New("no command after --")
	}
	return args, nil
}

func (a *app) mountInForeground(sources []string, dir string) error {
	log, err := a.openLog(a.logFile, slog.LevelInfo)
	if err != nil {
		return err
	}
	return a.stayMounted(sources, dir, log, a.logFile, func(*mounted) error { return daemon.NotifyReady() })
}

func (a *app) mountInBackground(child *daemon.Child, sources []string, dir string) error {
	path, err := a.backgroundLog(dir)
	if err != nil {
		return err
	}
	log, err := a.openLog(path, slog.LevelInfo)
	if err != nil && a.logFile == "" {
		// A cache folder that cannot be written must not prevent the mount.
		a.complain(err)
		path = os.DevNull
		log, err = a.openLog(path, slog.LevelInfo)
	}
	if err != nil {
		return err
	}
	return a.stayMounted(sources, dir, log, path, func(m *mounted) error {
		a.remark(fmt.Sprintf("mounted on %s; the log is %s", m.Dir(), path))
		return child.Detach(path)
	})
}

func (a *app) backgroundLog(dir string) (string, error) {
	if a.logFile != "" {
		return absolute(a.logFile)
	}
	cacheDir, err := a.cacheFolder()
	if err != nil {
		return "", err
	}
	folder := filepath.Join(cacheDir, "dsfs-logs")
	if err := cache.MakePrivate(folder); err != nil {
		a.complain(fmt.Errorf("cannot use the cache folder (%w): name another with --cache-dir", err))
		return os.DevNull, nil
	}
	daemon.RemoveOldLogs(folder)
	dir, err = filepath.Abs(dir)
	return daemon.LogPath(folder, dir), err
}

// stayMounted mounts, calls ready, and stays until the mount ends or a signal ends it.
func (a *app) stayMounted(sources []string, dir string, log *slog.Logger, logPath string, ready func(*mounted) error) error {
	signals := daemon.Stops()
	m, err := a.mount(sources, dir, log, logPath)
	if err != nil {
		return err
	}
	log.Info("mounted", "dir", m.Dir(), "sources", describeSources(sources), "version", release)
	if err := ready(m); err != nil {
		return errors.Join(err, m.close())
	}
	m.wait(signals)
	defer log.Info("unmounted", "dir", m.Dir())
	return m.close()
}

func (a *app) mountAround(command, sources []string, dir string) error {
	log, err := a.openLog(a.logFile, slog.LevelInfo)
	if err != nil {
		return err
	}
	// From here on a signal is the command's business, and must not leave a dead mount.
	signals := daemon.Forwarded()
	m, err := a.mount(sources, dir, log, a.logFile)
	if err != nil {
		return err
	}
	return a.runCommand(command, os.Environ(), signals, m.close)
}
