package warc

import (
	"bytes"
	"errors"
	"io"
	"net/http"
	"net/http/httputil"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/andybalholm/brotli"
	"github.com/klauspost/compress/flate"
	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zlib"
	"github.com/klauspost/compress/zstd"
	"golang.org/x/net/html/charset"
)

const (
	// MaxPayload is the most bytes that a page may be unpacked to.
	MaxPayload = 64 << 20
	// maxCodings is more than any server applies to one page.
	maxCodings = 8
	// codecMemory covers the largest window that HTTP allows Brotli or zstd.
	codecMemory = 20 << 20
	zstdWindow  = 8 << 20
)

// Unpacker gives the pages of responses. It keeps its buffers between them.
type Unpacker struct {
	// Reserve, if not nil, is told the Unpacker's memory before it grows.
	Reserve func(bytes int64) error

	// Each step reads the last one's buffer, and fills the other.
	buffers   [2][]byte
	turn      int
	usedCodec bool
	gzip      gzip.Reader
	// refused is the error of Reserve, which unlike the others is no fault of a page.
	refused error
}

// Payload gives the page of a response: its body without HTTP's framing and
// compression, decoded from its character set. The page is valid until the next
// call, and may hold bytes that are not UTF-8 if it was declared to be.
//
// isPage is false for a body that is not text, is damaged, or is longer than
// MaxPayload. truncated says that the crawler cut the body short, so that its
// start will do. The only errors are those of Reserve.
func (u *Unpacker) Payload(r Response, truncated bool) (page []byte, isPage bool, err error) {
	if len(r.codings) > maxCodings {
		return nil, false, nil
	}
	u.refused = nil
	body := r.body
	for _, coding := range slices.Backward(r.codings) {
		if len(body) == 0 {
			break
		}
		unpacked, err := u.undo(coding, body)
		cutAsDeclared := truncated && errors.Is(err, io.ErrUnexpectedEOF)
		switch {
		case u.refused != nil:
			return nil, false, u.refused
		case err == nil:
			body = unpacked
		case cutAsDeclared && len(unpacked) > 0:
			body = unpacked
		case isUnpackedAlready(body, coding, unpacked):
			continue
		default:
			return nil, false, nil
		}
		u.turn = 1 - u.turn
	}
	page, isPage = u.decode(body, r.ContentType)
	return page, isPage, u.refused
}

// chunkHeader is the line that a chunk starts with.
var chunkHeader = regexp.MustCompile(`^[[:xdigit:]]+[ \t]*(;.*)?\r?\n`)

// isUnpackedAlready reports whether a body lacks a coding that could not be undone.
// Some crawlers store the body unpacked, and leave its headers as they were.
// unpacked is what undoing it gave before it failed.
func isUnpackedAlready(body []byte, coding string, unpacked []byte) bool {
	if coding == "chunked" {
		return !chunkHeader.Match(body)
	}
	return len(unpacked) == 0 || isText(body)
}

var errUnknownCoding = errors.New("unknown coding")

// undo removes one coding. With an error, it also gives what came before it.
func (u *Unpacker) undo(coding string, body []byte) ([]byte, error) {
	in := bytes.NewReader(body)
	switch coding {
	case "chunked":
		return u.readAll(httputil.NewChunkedReader(in))
	case "gzip", "x-gzip":
		if err := u.gzip.Reset(in); err != nil {
			return nil, err
		}
		page, err := u.readAll(&u.gzip)
		if errors.Is(err, gzip.ErrHeader) { // something follows a whole, checked member
			err = nil
		}
		return page, err
	case "deflate":
		// The standard says zlib, but many servers leave out its header.
		if wrapped, err := zlib.NewReader(in); err == nil {
			return u.readAll(wrapped)
		}
		return u.readAll(flate.NewReader(bytes.NewReader(body)))
	case "br":
		if err := u.reserveCodec(); err != nil {
			return nil, err
		}
		return u.readAll(brotli.NewReader(in))
	case "zstd":
		if err := u.reserveCodec(); err != nil {
			return nil, err
		}
		decoder, err := zstd.NewReader(in, zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxWindow(zstdWindow))
		if err != nil {
			return nil, err
		}
		defer decoder.Close()
		return u.readAll(decoder)
	}
	return nil, errUnknownCoding
}

// decode turns a body into UTF-8, by the character set that a browser would use.
func (u *Unpacker) decode(body []byte, contentType string) (page []byte, isPage bool) {
	encoding, name, declared := charset.DetermineEncoding(body, contentType)
	// Text may happen to start as a binary format does, such as "BM".
	isDeclaredText := strings.HasPrefix(contentType, "text/") && utf8.Valid(body)
	if !strings.HasPrefix(name, "utf-16") && !isText(body) && !isDeclaredText {
		return nil, false
	}
	// The library falls back on Windows-1252 after a look at only the first bytes.
	assumed := !declared && name == "windows-1252"
	if name != "utf-8" && (!assumed || !isUTF8(body)) {
		var err error
		body, err = u.readAll(encoding.NewDecoder().Reader(bytes.NewReader(body)))
		if err != nil {
			return nil, false
		}
	}
	return bytes.TrimPrefix(body, []byte("\uFEFF")), true
}

func isText(body []byte) bool { return strings.HasPrefix(http.DetectContentType(body), "text/") }

// isUTF8 allows the last character to be cut short.
func isUTF8(body []byte) bool {
	for start := len(body) - 1; start >= max(len(body)-utf8.UTFMax, 0); start-- {
		if utf8.RuneStart(body[start]) && !utf8.FullRune(body[start:]) {
			return utf8.Valid(body[:start])
		}
	}
	return utf8.Valid(body)
}

var errLongPayload = errors.New("the page is too long")

// readAll reads into the buffer whose turn it is.
func (u *Unpacker) readAll(in io.Reader) ([]byte, error) {
	buffer := u.buffers[u.turn][:0]
	for {
		if len(buffer) == cap(buffer) {
			size := min(max(2*len(buffer), 64<<10), MaxPayload+1)
			if err := u.reserve(size); err != nil {
				return nil, err
			}
			buffer = append(make([]byte, 0, size), buffer...)
			u.buffers[u.turn] = buffer
		}
		n, err := in.Read(buffer[len(buffer):cap(buffer)])
		buffer = buffer[:len(buffer)+n]
		if len(buffer) > MaxPayload {
			return buffer, errLongPayload
		}
		if err == io.EOF {
			return buffer, nil
		}
		if err != nil {
			return buffer, err
		}
	}
}

func (u *Unpacker) reserveCodec() error {
	if u.usedCodec {
		return nil
	}
	u.usedCodec = true
	return u.reserve(cap(u.buffers[u.turn]))
}

// reserve declares the memory in use once the current buffer has the given size.
func (u *Unpacker) reserve(size int) error {
	total := size + cap(u.buffers[1-u.turn])
	if u.usedCodec {
		total += codecMemory
	}
	if u.Reserve != nil {
		u.refused = u.Reserve(int64(total))
	}
	return u.refused
}
