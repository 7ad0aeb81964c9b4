package warc

import (
	"bytes"
	"compress/gzip"
	"errors"
	"testing"
)

func gzipResponse(size int) Response {
	var block bytes.Buffer
	block.WriteString("HTTP/1.1 100 Continue\r\n\r\nHTTP/1.1 200 OK\r\nContent-Encoding: gzip\r\n\r\n")
	out, _ := gzip.NewWriterLevel(&block, gzip.BestSpeed)
	_, _ = out.Write(bytes.Repeat([]byte("a"), size))
	_ = out.Close()
	response, _ := ParseResponse(block.Bytes())
	return response
}

func TestPayloadDeclaresItsMemoryAndKeepsToItsLimit(t *testing.T) {
	var reserved int64
	u := Unpacker{Reserve: func(bytes int64) error {
		reserved = bytes
		return nil
	}}
	const size = 1 << 20
	if page, isPage, err := u.Payload(gzipResponse(size), false); err != nil || !isPage || len(page) != size || reserved < size {
		t.Errorf("got %d bytes with %d reserved: %t, %v", len(page), reserved, isPage, err)
	}
	if _, isPage, err := u.Payload(gzipResponse(MaxPayload+1), true); err != nil || isPage {
		t.Errorf("a page past the limit gives %t, %v", isPage, err)
	}
	refusal := errors.New("no memory")
	u = Unpacker{Reserve: func(int64) error { return refusal }}
	if _, _, err := u.Payload(gzipResponse(size), false); !errors.Is(err, refusal) {
		t.Errorf("a refusal gives %v", err)
	}
}

func TestChunkSizesAreNeverPartOfAPayload(t *testing.T) {
	const noPage = "none"
	for body, want := range map[string]string{
		"2\r\nab\r\n1;x=y\r\nc\r\n0\r\n\r\n": "abc",
		"<p>stored without its chunks\r\n":   "<p>stored without its chunks\r\n",
		"2\nab\n1\nc\n0\n\n":                 noPage,
		"5\r\n":                              noPage,
		"2\r\nabc\r\n0\r\n\r\n":              noPage,
	} {
		response, _ := ParseResponse([]byte("HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n" + body))
		page, isPage, err := new(Unpacker).Payload(response, false)
		if !isPage {
			page = []byte(noPage)
		}
		if err != nil || string(page) != want {
			t.Errorf("%q gives %q, %v", body, page, err)
		}
	}
}

func FuzzPayload(f *testing.F) {
	f.Add([]byte("HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\nContent-Type: text/html; charset=gbk\r\n\r\n1\r\na\r\n0\r\n\r\n"), false)
	f.Add([]byte("HTTP/1.0 200\nContent-Encoding: deflate, br, zstd\n\nx"), true)
	f.Fuzz(func(t *testing.T, block []byte, truncated bool) {
		response, ok := ParseResponse(block)
		if !ok {
			return
		}
		if page, _, err := new(Unpacker).Payload(response, truncated); err != nil || len(page) > MaxPayload {
			t.Fatalf("%d bytes, %v", len(page), err)
		}
	})
}
