package catalog

import (
	"strings"
	"testing"
)

func TestEveryManifestParsesAndIsDescribed(t *testing.T) {
	var names []string
	for _, dataset := range List() {
		if names = append(names, dataset.Name); dataset.Description == "" {
			t.Errorf("%s has no description", dataset.Name)
		}
	}
	if got := strings.Join(names, " "); got != "c4 c5 odinsynth pile pile_uncopyrighted program_synthesis" {
		t.Errorf("the catalog is %s", got)
	}
	if _, err := Manifest("piles"); err == nil || !strings.Contains(err.Error(), "pile_uncopyrighted") {
		t.Errorf("a mistyped name gives %v", err)
	}
}
