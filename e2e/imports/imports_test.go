// Package imports holds the project's packages to one direction of imports.
package imports

import (
	"os/exec"
	"slices"
	"strings"
	"testing"

	"dsfs/internal/testkit/dsfstest"
	"dsfs/internal/testkit/testenv"
)

// layers lists folders from the bottom up. A package belongs to the layer of the
// folder that holds it, and may import from its own layer and from lower ones.
var layers = []string{
	"dsfs/testdata", "dsfs/internal/base", "dsfs/readers", "dsfs/index", "dsfs/internal/store", "dsfs/internal/engine",
	"dsfs/internal/content", "dsfs/internal/dataset", "dsfs/internal/vfs", "dsfs/internal/stack", "dsfs",
	"dsfs/fs", "dsfs/internal/cli", "dsfs/cmd",
}

// only narrows what some layers may import, to keep them ignorant of the rest.
var only = map[string][]string{
	"dsfs/internal/store": {"dsfs/internal/base"},
	"dsfs/fs":             {"dsfs/internal/base", "dsfs/internal/vfs"},
}

func layerOf(pkg string) int {
	return slices.IndexFunc(layers, func(layer string) bool {
		return pkg == layer || layer != "dsfs" && strings.HasPrefix(pkg, layer+"/")
	})
}

func ours(pkg string) bool { return pkg == "dsfs" || strings.HasPrefix(pkg, "dsfs/") }

func TestImportsPointDown(t *testing.T) {
	list := exec.Command(testenv.Program(t, "go"), "list", "-deps", "-f", `{{.ImportPath}} {{join .Imports " "}}`, "./cmd/dsfs")
	list.Dir = dsfstest.Root(t)
	out, err := list.Output()
	if err != nil {
		t.Fatal(err)
	}
	for line := range strings.Lines(string(out)) {
		fields := strings.Fields(line)
		pkg, from := fields[0], layerOf(fields[0])
		if !ours(pkg) {
			continue
		}
		if from < 0 {
			t.Errorf("%s is in no layer", pkg)
			continue
		}
		for _, imported := range fields[1:] {
			to := layerOf(imported)
			if to < 0 || to == from {
				continue
			}
			if narrow, ok := only[layers[from]]; to > from || ok && !slices.Contains(narrow, layers[to]) {
				t.Errorf("%s must not import %s", pkg, imported)
			}
		}
	}
}
