package tree

import "testing"

// Indexes are filed under IDs, so the way that Then spells them can never change.
func TestThenIsAStoredFormat(t *testing.T) {
	object := ID{Folder: "gs://b/", Name: "gs://b/x.gz", Version: "3 v1"}
	if got, want := object.Then("decoded/1"), (ID{Folder: "gs://b/", Name: `gs://b/x.gz|"decoded/1"`, Version: "3 v1"}); got != want {
		t.Errorf("got %+v, want %+v", got, want)
	}
	got := object.Then("mix/1", ID{Name: "y", Version: "2", Volatile: true})
	want := ID{
		Folder: "gs://b/", Volatile: true,
		Name:    `gs://b/x.gz|"mix/1"` + "2bc983a5942276eb00a75e2113a69694318cd28c7de0fc83c0598d9db50eb777",
		Version: "4c34b60bd5dc46344a6ea996a153f46a31f0441acb3f49845393085674499dc9",
	}
	if got != want {
		t.Errorf("got %+v, want %+v", got, want)
	}
}
