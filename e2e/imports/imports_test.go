// Package imports holds the project's packages to one direction of imports.
package imports

import (
	"os/exec"
	"path"
	"slices"
	"strings"
	"testing"

	"dsfs/internal/testkit/dsfstest"
	"dsfs/internal/testkit/testenv"
)

// layers lists the program's packages from the bottom up. A package may import
// only from lower layers.
var layers = [][]string{
	{"fault", "printable", "tree", "naming", "order", "share", "readers", "testdata"},
	{"store", "cache", "memory", "readahead", "pattern", "table", "index", "readers/framing", "progress", "daemon", "demo"},
	{"store/wire", "store/lazy", "readers/lines", "readers/csv", "readers/gzip", "readers/bzip2", "readers/zstd", "readers/xz", "readers/lz4"},
	{"store/gcs", "store/s3", "store/hub", "store/web", "store/local", "store/retry", "readers/codecs", "readers/tar", "readers/zip", "fetch"},
	{"store/router", "shelf", "fs", "walk"},
	{"shard"},
	{"archive", "derive", "views", "status"},
	{"derive/members"},
	{"derive/odinsynth", "manifest"},
	{"catalog"},
	{"dataset"},
	{"cmd/dsfs"},
}

// only narrows what some packages may import, to keep them ignorant.
var only = map[string][]string{
	"fs":        {"tree", "fault", "printable"},
	"readers/*": {"readers", "readers/*", "fault"},
	"store/*":   {"store", "store/*", "fault", "printable"},
}

func matches(name string) func(pattern string) bool {
	return func(pattern string) bool {
		matched, _ := path.Match(pattern, name)
		return matched
	}
}

func layerOf(name string) int {
	return slices.IndexFunc(layers, func(layer []string) bool { return slices.Contains(layer, name) })
}

func TestImportsPointDown(t *testing.T) {
	list := exec.Command(testenv.Program(t, "go"), "list", "-deps", "-f", `{{.ImportPath}} {{join .Imports " "}}`, "./cmd/dsfs")
	list.Dir = dsfstest.Root(t)
	out, err := list.Output()
	if err != nil {
		t.Fatal(err)
	}
	ours := func(full string) (string, bool) {
		return strings.CutPrefix(strings.ReplaceAll(full, "/internal/", "/"), "dsfs/")
	}
	for line := range strings.Lines(string(out)) {
		fields := strings.Fields(line)
		name, ok := ours(fields[0])
		if ok && layerOf(name) < 0 {
			t.Errorf("%s is in no layer", name)
		}
		for _, full := range fields[1:] {
			imported, isOurs := ours(full)
			if !ok || !isOurs {
				continue
			}
			allowed := layerOf(imported) < layerOf(name) && (imported != "store/router" || name == "cmd/dsfs")
			for pattern, narrow := range only {
				allowed = allowed && (!matches(name)(pattern) || slices.ContainsFunc(narrow, matches(imported)))
			}
			if !allowed {
				t.Errorf("%s must not import %s", name, imported)
			}
		}
	}
}
