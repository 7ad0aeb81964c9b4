package store

import (
	"errors"
	"strings"
)

// AnonymousAdvice ends the message for credentials that are refused or broken.
const AnonymousAdvice = "; if the data is public, add --anonymous"

// SplitBucket splits a gs:// or s3:// URL. It accepts only what can be a
// bucket's name, because that name may become part of a host's.
func SplitBucket(url string) (bucket, name string, err error) {
	_, rest, _ := strings.Cut(url, "://")
	bucket, name, _ = strings.Cut(rest, "/")
	if strings.Trim(bucket, ".") == "" || strings.Trim(strings.ToLower(bucket), "abcdefghijklmnopqrstuvwxyz0123456789._-") != "" {
		return "", "", errors.New("a bucket's name is made of letters, digits, dots, hyphens and underscores")
	}
	return bucket, name, nil
}

// AddObject adds what a bucket listed as name under prefix, the path of
// folderURL. A name that ends with a slash merely stands for a folder.
func (p *Page) AddObject(folderURL, prefix, name string, object Object) {
	p.Exists = true
	if strings.HasSuffix(name, "/") {
		p.AddFolder(prefix, name)
		return
	}
	name = strings.TrimPrefix(name, prefix)
	if name != "" {
		object.URL = Join(folderURL, name)
		p.Entries = append(p.Entries, Entry{Name: name, Object: object})
	}
}

// AddFolder adds what a bucket listed as a longer prefix under prefix.
func (p *Page) AddFolder(prefix, longer string) {
	p.Exists = true
	if longer != prefix {
		name := strings.TrimSuffix(strings.TrimPrefix(longer, prefix), "/")
		p.Entries = append(p.Entries, Entry{Name: name, Folder: true})
	}
}
