//go:build linux

package fs

import (
	"regexp"
	"slices"
	"strings"
	"sync"
)

// These functions read a /proc/PID/cmdline. They may find a use of the size where
// there is none, which only causes a wait, but must never miss one.

// options is a command line, roughly parsed. The value of a short option may be
// taken for more letters.
type options struct {
	letters string   // the short options, with their dashes
	words   []string // the other arguments
}

func optionsIn(cmdline string) options {
	var o options
	for arg := range strings.SplitSeq(afterName(cmdline), "\x00") {
		if strings.HasPrefix(arg, "-") && !strings.HasPrefix(arg, "--") {
			o.letters += arg
		} else {
			o.words = append(o.words, arg)
		}
	}
	return o
}

// hasLetter reports whether any of these short options is given.
func (o options) hasLetter(letters string) bool { return strings.ContainsAny(o.letters, letters) }

// hasLong reports whether an argument starts with one of these abbreviations.
func (o options) hasLong(abbreviations ...string) bool {
	return slices.ContainsFunc(o.words, func(word string) bool { return startsWithAny(word, abbreviations) })
}

// sortsBy finds --sort with a value that starts like one of keys, however it is
// abbreviated or spaced.
func (o options) sortsBy(keys ...string) bool {
	for i, word := range o.words {
		option, value, joined := strings.Cut(word, "=")
		if !joined && i+1 < len(o.words) {
			value = o.words[i+1]
		}
		if strings.HasPrefix(option, "--so") && startsWithAny(value, keys) {
			return true
		}
	}
	return false
}

func startsWithAny(text string, prefixes []string) bool {
	return slices.ContainsFunc(prefixes, func(prefix string) bool { return strings.HasPrefix(text, prefix) })
}

// usesTime reports whether ls or tree sorts by a time, or was asked to show one.
func usesTime(cmdline string) bool {
	o := optionsIn(cmdline)
	return o.hasLetter("tcuD") || o.sortsBy("t", "mt", "ct") || o.hasLong("--ti", "--fu")
}

// lsUsesSize reports whether ls sorts by size, or prints sizes without the mode
// whose T marks them as unknown.
func lsUsesSize(cmdline string) bool {
	o := optionsIn(cmdline)
	if o.hasLetter("S") || o.sortsBy("s") {
		return true
	}
	// Any other option might take an l for its value, or choose another format.
	onlyUsualLetters := strings.Trim(o.letters, "-lsaAdFhinrRt") == ""
	printsMode := o.hasLetter("l") && onlyUsualLetters && !o.hasLong("--fo")
	printsSize := o.hasLetter("s") || o.hasLong("--siz")
	return printsSize && !printsMode
}

// treeUsesSize reports whether tree prints, sums or sorts by size.
func treeUsesSize(cmdline string) bool {
	o := optionsIn(cmdline)
	return o.hasLetter("sh") || o.sortsBy("s") || o.hasLong("--du", "--si")
}

// tailFromLine matches the arguments of `tail -n +K`, each followed by a NUL: that
// option once, and otherwise only files and the options for headers.
var tailFromLine = sync.OnceValue(func() *regexp.Regexp {
	const (
		fromLine = `(-[qv]*n\x00?|--lines[=\x00])\+\d+\x00`
		others   = `((-[qv]*|--quiet|--silent|--verbose|[^-+\x00][^\x00]*)\x00)*`
	)
	return regexp.MustCompile("^" + others + fromLine + others + "$")
})

// tailUsesSize is false only for `tail -n +K`. In that mode GNU's tail_lines reads
// past K-1 lines and copies the rest, and looks at nothing that fstat gave it.
func tailUsesSize(cmdline string) bool { return !tailFromLine().MatchString(afterName(cmdline)) }

// gzipAsZcat matches the arguments of zcat, which runs `gzip -cd`. After that
// first option come only files, and the options to force and to be quiet.
var gzipAsZcat = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`^-f?(cf?d|df?c)[fq]*\x00((-[fq]*|--|--force|--quiet|[^-\x00][^\x00]*)\x00)*$`)
})

// gzipUsesSize is false only for zcat. GNU gzip uses the size of its input only
// to compress and to list.
func gzipUsesSize(cmdline string) bool { return !gzipAsZcat().MatchString(afterName(cmdline)) }

// afterName gives a command line without the program's name.
func afterName(cmdline string) string {
	_, arguments, _ := strings.Cut(cmdline, "\x00")
	return arguments
}
