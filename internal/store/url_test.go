package store

import (
	"fmt"
	"regexp"
	"strings"
	"testing"
)

func TestJoin(t *testing.T) {
	for _, c := range [][3]string{
		{"gs://b/a/", "x y%#?", "gs://b/a/x y%#?"},
		{"gs://b/a?", "x", "gs://b/a?/x"},
		{"s3://b/a/", "/", "s3://b/a//"},
		{"/data", "", "/data/"},
		{"https://h", "x y/%#?%2F", "https://h/x%20y/%25%23%3F%252F"},
		{"HTTP://h/a/?sig=/1#top", "x", "HTTP://h/a/x?sig=/1"},
	} {
		if got := Join(c[0], c[1]); got != c[2] {
			t.Errorf("Join(%q, %q) = %q, want %q", c[0], c[1], got, c[2])
		}
	}
}

func TestBase(t *testing.T) {
	for url, want := range map[string]string{
		"https://h/a/x%20y.gz?sig=a/b#c": "x y.gz",
		"https://me:secret@h":            "h",
		"https://h/100%":                 "100%",
		"gs://b/a/x%20y?z":               "x%20y?z",
		"/data/a/":                       "a",
	} {
		if got := Base(url); got != want {
			t.Errorf("Base(%q) = %q, want %q", url, got, want)
		}
	}
}

func TestRedact(t *testing.T) {
	for text, want := range map[string]string{
		`Get "https://h/x?sig=SECRET": refused`:                     `Get "https://h/x?...": refused`,
		"https://h/x?SECRET: refused":                               "https://h/x?...: refused",
		"https://h/a b.gz?sig=SECRET, again":                        "https://h/a b.gz?..., again",
		"https://me:SE@CRET@h/a@b and http://SECRET@h2":             "https://h/a@b and http://h2",
		"https://a/ then https://b/?k=SECRET":                       "https://a/ then https://b/?...",
		"https://me:SEC/RET@h/x":                                    "https://h/x",
		"http://h:80/a@b http://[::1]:80/a@b":                       "http://h:80/a@b http://[::1]:80/a@b",
		"s3://KEY:SEC/RET@b/x sftp://me:SECRET@h/x":                 "s3://b/x sftp://h/x",
		`https://h/x?as=a; b="c"&sig=SECRET: refused`:               "https://h/x?...: refused",
		"s3://KEY:/SECRET@b/x gs://KEY:1/SE@CRET@b/x":               "s3://b/x gs://b/x",
		"https://a/?SECRET and https://b/?k=1&sig=SECRET":           "https://a/?... and https://b/?...",
		"https://h/x?a=b c?&u=https://g/ d&sig=SEC//RET":            "https://h/x?...",
		"http://me:SEC RET@h/x: malformed":                          "http://h/x: malformed",
		"http://my name:12 SEC@RET @h/x":                            "http://h/x",
		"http://me:/SECRET@h/x ftp://me:SEC/ RET@h/x":               "http://h/x ftp://h/x",
		"http://me@corp.com:SEC?RET@h/x":                            "http://?...",
		"http://me:SEC/RET@h/x?by=a@b.org/1&sig=SECRET":             "http://?...",
		"http://localhost:80/x?by=a@b.org/1&sig=SECRET":             "http://localhost:80/x?...",
		"http://localhost:80/pkg@1.2.3/x":                           "http://localhost:80/pkg@1.2.3/x",
		"https://me:2024./SECRET@nas/x":                             "https://nas/x",
		"s3://KEY:a@c/SECRET@b/x":                                   "s3://b/x",
		"http://me:SEC://RET@h/x":                                   "http://h/x",
		"http://me:12/SECRET@h.org/x http://me:SE@C/RET@h.org:81/x": "http://...h.org/x http://...h.org:81/x",
		"http://localhost:80/t/@sample_0.1/a@2x.png":                "http://localhost:80/t/@sample_0.1/a@2x.png",
		"http://h.org:80/me@corp.com/x":                             "http://h.org:80/me@corp.com/x",
		"gs://b: no a/@join; http://h:80: no a/@join":               "gs://b: no a/@join; http://h:80: no a/@join",
		"[http://h:9000] s3://b/a@b":                                "[http://h:9000] s3://b/a@b",
		"http://h is down, says me@h":                               "http://h is down, says me@h",
		"is https://h/x there? no":                                  "is https://h/x there? no",
		"gs://b/what?.gz hf://datasets/a/b@main/x":                  "gs://b/what?.gz hf://datasets/a/b@main/x",
	} {
		if got := Redact(text); got != want || Redact(got) != got {
			t.Errorf("Redact(%q) = %q, want %q", text, got, want)
		}
	}
}

func TestAURLPrintsNoSecret(t *testing.T) {
	for rawURL, want := range map[string]string{
		"https://me:SECRET@h/x?sig=SECRET": "https://h/x?...",
		"https://h/a b?SECRET and SECRET.": "https://h/a b?...",
		"https://me:SEC/RET@h/x#SECRET":    "https://h/x",
		"http://me@corp.com:SEC?RET@h/x":   "http://?...",
		"http://me:12/SECRET@h.org/x":      "http://...h.org/x",
		"s3://KEY:SEC/RET@b/what?.gz":      "s3://b/what?.gz",
		"/data/a@b?c":                      "/data/a@b?c",
	} {
		u := ParseURL(rawURL)
		if u.String() != want {
			t.Errorf("%q is shown as %q, want %q", rawURL, u, want)
		}
		for _, verb := range []string{"%v", "%+v", "%#v", "%q", "%d"} {
			if got := fmt.Sprintf(verb, u); strings.Contains(got, "RET") {
				t.Errorf("%s of %q gave %s", verb, rawURL, got)
			}
		}
	}
}

func TestRedactReply(t *testing.T) {
	for text, want := range map[string]string{
		`{"error":"bad request /x?sig=SECRET&sv=1"}`: `{"error":"bad request ..."}`,
		"denied: %2Fx%3Fsig%3DSECRET":                "denied: ...",
		"expected SECRETSECRETSECRETSECRET, sorry":   "expected ... sorry",
		"AuthorizationPermissionMismatch":            "AuthorizationPermissionMismatch",
		"404: Not Found. Signed in?":                 "404: Not Found. Signed in?",
	} {
		if got := RedactReply(text); got != want {
			t.Errorf("RedactReply(%q) = %q, want %q", text, got, want)
		}
	}
}

// FuzzRedact types a password with no escaping.
func FuzzRedact(f *testing.F) {
	for _, password := range []string{"", "a b", "/", "1/", "?", "#", "@", "1@2:3/", "a.b/", " ./", "://"} {
		f.Add(password, "")
		f.Add("", password)
	}
	// These leave a URL that seems sound, with another host than was meant.
	seemsSound := regexp.MustCompile(`^([\d\s]|.*@).*[/?]`)
	f.Fuzz(func(t *testing.T, before, after string) {
		password := before + "SECRET" + after
		_, host, _ := strings.Cut(password, "@")
		switch {
		case strings.Contains(password, "\n"), strings.Contains(":"+password, "://") && strings.ContainsAny(strings.Replace(password, "://", "", 1), "/@ \t\r\f"):
			t.Skip("it reads as two lines, or as two URLs")
		case seemsSound.MatchString(password) && (strings.ContainsAny(password, "#?") || strings.ContainsAny(host, ".[")):
			t.Skip("nothing gives it away")
		}
		for _, scheme := range []string{"https", "s3"} {
			url := scheme + "://me:" + password + "@host.org/a"
			if got := ParseURL(url).String(); strings.Contains(got, "SECRET") {
				t.Errorf("%q is shown as %q", url, got)
			}
			for _, text := range []string{url, `cannot read "` + Join(url, "b") + `": refused`} {
				if got := Redact(text); strings.Contains(got, "SECRET") {
					t.Errorf("Redact(%q) = %q", text, got)
				}
			}
		}
	})
}

func TestSplitBucket(t *testing.T) {
	if bucket, name, err := SplitBucket("s3://my_b.1-x//a/"); bucket != "my_b.1-x" || name != "/a/" || err != nil {
		t.Errorf("got %q, %q, %v", bucket, name, err)
	}
	for _, url := range []string{"s3://", "s3:///x", "s3://../x", "s3://a#b/x", "s3://a@b/x", "s3://a:1/x", "s3://arn:aws:s3:::b/x", "gs://a?b"} {
		if _, _, err := SplitBucket(url); err == nil {
			t.Errorf("%s was accepted", url)
		}
	}
}

func FuzzJoin(f *testing.F) {
	f.Add("x y%2F#?.gz")
	f.Fuzz(func(t *testing.T, name string) {
		if name == "" || strings.Contains(name, "/") {
			return
		}
		for _, folder := range []string{"https://me:@@@h/a/?k=~~~", "gs://b/a/", "/a"} {
			if got := Base(Join(folder, name)); got != name {
				t.Errorf("%q in %q comes back as %q", name, folder, got)
			}
		}
		if got, want := Redact(Join("https://me:pw@h/?k=v", name)), Join("https://h/?...", name); got != want {
			t.Errorf("redacted to %q, want %q", got, want)
		}
	})
}
