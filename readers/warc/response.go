package warc

import (
	"bytes"
	"strconv"
	"strings"
)

// Response is the HTTP response in the body of a record. Its slices are parts of that body.
type Response struct {
	Status int
	// ContentType is the header of that name.
	ContentType string
	// codings are the Content-Encodings and then the Transfer-Encodings, in the
	// order in which the server applied them.
	codings []string
	body    []byte
}

// ParseResponse reads the body of a record, and reports false if it is no HTTP
// response. Crawlers store what servers send, so malformed header lines are
// passed over. Content-Length is ignored, because the record's length is surer.
func ParseResponse(block []byte) (Response, bool) {
	response, ok := parseOneResponse(block)
	const firstFinalStatus = 200
	for ok && response.Status < firstFinalStatus {
		next, found := parseOneResponse(response.body)
		if !found {
			break
		}
		response = next
	}
	return response, ok
}

func parseOneResponse(block []byte) (Response, bool) {
	if !bytes.HasPrefix(block, []byte("HTTP/")) {
		return Response{}, false
	}
	statusLine, rest, _ := bytes.Cut(block, []byte{'\n'})
	_, afterVersion, _ := bytes.Cut(statusLine, []byte{' '})
	code, _, _ := bytes.Cut(bytes.TrimSpace(afterVersion), []byte{' '})
	status, err := strconv.ParseUint(string(code), 10, 16)
	if err != nil {
		return Response{}, false
	}
	response := Response{Status: int(status)}
	var content, transfer string
	for len(rest) > 0 {
		var line []byte
		line, rest, _ = bytes.Cut(rest, []byte{'\n'})
		if len(bytes.TrimSuffix(line, []byte{'\r'})) == 0 {
			break
		}
		name, value, _ := bytes.Cut(line, []byte{':'})
		value = bytes.TrimSpace(value)
		switch {
		case bytes.EqualFold(name, []byte("Content-Type")):
			response.ContentType = string(value)
		case bytes.EqualFold(name, []byte("Content-Encoding")) && len(content) < maxCodingsLength:
			content += "," + string(value)
		case bytes.EqualFold(name, []byte("Transfer-Encoding")) && len(transfer) < maxCodingsLength:
			transfer += "," + string(value)
		}
	}
	response.codings = strings.Fields(strings.ToLower(strings.ReplaceAll(content+transfer, ",", " ")))
	response.body = rest
	return response, true
}

// maxCodingsLength bounds the text that is gathered from repeated header lines.
const maxCodingsLength = 1000
