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
	// webPage is a sure sign of a whole page, or of an object store's error in XML.
	webPage = lazyRegexp(`(?is)^(<\?xml[^>]*>\s*|<!--.*?-->\s*)*<(!doctype\s+html|html[\s>]|head>\s*<|meta\s+http-equiv|Error>\s*<Code>)`)
	// pagePart is a weak sign, since text about the web starts this way too.
	pagePart = lazyRegexp(`(?i)^(<!--|<(head|body|meta|title|script|div|h[1-3]|p|form|center|style|link|a|br)[\s>])`)
	// pageInCell is a table's first cell that holds one tag, or a whole page.
	pageInCell   = lazyRegexp(`(?i)^(<[^<>\n]*>|.*</html>)([,;|]|\t+[^<\s])`)
	statusLine   = lazyRegexp(`(?i)^(error:? )?[45]\d\d[: -]+[a-z ]+$`)
	errorMessage = lazyRegexp(`(?i)\b(error|not found|denied|forbidden|unauthori[sz]ed|invalid|expired|restricted|unavailable|too many requests|rate limit|(sign|log) ?in)\b`)
)

// The keys of the JSON in which servers report a failure: those that say what
// went wrong, and those that may come with them.
var (
	failureKeys = strings.Fields("error errors message msg detail error_description error_message errormessage")
	replyKeys   = strings.Fields("code status statuscode status_code error_code errorcode reason documentation_url requestid request_id success ok title type path timestamp")
)

// errorPageOrPointer says what came instead of the data, or gives "". plain says that no codec
// was found around head.
func (f *file) errorPageOrPointer(head []byte, plain bool) string {
	namedCompressed := f.claim == naming.Compressed || f.claim == naming.CompressedTar
	if namedCompressed && !plain {
		return "" // whoever compressed it had the data
	}
	if what := pointer(head); what != "" {
		return what
	}
	text := bytes.TrimSpace(bytes.TrimPrefix(head, []byte("\uFEFF")))
	if f.isErrorPage(text) {
		return "a web page, not the data; the server may want a sign-in, or have sent an error as a page"
	}
	if len(head) < HeadSize && f.isErrorMessage(text) {
		return fmt.Sprintf("an error message, not the data: %.200q", store.RedactReply(string(text)))
	}
	return ""
}

// isErrorPage reports whether text is the start of a web page that cannot be
// the data. A mere tag is enough only where the name allows no text that starts so.
func (f *file) isErrorPage(text []byte) bool {
	if !bytes.HasPrefix(text, []byte("<")) || !f.rulesOutPage() {
		return false
	}
	named := typeOf(f.shown)
	if webPage().Match(text) {
		mayBeTable := named.Records == "" || named.IsTable()
		return !mayBeTable || !pageInCell().Match(text)
	}
	if !pagePart().Match(text) {
		return false
	}
	if named.IsTable() {
		firstLine, _, _ := bytes.Cut(text, []byte("\n"))
		return f.namesBinary() && bytes.IndexByte(firstLine, named.Delimiter) < 0
	}
	namesRecords := !f.Member && named.Records != ""
	return f.namesBinary() || namesRecords
}

// namesBinary reports whether the name says that the stored bytes are not text.
func (f *file) namesBinary() bool {
	if f.claim != naming.Plain {
		return true
	}
	return !f.Member && typeOf(f.shown).HasNoLines()
}

// namesData reports whether the name promises something that is not free text.
func (f *file) namesData() bool {
	named := typeOf(f.shown)
	namesTextData := !f.Member && named.Class == filetype.Text && named != filetype.FreeText
	return f.namesBinary() || namesTextData
}

func (f *file) fromWeb() bool { return !f.Member && strings.HasPrefix(f.source(), "http") }

// rulesOutPage reports whether a web page cannot be what the file is meant to
// hold. Under a name that says little, a page is suspect only if a web server sent it.
func (f *file) rulesOutPage() bool {
	class := typeOf(f.shown).Class
	if class == filetype.Page {
		return false
	}
	suspect := f.fromWeb() && class != filetype.Markup
	return f.namesData() || suspect
}

// isErrorMessage reports whether text, which is the whole file, is a server's
// message such as "404: Not Found". The more that the name allows text, the more
// evidence that takes.
func (f *file) isErrorMessage(text []byte) bool {
	switch {
	case !f.namesData() || !f.rulesOutPage() || filetype.LooksBinary(text):
		return false
	case !f.namesBinary():
		shapedLikeReply := statusLine().Match(text) || isFailureJSON(text)
		return f.fromWeb() && shapedLikeReply && errorMessage().Match(text)
	case bytes.HasPrefix(text, []byte("{")) && !json.Valid(text):
		return false // several records
	}
	shortComplaint := len(text) < 1<<10 && errorMessage().Match(text)
	return shortComplaint || isFailureJSON(text)
}

func isFailureJSON(text []byte) (failure bool) {
	var object map[string]json.RawMessage
	if json.Unmarshal(text, &object) != nil {
		return false
	}
	for key := range object {
		key = strings.ToLower(key)
		if slices.Contains(failureKeys, key) {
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
	if len(head) == 0 || slices.ContainsFunc(head, filetype.IsControl) {
		return false
	}
	if len(head) >= short {
		return true
	}
	// The magic of zstd and of bzip2 starts with printable bytes.
	mayBeMagic := head[0] == '(' || bytes.HasPrefix(head, []byte("BZh"[:min(len(head), 3)]))
	return utf8.Valid(head) && !mayBeMagic
}
