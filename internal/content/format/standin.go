package format

import (
	"bytes"
	"regexp"
	"slices"
	"strings"
	"sync"
	"unicode/utf8"
)

func lazyRegexp(expression string) func() *regexp.Regexp {
	return sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(expression) })
}

var (
	lfsPointer   = lazyRegexp(`^version https://(git-lfs|hawser)\.github\.com/spec/v1\r?\n(ext-.*\n)*oid sha256:[0-9a-f]{64}\r?\nsize \d+\s*$`)
	annexPointer = lazyRegexp(`^(/annex/objects/|(\.\./)*\.git/annex/objects/\S*/)[A-Z][A-Z0-9_]+-\S+\s*$`)
	webPage      = lazyRegexp(`(?is)^(<\?xml[^>]*>\s*|<!--.*?-->\s*)*<(!doctype\s+html|(html|head|body|meta|title|script)[\s>]|Error>\s*<Code>)`)
	errorMessage = lazyRegexp(`(?i)\b(error|not found|denied|forbidden|unauthori[sz]ed|invalid|expired|restricted|unavailable|too many requests|rate limit|(sign|log) ?in)\b`)
)

// pageSuffixes are those of files that may rightly start like a web page.
var pageSuffixes = strings.Fields(".html .htm .xhtml .shtml .mhtml .php .asp .aspx .jsp .cgi .xml .svg .md .vue .svelte .tmpl .tpl .erb .ejs .hbs .j2 .twig")

// pointer names the tool whose pointer file head is, or gives "".
func pointer(head []byte) string {
	switch {
	case bytes.HasPrefix(head, []byte("version https://")) && lfsPointer().Match(head):
		return "a Git LFS pointer, not the data; fetch that with `git lfs pull`"
	case len(head) < 512 && bytes.Contains(head, []byte("/annex/objects/")) && annexPointer().Match(head):
		return "a git-annex pointer, not the data; fetch that with `git annex get` or `datalad get`"
	}
	return ""
}

func isWebPage(head []byte) bool {
	head = bytes.TrimSpace(bytes.TrimPrefix(head, []byte("\uFEFF")))
	return bytes.HasPrefix(head, []byte("<")) && webPage().Match(head)
}

// isErrorMessage reports whether head is all of a short text, such as "404: Not Found".
func isErrorMessage(head []byte) bool {
	return len(head) < 1<<10 && !looksBinary(head) && errorMessage().Match(head)
}

// isCleanText reports whether head is surely text, and not what is left of
// compressed data that was damaged or cut.
func isCleanText(head []byte) bool {
	const short = 64
	control := func(b byte) bool { return b < ' ' && (b < '\t' || b > '\r') && b != 0x1b }
	return len(head) > 0 && !slices.ContainsFunc(head, control) &&
		(len(head) >= short || utf8.Valid(head) && head[0] != '(' && !bytes.HasPrefix(head, []byte("BZh"[:min(len(head), 3)])))
}
