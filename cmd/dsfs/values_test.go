package main

import (
	"slices"
	"strings"
	"testing"
)

func TestSizes(t *testing.T) {
	for text, want := range map[string]int64{
		"0": 0, "4096": 4096, "10GiB": 10 << 30, "10gib": 10 << 30, "10Gi": 10 << 30, "10G": 10e9,
		"512mb": 512e6, " 1.5 GiB\r": 3 << 29,
		"": -1, "-1": -1, "1,5G": -1, "ten": -1, "1GG": -1, "15EiB": -1, "none": -1,
	} {
		var size byteSize
		if err := size.Set(text); (err != nil) != (want < 0) || err == nil && size.bytes != want {
			t.Errorf("%q: got %d, %v; want %d", text, size.bytes, err, want)
		}
	}
}

func TestSplitRules(t *testing.T) {
	for text, want := range map[string][]string{
		"gs://a/=/my data/a,b/":                       {"gs://a/=/my data/a,b/"},
		"gs://a/=/x\r\n\r\n  gs://b/=/y\r\n":          {"gs://a/=/x", "gs://b/=/y"},
		"gs://a/=http://h/a gs://b/=/y,s3://c/=/z":    {"gs://a/=http://h/a", "gs://b/=/y", "s3://c/=/z"},
		"https://h/=Cookie: a=1; b=2; http://i/=X: y": {"https://h/=Cookie: a=1; b=2", "http://i/=X: y"},
		"https://h/=Referer: https://r/":              {"https://h/=Referer: https://r/"},
	} {
		if got := splitRules(text); !slices.Equal(got, want) {
			t.Errorf("%q: got %q, want %q", text, got, want)
		}
	}
}

func TestFromFstab(t *testing.T) {
	for args, want := range map[string]string{
		"c4 /mnt -o rw,dev,suid":                          "mount c4 /mnt",
		"none /mnt -o ro,allow_other,x-systemd.automount": "mount --allow_other /mnt",
		"cache /mnt -o mirror=gs://a/=/b,comment=x":       "mount --mirror=gs://a/=/b cache /mnt",
		"mount c4 /mnt":                                   "mount c4 /mnt",
	} {
		if got := strings.Join(fromFstab(strings.Fields(args)), " "); got != want {
			t.Errorf("%s: got %s, want %s", args, got, want)
		}
	}
}
