// Dsfs shows compressed dataset shards, remote or local, as plain files that
// can be entered at any byte or line.
//
// This package is wiring: one file for each command, settings.go for the flags
// that they share, and stack.go for the way from flags to a tree of files.
package main

import (
	"context"
	"os"
	"os/signal"
	"syscall"
)

func main() {
	// A closed pipe is then an error from Write, which lets indexes be saved
	// and mounts go on. Unlike signal.Ignore, children do not inherit this.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)

	a := &app{console: newConsole()}
	os.Exit(a.run(context.Background(), os.Args[1:]))
}

// app is what every command has to hand.
type app struct {
	settings
	*console
}

func (a *app) run(ctx context.Context, args []string) int {
	root := a.rootCommand()
	root.SetArgs(fromFstab(args))
	cmd, err := root.ExecuteContextC(ctx)
	return a.conclude(cmd, err)
}
