package cli

import (
	"testing"

	"dsfs/internal/testkit/dsfstest"
	"dsfs/internal/testkit/testenv"
)

func TestTheManualsExamples(t *testing.T) {
	testenv.FUSE(t)
	for _, page := range []string{"docs/commands.md", "docs/install.md"} {
		t.Run(page, func(t *testing.T) {
			if dsfstest.New(t).RunExamples(page) == 0 {
				t.Error("the page has no examples")
			}
		})
	}
}

func TestTheReadmesExamples(t *testing.T) {
	testenv.FUSE(t)
	if dsfstest.New(t).RunExamples("README.md") == 0 {
		t.Error("the README has no examples")
	}
}
