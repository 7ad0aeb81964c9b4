// Package catalog holds the manifests of the built-in datasets.
package catalog

import (
	"bytes"
	"embed"
	"fmt"
	"strings"

	"dsfs/internal/dataset/manifest"
)

//go:embed *.yaml
var manifests embed.FS

// Dataset is a built-in dataset.
type Dataset struct {
	Name        string
	Description string
}

// Names lists the datasets in name order. It parses nothing.
func Names() []string {
	files, _ := manifests.ReadDir(".") // cannot fail: the folder is embedded
	names := make([]string, len(files))
	for i, file := range files {
		names[i] = strings.TrimSuffix(file.Name(), ".yaml")
	}
	return names
}

// List describes the datasets, in name order.
func List() []Dataset {
	var datasets []Dataset
	for _, name := range Names() {
		text, _ := Manifest(name)
		parsed, err := manifest.Parse(name, bytes.NewReader(text), manifest.Place{Remote: true})
		if err != nil {
			panic(err) // the tests parse every one
		}
		datasets = append(datasets, Dataset{Name: name, Description: parsed.Description})
	}
	return datasets
}

// Manifest gives a dataset's manifest as it is written.
func Manifest(name string) ([]byte, error) {
	text, err := manifests.ReadFile(name + ".yaml")
	if err != nil {
		return nil, fmt.Errorf("no built-in dataset is called %q; there are %s", name, strings.Join(Names(), ", "))
	}
	return text, nil
}
