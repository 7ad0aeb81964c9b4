package web

import (
	"net/http"
	"strings"
	"time"
)

// version is what tells one state of an object from another, besides its size.
type version struct {
	encoding string // offsets count encoded bytes
	modified string // only if the ETag is not strong
	etag     string
}

func versionOf(header http.Header) version {
	v := version{encoding: strings.ToLower(header.Get("Content-Encoding")), etag: header.Get("ETag")}
	if v.encoding == "identity" {
		v.encoding = ""
	}
	if !v.strong() {
		v.modified = header.Get("Last-Modified")
	}
	return v
}

func (v version) strong() bool { return strings.HasPrefix(v.etag, `"`) }

// String is the store.Object's Version: empty if there is no validator.
func (v version) String() string {
	if v.etag == "" && v.modified == "" {
		return ""
	}
	return v.encoding + "|" + v.modified + "|" + v.etag
}

func parseVersion(text string) (v version) {
	v.encoding, text, _ = strings.Cut(text, "|")
	v.modified, v.etag, _ = strings.Cut(text, "|")
	return v
}

// conditions asks for this very version. It uses no If-Range, whose failure
// looks like a server that ignores Range.
func (v version) conditions() http.Header {
	header := http.Header{}
	if v.strong() {
		header.Set("If-Match", v.etag)
	}
	if v.encoding == "gzip" {
		header.Set("Accept-Encoding", "gzip")
	}
	return header
}

// contradictedBy reports whether a reply is about another version. It compares
// the headers too, since many servers ignore conditions.
func (v version) contradictedBy(response *http.Response) bool {
	if response.StatusCode/100 != 2 || v == (version{}) {
		return response.StatusCode == http.StatusPreconditionFailed
	}
	got := versionOf(response.Header)
	otherTag := differ(strings.TrimPrefix(v.etag, "W/"), strings.TrimPrefix(got.etag, "W/"))
	otherDate := differ(v.modified, response.Header.Get("Last-Modified"))
	// A 206 may leave the encoding out.
	statesEncoding := got.encoding != "" || response.StatusCode == http.StatusOK
	otherEncoding := statesEncoding && got.encoding != v.encoding
	return otherTag || otherDate || otherEncoding || v.hiddenByPage(response)
}

// unprovenBy reports whether a reply claims to be the whole object, with neither
// a length nor a validator to check that by.
func (v version) unprovenBy(response *http.Response) bool {
	return response.StatusCode == http.StatusOK && response.ContentLength < 0 && !v.comparableWith(response)
}

// hiddenByPage reports whether such a reply is a web page, as for a login or for maintenance.
func (v version) hiddenByPage(response *http.Response) bool {
	return v.unprovenBy(response) && strings.HasPrefix(strings.ToLower(response.Header.Get("Content-Type")), "text/html")
}

// confirmedBy reports whether a reply itself names this version.
func (v version) confirmedBy(response *http.Response) bool {
	return v.comparableWith(response) && response.StatusCode/100 == 2 && !v.contradictedBy(response)
}

func (v version) comparableWith(response *http.Response) bool {
	bothHaveTags := v.etag != "" && response.Header.Get("ETag") != ""
	bothHaveDates := v.modified != "" && response.Header.Get("Last-Modified") != ""
	return bothHaveTags || bothHaveDates
}

// differ allows for a 206 that leaves a header out.
func differ(pinned, got string) bool { return pinned != "" && got != "" && pinned != got }

// justModified reports whether a version rests on a date alone, and that date
// is the second in which the reply was made.
func justModified(header http.Header) bool {
	if header.Get("ETag") != "" {
		return false
	}
	modified, err := http.ParseTime(header.Get("Last-Modified"))
	if err != nil {
		return false
	}
	now, err := http.ParseTime(header.Get("Date"))
	if err != nil {
		now = time.Now()
	}
	return now.Sub(modified).Abs() < time.Second
}
