//go:build linux

package fs

import "strings"

// role is what a program may be told about a cold file's size.
type role int

const (
	// harmless programs give the right result when told 0, as they must for the
	// files in /proc.
	harmless role = iota
	// dated programs are harmless, but act on the modification time.
	dated
	// A shell only cares whether a file exists and is empty.
	shell
	// exacting programs might act on the size, so they wait for it.
	exacting
)

// role lists a program only if it is right in every mode, or if the modes that
// use the size can be recognised. find, stat, du and ripgrep all use it.
func (p process) role() role {
	switch p.systemProgram() {
	case "bash", "dash", "fish", "test", "[":
		return shell
	case "cat", "head", "wc", "cut", "nl", "paste", "tr", "uniq", "md5sum", "sha1sum", "sha256sum",
		"grep", "sed", "mawk", "jq", "less", "getfattr":
		return harmless
	case "ls":
		return p.roleFrom("cmdline", lsUsesSize, usesTime)
	case "tree":
		return p.roleFrom("cmdline", treeUsesSize, usesTime)
	case "gawk":
		return p.roleFrom("maps", gawkUsesSize, never)
	case "tail":
		return p.roleFrom("cmdline", tailUsesSize, never)
	case "gzip":
		return p.roleFrom("cmdline", gzipUsesSize, never)
	}
	return exacting
}

// roleFrom decides by the content of one of the process's files in /proc.
func (p process) roleFrom(file string, usesSize, usesTime func(content string) bool) role {
	content, err := p.read(file)
	switch {
	case err != nil || usesSize(content):
		return exacting
	case usesTime(content):
		return dated
	}
	return harmless
}

func never(string) bool { return false }

func gawkUsesSize(maps string) bool {
	return strings.Contains(maps, "/readfile.so") || strings.Contains(maps, "/filefuncs.so")
}
