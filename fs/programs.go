//go:build linux

package fs

import (
	"slices"
	"strings"
)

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
// use the size can be recognised. find, stat, du, tail and ripgrep all use it.
func (p process) role() role {
	switch p.systemProgram() {
	case "bash", "dash", "test", "[":
		return shell
	case "cat", "head", "wc", "cut", "nl", "paste", "tr", "uniq", "md5sum", "sha1sum", "sha256sum",
		"grep", "sed", "mawk", "jq", "less", "getfattr":
		return harmless
	case "ls":
		return p.roleFrom("cmdline", lsUsesSize, usesTime)
	case "tree":
		return p.roleFrom("cmdline", treeUsesSize, usesTime)
	case "gawk":
		return p.roleFrom("maps", gawkUsesSize, gawkUsesSize)
	}
	return exacting
}

// roleFrom decides by the content of one of the process's files in /proc.
func (p process) roleFrom(file string, usesSize, usesTime func(content string) bool) role {
	switch content, err := p.read(file); {
	case err != nil || usesSize(content):
		return exacting
	case usesTime(content):
		return dated
	}
	return harmless
}

func gawkUsesSize(maps string) bool {
	return strings.Contains(maps, "/readfile.so") || strings.Contains(maps, "/filefuncs.so")
}

// usesTime reports whether ls or tree sorts by a time, or was asked to show one.
func usesTime(cmdline string) bool {
	letters, words := optionsIn(cmdline)
	return strings.ContainsAny(letters, "tcuD") || sortsBy(words, "t", "mt", "ct") || hasPrefix(words, "--ti") || hasPrefix(words, "--fu")
}

// lsUsesSize reports whether ls sorts by size, or prints sizes without the mode
// whose T marks them as unknown.
func lsUsesSize(cmdline string) bool {
	letters, words := optionsIn(cmdline)
	// Any other option might take an l for its value, or choose another format.
	long := strings.Contains(letters, "l") && strings.Trim(letters, "-lsaAdFhinrRt") == "" && !hasPrefix(words, "--fo")
	return strings.Contains(letters, "S") || sortsBy(words, "s") ||
		!long && (strings.Contains(letters, "s") || hasPrefix(words, "--siz"))
}

// treeUsesSize reports whether tree prints, sums or sorts by size.
func treeUsesSize(cmdline string) bool {
	letters, words := optionsIn(cmdline)
	return strings.ContainsAny(letters, "sh") || sortsBy(words, "s") || hasPrefix(words, "--du") || hasPrefix(words, "--si")
}

// optionsIn splits a command line into its one-letter options and its other
// arguments. Taking an option's value for letters can only cause a wait.
func optionsIn(cmdline string) (letters string, words []string) {
	for _, arg := range strings.Split(cmdline, "\x00")[1:] {
		if strings.HasPrefix(arg, "-") && !strings.HasPrefix(arg, "--") {
			letters += arg
		} else {
			words = append(words, arg)
		}
	}
	return letters, words
}

// sortsBy finds --sort with a value that starts like one of keys, however it is
// abbreviated or spaced.
func sortsBy(words []string, keys ...string) bool {
	for i, word := range words {
		option, value, joined := strings.Cut(word, "=")
		if !joined && i+1 < len(words) {
			value = words[i+1]
		}
		if strings.HasPrefix(option, "--so") && slices.ContainsFunc(keys, func(key string) bool { return strings.HasPrefix(value, key) }) {
			return true
		}
	}
	return false
}

func hasPrefix(words []string, prefix string) bool {
	return slices.ContainsFunc(words, func(word string) bool { return strings.HasPrefix(word, prefix) })
}
