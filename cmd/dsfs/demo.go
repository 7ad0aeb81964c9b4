package main

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"os/signal"
	"path/filepath"
	"syscall"

	"github.com/spf13/cobra"

	"dsfs/internal/cli/daemon"
	"dsfs/internal/cli/demo"
	"dsfs/internal/engine/indexstore"
)

func (a *app) demoCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "demo [DIR]",
		Short: "Mount sample shards and show what dsfs does",
		Long: `Serve sample shards on loopback and mount them. Run head, wc -l and a seek, read
a join and a Parquet file, and show the bytes that each fetched. The demo needs
no network, ignores your settings, and leaves nothing behind.

Given DIR, it mounts there, and stays until Ctrl-C or 'dsfs unmount DIR'.`,
		Example: `  dsfs demo
  dsfs demo /tmp/samples`,
		Args: takes(0, 1),
		RunE: does(func(cmd *cobra.Command, args []string) error {
			dir := ""
			if len(args) == 1 {
				dir = args[0]
			}
			return a.demo(cmd.Context(), dir)
		}),
	}
}

func (a *app) demo(ctx context.Context, dir string) (err error) {
	signals := daemon.Stops()
	ctx, stop := signal.NotifyContext(ctx, syscall.SIGINT, syscall.SIGTERM)
	defer stop()
	scratch, err := os.MkdirTemp("", "dsfs-demo-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(scratch)
	origin, err := demo.Serve()
	if err != nil {
		return err
	}
	defer origin.Close()

	stay := dir != ""
	if !stay {
		dir = filepath.Join(scratch, "mnt")
	}
	_ = os.MkdirAll(dir, 0o755) // mounting explains what is wrong with a folder
	d := &demoMount{settings: defaultSettings(), source: origin.Source(), log: newLog(a.stderr, slog.LevelWarn)}
	d.cacheDir = filepath.Join(scratch, "cache")
	if err := d.start(dir); err != nil {
		return err
	}
	defer func() { err = errors.Join(err, d.stop()) }()

	if err := demo.Tour(ctx, d, a.stdout); err != nil {
		return err
	}
	if !stay {
		_, err := fmt.Fprintln(a.stdout, "\nNext: 'dsfs demo DIR' to look around, or 'dsfs mount SOURCE DIR' for your data.")
		return err
	}
	fmt.Fprintf(a.stdout, "\nThe samples stay in %s until Ctrl-C or 'dsfs unmount'.\n", a.name(d.Dir()))
	d.now.wait(signals)
	return nil
}

// demoMount is the demo.Mount. It has settings of its own, so that nothing in the
// user's environment sends it to another server or cache.
type demoMount struct {
	settings
	source string
	log    *slog.Logger
	now    *mounted // nil while there is none
}

func (d *demoMount) start(dir string) (err error) {
	d.now, err = d.mount([]string{d.source}, dir, d.log, "")
	return err
}

func (d *demoMount) stop() error {
	m := d.now
	if m == nil {
		return nil
	}
	d.now = nil
	return m.close()
}

func (d *demoMount) Dir() string    { return d.now.Dir() }
func (d *demoMount) Fetched() int64 { return d.now.tree.Stats().Fetched }

func (d *demoMount) Remount() error {
	dir := d.Dir()
	if err := d.stop(); err != nil {
		return err
	}
	if err := indexstore.Prune(d.cacheDir, 0, false); err != nil {
		return err
	}
	return d.start(dir)
}
