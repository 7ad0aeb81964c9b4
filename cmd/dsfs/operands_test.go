package main

import (
	"strings"
	"testing"
)

// FuzzOperands wants no two sources in one place, where their files would be read twice.
func FuzzOperands(f *testing.F) {
	f.Add("gs://a/x/ gs://b/x/ https://h/x/0.gz?q=/")
	f.Add("pile/all/@lines=1 ../a=b.tar/@raw")
	f.Add("gs://a htt\x8e://") // in lower case, this scheme is longer than it was typed
	f.Fuzz(func(t *testing.T, line string) {
		args := strings.Fields(line)
		if len(args) == 0 {
			return
		}
		o := parseOperands(args)
		if len(o.sources) > 1 && overlap(o.paths) {
			t.Errorf("the paths are %q", o.paths)
		}
	})
}
