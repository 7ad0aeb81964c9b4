package format

import (
	"bytes"
	"encoding/json"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"sync"
	"unicode/utf8"

	"dsfs/internal/base/filetype"
	"dsfs/internal/base/naming"
	"dsfs/internal/store"
)

func lazyRegexp(expression string) func() *regexp.Regexp {
	return sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(expression) })
}

var (
	lfsPointer   = lazyRegexp(`^version https://(git-lfs|hawser)\.github\.com/spec/v1\r?\n(ext-.*\n)*oid sha256:[0-9a-f]{64}\r?\nsize \d+\s*$`)
	annexPointer = lazyRegexp(`^(/annex/objects/|(\.\./)*\.git/annex/objects/\S*/)[A-Z][A-Z0-9_]+-\S+\s*$`)
	// A tag before a comma or a tab is a table's first cell.
	webPage      = lazyRegexp(`(?is)^(<\?xml[^>]*>\s*|<!--.*?-->\s*)*<(!doctype\s+html|(html|head|body|meta|title|script)(\s|>([^,;\t]|\t+<|$))|Error>\s*<Code>)`)
	pagePart     = lazyRegexp(`(?i)^<(div|h[1-3]|p|form|center|style|link|a|br)(\s|>[^,;\t])`)
	statusLine   = lazyRegexp(`(?i)^(error:? )?[45]\d\d[: -]+[a-z ]+$`)
	errorMessage = lazyRegexp(`(?i)\b(error|not found|denied|forbidden|unauthori[sz]ed|invalid|expired|restricted|unavailable|too many requests|rate limit|(sign|log) ?in)\b`)
)

// The keys of the JSON in which servers report a failure: those that say what
// went wrong, and those that may come with them.
var (
	failureKeys = strings.Fields("error errors message msg detail error_description error_message errormessage")
	replyKeys   = strings.Fields("code status statuscode status_code error_code errorcode reason documentation_url requestid request_id success ok title type path timestamp")
)

// standIn says what stands in for the data, or gives "".
func (f *file) standIn(head []byte, plain bool) string {
	if !plain && f.claim != naming.Plain && f.claim != naming.Tar && f.claim != naming.Zip {
		return "" // whoever compressed it had the data
	}
	if what := pointer(head); what != "" {
		return what
	}
	text := bytes.TrimSpace(bytes.TrimPrefix(head, []byte("\uFEFF")))
	if bytes.HasPrefix(text, []byte("<")) && f.rulesOutPage() && (webPage().Match(text) || f.namesData() && pagePart().Match(text)) {
		return "a web page, not the data; the server may want a sign-in, or have sent an error as a page"
	}
	if len(head) < HeadSize && f.isErrorMessage(text) {
		return fmt.Sprintf("an error message, not the data: %.200q", store.RedactReply(string(text)))
	}
	return ""
}

// namesBinary reports whether the name says that the stored bytes are not text.
func (f *file) namesBinary() bool {
	return f.claim != naming.Plain || !f.Member && typeOf(f.shown).HasNoLines()
}

// namesData reports whether the name promises something that is not free text.
func (f *file) namesData() bool {
	return f.namesBinary() || !f.Member && naming.Text(f.shown) && typeOf(f.shown) != filetype.FreeText
}

func (f *file) fromWeb() bool { return !f.Member && strings.HasPrefix(f.source(), "http") }

// rulesOutPage reports whether a web page cannot be what the file is meant to
// hold. Under a name that says little, a page is suspect only if a web server sent it.
func (f *file) rulesOutPage() bool {
	class := typeOf(f.shown).Class
	return class != filetype.Page && (f.namesData() || f.fromWeb() && class != filetype.Markup)
}

// isErrorMessage reports whether text, which is the whole file, is a server's
// message such as "404: Not Found". The more that the name allows text, the more
// evidence that takes.
func (f *file) isErrorMessage(text []byte) bool {
	switch {
	case !f.namesData() || !f.rulesOutPage() || filetype.LooksBinary(text):
		return false
	case !f.namesBinary():
		return f.fromWeb() && (statusLine().Match(text) || isFailureJSON(text)) && errorMessage().Match(text)
	case bytes.HasPrefix(text, []byte("{")) && !json.Valid(text):
		return false // several records
	}
	return isFailureJSON(text) || len(text) < 1<<10 && errorMessage().Match(text)
}

func isFailureJSON(text []byte) (failure bool) {
	var object map[string]json.RawMessage
	if json.Unmarshal(text, &object) != nil {
		return false
	}
	for key := range object {
		if key = strings.ToLower(key); slices.Contains(failureKeys, key) {
			failure = true
		} else if !slices.Contains(replyKeys, key) {
			return false
		}
	}
	return failure
}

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

// isCleanText reports whether head is surely text, and not what is left of
// compressed data that was damaged or cut.
func isCleanText(head []byte) bool {
	const short = 64
	return len(head) > 0 && !slices.ContainsFunc(head, filetype.IsControl) &&
		(len(head) >= short || utf8.Valid(head) && head[0] != '(' && !bytes.HasPrefix(head, []byte("BZh"[:min(len(head), 3)])))
}
