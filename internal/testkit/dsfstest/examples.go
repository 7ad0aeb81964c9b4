package dsfstest

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
)

// example is a command in the manual, with the output shown for it.
type example struct{ command, output string }

// RunExamples runs the "console" blocks of a Markdown page, given by its path
// in the checkout, and returns how many commands that was.
//
// A line that starts with "$ " is a command, continued after a final backslash.
// It must succeed, and print the lines that follow it, on either stream. In
// those, "..." stands for any text, and spacing is free. Commands that cannot
// run in a test belong in "sh" blocks. /mnt/ stands for a folder in the Env.
func (e *Env) RunExamples(page string) int {
	e.t.Helper()
	text, err := os.ReadFile(filepath.Join(Root(e.t), page))
	e.check(err)
	mnt := filepath.Join(e.root, "mnt") + "/"
	e.check(os.MkdirAll(mnt+"data", 0o755))

	examples := parseExamples(string(text))
	for _, example := range examples {
		result := e.TryShell("exec 2>&1; " + strings.ReplaceAll(example.command, "/mnt/", mnt))
		output := strings.ReplaceAll(result.Stdout, mnt, "/mnt/")
		if result.Code != 0 || !shows(example.output, output) {
			e.t.Fatalf("%s:\n$ %s\nexited with status %d and printed:\n%.4000s\nbut the page shows:\n%s",
				page, example.command, result.Code, output, example.output)
		}
	}
	return len(examples)
}

func parseExamples(page string) (examples []example) {
	for _, block := range regexp.MustCompile("(?ms)^```console\n(.*?)^```").FindAllStringSubmatch(page, -1) {
		for _, text := range regexp.MustCompile(`(?m)^\$ `).Split(block[1], -1)[1:] {
			command := regexp.MustCompile(`^(?:.*\\\n)*.*\n`).FindString(text)
			examples = append(examples, example{command: command, output: text[len(command):]})
		}
	}
	return examples
}

// shows reports whether output fits what a page shows.
func shows(shown, output string) bool {
	tidy := func(text string) string { return strings.Join(strings.Fields(text), " ") }
	pattern := regexp.MustCompile(` ?\\\.\\\.\\\. ?`).ReplaceAllString(regexp.QuoteMeta(tidy(shown)), ".*")
	return regexp.MustCompile("^" + pattern + "$").MatchString(tidy(output))
}
