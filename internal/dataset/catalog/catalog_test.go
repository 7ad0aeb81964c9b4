package catalog

import (
	"strings"
	"testing"
)

func TestEveryManifestParsesAndIsDescribed(t *testing.T) {
	for _, dataset := range List() {
		if dataset.Description == "" {
			t.Errorf("%s has no description", dataset.Name)
		}
	}
	if _, err := Manifest("piles"); err == nil || !strings.Contains(err.Error(), "pile_uncopyrighted") {
		t.Errorf("a mistyped name gives %v", err)
	}
}
