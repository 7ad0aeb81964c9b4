package s3

import (
	"bytes"
	"compress/gzip"
	"net/http"
	"testing"

	"dsfs/internal/testkit/s3test"
	"dsfs/internal/testkit/storetest"
)

func TestObjectsStoredWithGzipAreNotInflated(t *testing.T) {
	var stored bytes.Buffer
	writer := gzip.NewWriter(&stored)
	_, _ = writer.Write(content)
	_ = writer.Close()
	for _, service := range []s3test.Inflater{s3test.R2, s3test.CloudStorage} {
		server, plainURL := start(t)
		url := server.SetGzipped("x.gz", stored.Bytes(), service)
		storetest.WantStatOpen(t, connect(Config{}), url, stored.Bytes(), 100)
		object := storetest.WantObject(t, connect(Config{}), url, stored.Bytes())

		// As after a listing, nothing has been asked about the object yet.
		s := connect(Config{})
		storetest.WantRange(t, s, object, stored.Bytes(), 9, 99)
		before := server.Requests()
		storetest.WantRange(t, s, object, stored.Bytes(), 99, 9)
		if requests := server.Requests() - before; requests != 1 {
			t.Errorf("a second range took %d requests", requests)
		}

		server.SetHook(func(_ http.ResponseWriter, r *http.Request) bool {
			if encoding := r.Header.Get("Accept-Encoding"); encoding != "identity" {
				t.Errorf("a plain object is asked for with %q, which lets a proxy compress it", encoding)
			}
			return false
		})
		storetest.WantObject(t, s, plainURL, content)
	}
}

func TestDirectoryBucketNeedsNoRegion(t *testing.T) {
	start(t)
	storetest.WantObject(t, connect(Config{}), "s3://"+s3test.DirectoryBucket+"/x", content)
}

func TestRegionOfZone(t *testing.T) {
	for bucket, want := range map[string]string{
		"a--use1-az4--x-s3":      "us-east-1",
		"a--b--apne1-az1--x-s3":  "ap-northeast-1",
		"a--aps1-az3--x-s3":      "ap-south-1",
		"a--eun1-az2--x-s3":      "eu-north-1",
		"a--euc1-az2--x-s3":      "eu-central-1",
		"a--usw2-lax1-az1--x-s3": "us-west-2",
		"a--usgw1-az1--x-s3":     "us-gov-west-1",
		"a--use1-az4":            "",
	} {
		if got := regionOfZone(bucket); got != want {
			t.Errorf("%s: got %q, want %q", bucket, got, want)
		}
	}
}
