package dataset

import (
	"strings"
	"testing"
)

func TestAddressesFromABrowser(t *testing.T) {
	const (
		hub    = "https://huggingface.co/datasets/org/name"
		google = "https://console.cloud.google.com/storage/browser"
		amazon = "https://eu-west-1.console.aws.amazon.com/s3"
	)
	for page, want := range map[string]string{
		hub: "hf://datasets/org/name/",
		"HTTP://www.HF.co/datasets/org/name/?library=x#card": "hf://datasets/org/name/",
		hub + "/tree/main":                                    "hf://datasets/org/name/",
		hub + "/tree/main/my%20data":                          "hf://datasets/org/name/my data/",
		hub + "/tree/main/data/*.gz":                          "hf://datasets/org/name/data/*.gz",
		hub + "/tree/refs%2Fconvert%2Fparquet/en":             "hf://datasets/org/name@refs%2Fconvert%2Fparquet/en/",
		hub + "/blob/v1/a.jsonl.gz":                           "hf://datasets/org/name@v1/a.jsonl.gz",
		hub + "/resolve/main/a.gz?download=true":              hub + "/resolve/main/a.gz?download=true",
		hub + "/viewer/en/train":                              "write hf://datasets/org/name/",
		"https://huggingface.co/datasets/c4":                  "write hf://datasets/ORG/NAME",
		google + "/bucket/shards;tab=objects?project=p":       "gs://bucket/shards/",
		google + "/_details/bucket/a%3Bb.gz;tab=live_object":  "gs://bucket/a;b.gz",
		google + "?project=p":                                 "write gs://BUCKET",
		"https://storage.cloud.google.com/bucket/a.gz?user=1": "gs://bucket/a.gz",
		amazon + "/buckets/bucket?region=r&prefix=my+data/":   "s3://bucket/my data/",
		amazon + "/object/bucket?prefix=a%2Fb.gz":             "s3://bucket/a/b.gz",
		amazon + "/home":                                      "write s3://BUCKET",
		"https://huggingface.co.example/datasets/org/name":    "https://huggingface.co.example/datasets/org/name",
	} {
		got, err := fromBrowser(page)
		if advice, refused := strings.CutPrefix(want, "write "); refused {
			if err == nil || !strings.Contains(err.Error(), advice) {
				t.Errorf("%s: got %q, %v; want the advice %s", page, got, err, advice)
			}
		} else if got != want || err != nil {
			t.Errorf("%s: got %q, %v; want %s", page, got, err, want)
		}
	}
}
