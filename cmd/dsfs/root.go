package main

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
)

func (a *app) rootCommand() *cobra.Command {
	cobra.EnableCommandSorting = false
	root := &cobra.Command{
		Use:   "dsfs",
		Short: "Read compressed dataset shards as plain, seekable files",
		Long: `dsfs shows compressed dataset shards, on the web, in buckets or on disk, as
plain files that can be entered at any byte or line. It fetches only what is
read.

A SOURCE is a built-in dataset (pile), a manifest (data.yaml), one object
(https://host/x.jsonl.zst), a folder (gs://bucket/a/, ./a), a pattern
('s3://bucket/a/{00..29}.gz'), a lock (corpus.lock) or NAME=SOURCE.

A PATH is a path as it would be under the mount point, or a glob. It may hold
views such as @lines=5-9, which 'dsfs help views' lists. A folder means all
beneath it.

Every flag is also a variable: --cache-dir is DSFS_CACHE_DIR.`,
		Example: `  dsfs demo
  dsfs mount c4 /mnt/data
  dsfs count 'https://example.org/data/{00..29}.jsonl.zst'`,
		Args: knownCommand,
		RunE: func(cmd *cobra.Command, _ []string) error {
			cmd.SetOut(a.stderr)
			return cmp.Or(cmd.Help(), error(exitStatus(exitUsage)))
		},
		Version:           release,
		SilenceErrors:     true,
		SilenceUsage:      true,
		DisableAutoGenTag: true,
		PersistentPreRunE: func(cmd *cobra.Command, _ []string) error { return applyVariables(cmd.Flags()) },
	}
	root.SetOut(a.stdout)
	root.SetVersionTemplate("dsfs {{.Version}}\n")
	root.SetUsageTemplate(strings.ReplaceAll(root.UsageTemplate(), ".FlagUsages ", ".FlagUsagesWrapped 80 "))
	root.SetFlagErrorFunc(suggestFlag)
	root.SetGlobalNormalizationFunc(func(_ *pflag.FlagSet, name string) pflag.NormalizedName {
		return pflag.NormalizedName(strings.ReplaceAll(name, "_", "-"))
	})
	a.declare(root)
	root.AddCommand(
		a.demoCommand(), a.mountCommand(), a.unmountCommand(), a.serveCommand(), a.statusCommand(),
		a.lsCommand(), a.describeCommand(), a.catCommand(), a.countCommand(), a.indexCommand(), a.verifyCommand(),
		a.lockCommand(), a.locateCommand(),
		a.cacheCommand(), a.catalogCommand(), a.versionCommand(), a.completionCommand(), a.manCommand(),
		viewsTopic(),
	)
	root.InitDefaultHelpCmd()
	help, _, _ := root.Find([]string{"help"})
	help.Example = "  dsfs help mount"
	return root
}

// does adapts the body of a command. An error from anywhere else comes from
// parsing the command line, and so is wrong usage.
func does(body func(cmd *cobra.Command, args []string) error) func(*cobra.Command, []string) error {
	return func(cmd *cobra.Command, args []string) error {
		if err := body(cmd, args); err != nil {
			return failure{err}
		}
		return nil
	}
}

// takes accepts from least to most arguments; most may be -1 for any number.
func takes(least, most int) cobra.PositionalArgs {
	return func(cmd *cobra.Command, args []string) error {
		switch {
		case len(args) < least:
			return fmt.Errorf("too few arguments for: %s %s", cmd.Parent().CommandPath(), cmd.Use)
		case most >= 0 && len(args) > most:
			return fmt.Errorf("too many arguments for: %s %s", cmd.Parent().CommandPath(), cmd.Use)
		case slices.Contains(args, ""):
			return errors.New("an argument is empty: is a shell variable unset?")
		}
		return nil
	}
}

// suggestFlag lends cobra's suggestions for mistyped commands to flags.
func suggestFlag(cmd *cobra.Command, err error) error {
	unknown, ok := errors.AsType[*pflag.NotExistError](err)
	if !ok || len(unknown.GetSpecifiedName()) < 2 {
		return err
	}
	flags := &cobra.Command{SuggestionsMinimumDistance: 2}
	cmd.Flags().VisitAll(func(flag *pflag.Flag) {
		flags.AddCommand(&cobra.Command{Use: flag.Name, Run: func(*cobra.Command, []string) {}})
	})
	if near := flags.SuggestionsFor(unknown.GetSpecifiedName()); len(near) > 0 {
		return fmt.Errorf("%w; did you mean --%s?", err, strings.Join(near, " or --"))
	}
	return err
}

// knownCommand refuses arguments that a command with subcommands is left with.
func knownCommand(cmd *cobra.Command, args []string) error {
	if len(args) == 0 {
		return nil
	}
	cmd.SuggestionsMinimumDistance = 2
	if near := cmd.SuggestionsFor(args[0]); len(near) > 0 {
		return fmt.Errorf("unknown command %q; did you mean %s?", args[0], strings.Join(near, " or "))
	}
	return fmt.Errorf("unknown command %q", args[0])
}
