package s3

import (
	"net/http"
	"strings"

	"github.com/aws/smithy-go/middleware"
	lru "github.com/hashicorp/golang-lru/v2"
)

// maxGzipped is how many objects are remembered to be stored with gzip.
const maxGzipped = 4096

// storedBytes is a transport that gets each object's bytes as they are stored.
//
// R2 and Cloud Storage inflate an object that has Content-Encoding: gzip, unless
// the request accepts gzip. But a request that accepts gzip may get any other
// object compressed on the way. So gzip is accepted only for an object that has
// come back inflated.
type storedBytes struct {
	next    http.RoundTripper
	gzipped *lru.Cache[string, struct{}] // by host and path
}

func newStoredBytes(next http.RoundTripper) storedBytes {
	gzipped, _ := lru.New[string, struct{}](maxGzipped) // fails only for a size below 1
	return storedBytes{next, gzipped}
}

// leaveEncodingUnsigned stops the SDK from setting Accept-Encoding and signing
// it. storedBytes sets it later, and Google's front end rewrites it.
func leaveEncodingUnsigned(stack *middleware.Stack) error {
	_, _ = stack.Finalize.Remove("DisableAcceptEncodingGzip") // not every operation has it
	return nil
}

func (t storedBytes) RoundTrip(request *http.Request) (*http.Response, error) {
	object := request.URL.Host + request.URL.Path
	readsObject := request.Method == http.MethodHead || request.Header.Get("Range") != ""
	if !readsObject {
		return t.send(request, "identity")
	}
	if !t.gzipped.Contains(object) {
		response, err := t.send(request, "identity")
		if err != nil || !isTranscoded(response) {
			return response, err
		}
		response.Body.Close()
	}
	response, err := t.send(request, "gzip")
	if err != nil {
		return nil, err
	}
	if !isTranscoded(response) {
		t.gzipped.Add(object, struct{}{})
		return response, nil
	}
	// Accepting gzip is no help here, so the object is not stored with it.
	response.Body.Close()
	t.gzipped.Remove(object)
	return t.send(request, "identity")
}

func (t storedBytes) send(request *http.Request, encoding string) (*http.Response, error) {
	request = request.Clone(request.Context())
	request.Header.Set("Accept-Encoding", encoding)
	return t.next.RoundTrip(request)
}

// isTranscoded reports whether a reply shows signs that the server has changed
// the object's encoding. It then sends the whole object, whatever the Range.
func isTranscoded(response *http.Response) bool {
	etag := response.Header.Get("ETag")
	if response.StatusCode != http.StatusOK || etag == "" {
		return false
	}
	storedWithGzip := response.Header.Get("X-Goog-Stored-Content-Encoding") == "gzip"
	if storedWithGzip {
		return response.Header.Get("Content-Encoding") != "gzip"
	}
	return response.ContentLength < 0 || strings.HasPrefix(etag, "W/")
}
