// Package demo shows dsfs at work on sample shards that it serves itself.
package demo

//go:generate go run ./generate ../../../testdata
//go:generate python3 generate/reviews.py ../../../testdata

import (
	"io"
	"net"
	"net/http"
	"strings"
	"time"

	"dsfs/testdata"
)

// The samples, as they appear under the mount point.
const (
	c5       = "c5/en/shard_3/subshard_7.jsonl"
	europarl = "pile/europarl/train.jsonl"
	reviews  = "reviews/train.parquet"
)

// objectSize is roughly how large each served shard is: enough that a head and
// a seek fetch a small part, and little enough to scan in a moment.
const objectSize = 24 << 20

// Origin serves the samples on loopback. Each but the Parquet file is one small
// zstd frame, and is served many times over, which is a valid shard too.
type Origin struct {
	server *http.Server
	url    string
}

// Serve starts an Origin.
func Serve() (*Origin, error) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return nil, err
	}
	mux := http.NewServeMux()
	for _, name := range []string{c5, europarl} {
		frame, err := testdata.Samples.ReadFile(name + ".zst")
		if err != nil {
			return nil, err
		}
		mux.Handle("/"+name+".zst", repeated(frame))
	}
	mux.HandleFunc("/"+reviews, func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("ETag", `"sample"`)
		http.ServeFileFS(w, r, testdata.Samples, reviews)
	})
	o := &Origin{server: &http.Server{Handler: mux}, url: "http://" + listener.Addr().String()}
	go func() { _ = o.server.Serve(listener) }()
	return o, nil
}

// Source is the SOURCE that holds all the samples.
func (o *Origin) Source() string {
	return o.url + "/{" + strings.Join([]string{c5 + ".zst", europarl + ".zst", reviews}, ",") + "}"
}

// Close stops the server.
func (o *Origin) Close() { _ = o.server.Close() }

// repeated is some bytes over and over.
type repeated []byte

func (r repeated) ServeHTTP(w http.ResponseWriter, request *http.Request) {
	w.Header().Set("ETag", `"sample"`)
	w.Header().Set("Content-Type", "application/zstd")
	http.ServeContent(w, request, "", time.Time{}, io.NewSectionReader(r, 0, int64(objectSize/len(r)*len(r))))
}

func (r repeated) ReadAt(p []byte, off int64) (n int, err error) {
	for n < len(p) {
		n += copy(p[n:], r[(off+int64(n))%int64(len(r)):])
	}
	return n, nil
}
