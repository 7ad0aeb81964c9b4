package main

import (
	"slices"
	"strings"
	"testing"
	"unicode"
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

// FuzzSplitRules joins rules with separators, and expects to get them back.
func FuzzSplitRules(f *testing.F) {
	f.Add("a/", "/my data/a,b/", ", ")
	f.Add("h/", "Cookie: a=1; b=2", ";\t")
	f.Add("", "Referer: https://r/", " ")
	f.Add("a/$1", "http://h/?a=b", "\r\n\n")
	f.Fuzz(func(t *testing.T, path, value, gap string) {
		const separators = " \t,;"
		if strings.ContainsAny(path, separators+"\r\n\f=") || strings.Contains(value, "\n") {
			t.Skip("not part of a rule")
		}
		for _, word := range strings.FieldsFunc("."+value, func(r rune) bool { return strings.ContainsRune(separators, r) })[1:] {
			if before, _, found := strings.Cut(word, "="); found && strings.Contains(before, "://") {
				t.Skip("may start another rule")
			}
		}
		onLine := gap != "" && strings.Trim(gap, separators) == ""
		if newLine := strings.Contains(gap, "\n") && strings.TrimSpace(gap) == ""; !onLine && !newLine {
			gap = " "
		}
		value = strings.TrimRightFunc(value, func(r rune) bool { return unicode.IsSpace(r) || r == ',' || r == ';' })
		want := []string{"gs://" + path + "=" + value, "s3://b/=/x", "https://" + path + "=" + value}
		if text := strings.Join(want, gap); !slices.Equal(splitRules(text), want) {
			t.Errorf("%q: got %q, want %q", text, splitRules(text), want)
		}
	})
}

// FuzzFromFstab mixes options for dsfs with those for mount(8), which must leave no trace.
func FuzzFromFstab(f *testing.F) {
	f.Add("c4", "mirror=gs://a/=/b", uint8(1))
	f.Add("none", "allow_other", uint8(2))
	f.Add("my data/", "cache_dir=/x-ro", uint8(0))
	f.Add("a,b", "rows=user", uint8(8))
	f.Fuzz(func(t *testing.T, source, option string, pick uint8) {
		option, _, _ = strings.Cut(option, ",")
		name, _, _ := strings.Cut(option, "=")
		if slices.Contains(genericOptions, name) || strings.HasPrefix(name, "x-") || strings.HasPrefix(name, "X-") {
			t.Skip("an option for mount(8)")
		}
		generic := genericOptions[int(pick)%len(genericOptions)]
		options := strings.Join([]string{generic, option, "x-" + option, "comment=" + option, "quiet", "X-" + option, option}, ",")
		want := []string{"mount", "--" + option, "--quiet", "--" + option, source, "/mnt"}
		if source == "none" {
			want = slices.Delete(want, 4, 5)
		}
		if got := fromFstab([]string{source, "/mnt", "-o", options}); !slices.Equal(got, want) {
			t.Errorf("%q: got %q, want %q", options, got, want)
		}
		for _, other := range [][]string{want, {source, "mnt", "-o", options}, {source, "/mnt", "--" + option, options}} {
			if got := fromFstab(slices.Clone(other)); !slices.Equal(got, other) {
				t.Errorf("%q became %q", other, got)
			}
		}
	})
}
