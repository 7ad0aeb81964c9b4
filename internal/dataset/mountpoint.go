package dataset

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"dsfs/internal/base/printable"
	"dsfs/internal/dataset/manifest"
)

// maxLinks is how many symbolic links Linux follows in one path.
const maxLinks = 40

// mountPoint is the real path of the folder that the tree is mounted on, or
// empty. A request that dsfs makes there could wait for the request it serves.
type mountPoint string

func findMountPoint(dir string) mountPoint {
	if dir == "" {
		return ""
	}
	dir, _ = filepath.Abs(dir)
	real, _ := mountPoint("").resolve(dir)
	return mountPoint(real)
}

// resolve follows the links in an absolute path, as filepath.EvalSymlinks would,
// but stops on reaching m. rest is the names that are then left.
func (m mountPoint) resolve(path string) (real string, rest []string) {
	real = "/"
	rest = strings.FieldsFunc(path, isSlash)
	for links := 0; len(rest) > 0 && real != string(m); {
		next := filepath.Join(real, rest[0])
		rest = rest[1:]
		var target string
		if next != string(m) && links < maxLinks {
			target, _ = os.Readlink(next)
		}
		if target == "" {
			real = next
			continue
		}
		links++
		if filepath.IsAbs(target) {
			real = "/"
		}
		rest = append(strings.FieldsFunc(target, isSlash), rest...)
	}
	return real, rest
}

// refuse gives an error if key is a local path that leads to or into m.
func (m mountPoint) refuse(key string) error {
	if m == "" || !manifest.IsLocal(key) {
		return nil
	}
	if real, _ := m.resolve(key); real != string(m) {
		return nil
	}
	return fmt.Errorf("%s leads into the mount point %s, which would hide it; mount somewhere else", printable.String(key), printable.String(string(m)))
}

// within gives the names in a folder that are m itself, to be left out. A link
// to something inside m is an error, because listing the folder would follow it.
func (m mountPoint) within(key string) (names map[string]bool, err error) {
	if err := m.refuse(key); err != nil || m == "" || !manifest.IsLocal(key) {
		return nil, err
	}
	folder, err := os.Open(key)
	if err != nil {
		return nil, nil // the store will say why
	}
	defer folder.Close()
	names = map[string]bool{}
	for {
		children, err := folder.ReadDir(1024)
		for _, child := range children {
			if child.Type() != fs.ModeSymlink && child.Name() != filepath.Base(string(m)) {
				continue
			}
			path := filepath.Join(key, child.Name())
			if real, rest := m.resolve(path); real == string(m) && len(rest) > 0 {
				return nil, m.refuse(path)
			} else if real == string(m) {
				names[child.Name()] = true
			}
		}
		if err != nil {
			return names, nil
		}
	}
}
