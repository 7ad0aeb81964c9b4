package main

import (
	"path/filepath"
	"slices"
	"strings"
)

// noSource is fstab's word for an empty first field: every built-in dataset.
const noSource = "none"

// genericOptions are for mount(8) or make no difference to a read-only file
// system that has no devices and no programs.
var genericOptions = []string{
	"", "defaults", "ro", "rw", "auto", "noauto", "nofail", "_netdev", "comment",
	"user", "nouser", "users", "owner", "group",
	"dev", "nodev", "suid", "nosuid", "exec", "noexec", "sync", "async",
	"atime", "noatime", "diratime", "nodiratime", "relatime", "norelatime", "strictatime", "lazytime",
}

// fromFstab rewrites `SOURCE DIR -o OPTIONS`, which is how mount.fuse3 calls the
// program behind `mount -t fuse.dsfs`, as a mount command. An option is a flag
// without its dashes. Any other command line is returned as it is.
func fromFstab(args []string) []string {
	fromMountHelper := len(args) == 4 && filepath.IsAbs(args[1]) && args[2] == "-o"
	if !fromMountHelper {
		return args
	}
	command := []string{"mount"}
	for option := range strings.SplitSeq(args[3], ",") {
		name, _, _ := strings.Cut(option, "=")
		if !slices.Contains(genericOptions, name) && !strings.HasPrefix(strings.ToLower(name), "x-") {
			command = append(command, "--"+option)
		}
	}
	if args[0] != noSource {
		command = append(command, args[0])
	}
	return append(command, args[1])
}
