package datasets

import (
	"testing"

	"dsfs/internal/testkit/dsfstest"
	"dsfs/internal/testkit/testenv"
)

func TestFoldersManual(t *testing.T) {
	testenv.Program(t, "jq")
	if dsfstest.New(t).RunExamples("docs/folders.md") == 0 {
		t.Error("the page has no examples")
	}
}
