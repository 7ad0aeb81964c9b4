package manifest

import (
	"errors"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"strings"

	"dsfs/internal/base/pattern"
	"dsfs/internal/store"
)

// Place is where a URL was written, which decides what it means.
type Place struct {
	// Folder is what relative URLs start from. It ends with a slash.
	Folder string
	// Remote says that someone else may have written the text.
	Remote bool
}

// Location is an object, a folder (whose URL ends with a slash), or the paths
// that Branches select below a folder.
type Location struct {
	URL string
	// Query is "?..." or empty. It belongs after the URL of each object.
	Query    string
	Branches [][]pattern.Segment
}

var errLocal = errors.New("a remote manifest or URL list cannot name local files")

// PlaceOf gives the place of what is written in the object at a resolved URL.
func PlaceOf(address string) Place {
	address, _ = store.CutQuery(address)
	return Place{Folder: address[:strings.LastIndexByte(address, '/')+1], Remote: !IsLocal(address)}
}

// IsLocal reports whether a resolved URL is a path on this machine.
func IsLocal(address string) bool { return strings.HasPrefix(address, "/") }

// splitScheme gives the scheme in lower case, or "" if ref is not a full URL.
func splitScheme(ref string) (scheme, rest string) {
	scheme = store.Scheme(ref)
	if scheme == "" || strings.ContainsAny(scheme, "?#") {
		return "", ref
	}
	_, rest, _ = strings.Cut(ref, "://")
	return scheme, rest
}

// In gives the place whose relative URLs start from the folder at ref.
func (p Place) In(ref string) (Place, error) {
	folder, err := p.Resolve(ref)
	if err != nil {
		return Place{}, err
	}
	if _, query := store.CutQuery(folder); query != "" {
		return Place{}, errors.New("a base cannot have a query")
	}
	p.Folder = strings.TrimSuffix(folder, "/") + "/"
	return p, nil
}

// Locate resolves a URL that may hold a pattern.
func (p Place) Locate(ref string) (Location, error) {
	if err := store.CheckLogin(ref); err != nil {
		return Location{}, err
	}
	var query string
	scheme, _ := splitScheme(ref)
	relativeToWeb := scheme == "" && store.IsWeb(p.Folder)
	if relativeToWeb || store.IsWeb(scheme+"://") {
		ref, _, _ = strings.Cut(ref, "#")
		if i := strings.IndexByte(ref, '?'); i >= 0 {
			query = ref[i:]
			ref = ref[:i]
		}
		if strings.Contains(query, "{") && strings.Contains(query, "..") {
			return Location{}, errors.New("a range in a query gives every object one name; name them with a manifest's path template")
		}
		ref = strings.ReplaceAll(ref, "[", `\[`) // an IPv6 address, or part of a name
	} else if address, err := p.Resolve(ref); err == nil && IsLocal(address) && strings.ContainsAny(ref, `{[*?\`) {
		if _, err := os.Lstat(address); err == nil {
			return Location{URL: address}, nil
		}
	}
	parsed, err := pattern.Parse(ref)
	if err != nil {
		return Location{}, err
	}
	if _, rest := splitScheme(parsed.Fixed); scheme != "" && rest == "" && parsed.Branches != nil {
		return Location{}, errors.New("a host or bucket cannot be a pattern; give each as a source of its own")
	}
	address, err := p.Resolve(parsed.Fixed)
	return Location{URL: address, Query: query, Branches: parsed.Branches}, err
}

// Resolve turns a URL or a path into a store's URL, taking no character for a
// pattern. Its errors do not repeat ref, which may hold a secret.
func (p Place) Resolve(ref string) (string, error) {
	if strings.ContainsFunc(ref, func(r rune) bool { return r == 0 || r == '\n' || r == '\r' }) {
		return "", errors.New("a URL cannot hold a line break or a NUL")
	}
	if err := store.CheckLogin(ref); err != nil {
		return "", err
	}
	scheme, rest := splitScheme(ref)
	switch {
	case scheme == "file":
		parsed, err := url.Parse(ref)
		onThisMachine := err == nil && (parsed.Host == "" || parsed.Host == "localhost")
		if !onThisMachine {
			return "", errors.New("a file URL looks like file:///path")
		}
		return p.local(parsed.Path)
	case store.IsRemote(scheme):
		return p.remote(scheme + "://" + rest)
	case scheme != "":
		return "", fmt.Errorf("unknown scheme %q; use %s", scheme, store.KindsOfURL())
	case IsLocal(p.Folder), IsLocal(ref), strings.HasPrefix(ref, "~/"):
		return p.local(ref)
	case p.Folder == "":
		return "", errors.New("a relative URL needs a base")
	}
	folder := p.Folder
	for {
		if rest, ok := strings.CutPrefix(ref+"/", "./"); ok {
			ref = strings.TrimSuffix(rest, "/")
		} else if rest, ok := strings.CutPrefix(ref+"/", "../"); ok {
			if strings.Count(folder, "/") <= rootSlashes(folder) {
				return "", errors.New("`..` leads above the top of the store")
			}
			ref = strings.TrimSuffix(rest, "/")
			folder = folder[:strings.LastIndexByte(folder[:len(folder)-1], '/')+1]
		} else {
			return p.remote(folder + ref)
		}
	}
}

// rootSlashes is the number of slashes in the URL of a host, bucket or repository.
func rootSlashes(address string) int {
	if strings.HasPrefix(address, "hf://datasets/") {
		return strings.Count("hf://datasets/org/name/", "/")
	}
	return strings.Count("gs://bucket/", "/")
}

func (p Place) remote(address string) (string, error) {
	path, query := store.CutQuery(address)
	if _, rest := splitScheme(path); rest == "" || rest[0] == '/' {
		return "", errors.New("the URL names no host or bucket")
	}
	if strings.Count(path, "/") == rootSlashes(path)-1 {
		path += "/"
	}
	names := path
	if store.IsWeb(path) {
		parsed, err := url.Parse(path)
		if err != nil { // which may quote a password as a port
			return "", errors.New("malformed URL; write a percent sign as %25, and escape any / ? # in a password")
		}
		names = parsed.Path
	}
	// A mirror may stand for a local folder, which `..` would leave.
	if p.Remote && strings.Contains(names+"/", "/../") {
		return "", errors.New("`..` may only start a relative URL")
	}
	return path + query, nil
}

func (p Place) local(path string) (string, error) {
	if p.Remote {
		return "", errLocal
	}
	folder := path == "" || strings.HasSuffix(path, "/")
	if rest, ok := strings.CutPrefix(path, "~/"); ok {
		home, err := os.UserHomeDir()
		if err != nil {
			return "", err
		}
		path = filepath.Join(home, rest)
	} else if !IsLocal(path) {
		path = filepath.Join(p.Folder, path)
	}
	path = filepath.Clean(path)
	if folder && path != "/" {
		path += "/"
	}
	return path, nil
}
