package main

import (
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
)

func newRoot() *cobra.Command { return (&app{console: newConsole()}).rootCommand() }

func everyCommand(cmd *cobra.Command) []*cobra.Command {
	all := []*cobra.Command{cmd}
	for _, sub := range cmd.Commands() {
		all = append(all, everyCommand(sub)...)
	}
	return all
}

func readPage(t *testing.T, path string) string {
	t.Helper()
	text, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}

func TestEveryHelpHasAnExampleAndFits(t *testing.T) {
	for _, cmd := range everyCommand(newRoot()) {
		if !cmd.IsAdditionalHelpTopicCommand() && !strings.Contains(cmd.Example, cmd.CommandPath()) {
			t.Errorf("%s has no example", cmd.CommandPath())
		}
		checkCommandLines(t, cmd.CommandPath()+" --help", cmd.Example)
		for line := range strings.SplitSeq(cmd.Long+"\n"+cmd.UsageString(), "\n") {
			if len(line) > 80 {
				t.Errorf("%s --help is too wide: %s", cmd.CommandPath(), line)
			}
		}
	}
}

func TestTheManualListsEveryCommandAndFlag(t *testing.T) {
	page := readPage(t, "../../docs/commands.md")
	real := map[string]string{}
	for _, cmd := range everyCommand(newRoot()) {
		if cmd.IsAvailableCommand() && cmd.HasParent() && !cmd.Parent().HasParent() && !strings.Contains(page, "`"+cmd.CommandPath()) {
			t.Errorf("%s is not in the manual", cmd.CommandPath())
		}
		cmd.LocalFlags().VisitAll(func(flag *pflag.Flag) {
			value, _ := pflag.UnquoteUsage(flag)
			byDefault := flag.DefValue
			if slices.Contains([]string{"false", "0", "[]"}, byDefault) {
				byDefault = ""
			}
			real[strings.TrimSpace(flag.Name+" "+value)] = byDefault
		})
	}
	shown := map[string]string{}
	for _, row := range regexp.MustCompile("(?m)^\\| `--([^`]+)` \\| (?:`([^`]+)` )?\\|").FindAllStringSubmatch(page, -1) {
		shown[strings.ReplaceAll(row[1], `\|`, "|")] = row[2]
	}
	if !maps.Equal(real, shown) {
		t.Errorf("flags and defaults (-real +manual):\n%s", cmp.Diff(real, shown))
	}
}

// Examples that need a cloud or root cannot be run, but they can be spelled right.
func TestTheManualUsesRealCommandsAndFlags(t *testing.T) {
	pages, _ := filepath.Glob("../../docs/*.md")
	top, _ := filepath.Glob("../../*.md")
	for _, path := range append(pages, top...) {
		for _, block := range regexp.MustCompile("(?ms)^```(?:sh|bash)\n(.*?)^```").FindAllStringSubmatch(readPage(t, path), -1) {
			checkCommandLines(t, path, block[1])
		}
	}
}

func checkCommandLines(t *testing.T, where, script string) {
	t.Helper()
	script = strings.ReplaceAll(script, "\\\n", " ")
	for _, line := range regexp.MustCompile(`(?m)(?:^ *|[|;&(] *|srun )dsfs +([^|;&#)\n]+)`).FindAllStringSubmatch(script, -1) {
		own, _, _ := strings.Cut(line[1], " -- ")
		cmd, args, err := newRoot().Find(strings.Fields(own))
		if err != nil || !cmd.HasParent() {
			t.Errorf("%s: no such command: dsfs %s", where, own)
			continue
		}
		cmd.InitDefaultHelpFlag()
		for _, arg := range args {
			name, _, _ := strings.Cut(arg, "=")
			if name, isFlag := strings.CutPrefix(name, "--"); isFlag && cmd.Flag(name) == nil {
				t.Errorf("%s: %s has no flag --%s", where, cmd.CommandPath(), name)
			}
		}
	}
}
