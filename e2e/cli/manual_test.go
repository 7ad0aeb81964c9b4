package cli

import (
	"testing"

	"dsfs/internal/testkit/dsfstest"
	"dsfs/internal/testkit/testenv"
)

func TestTheManualsExamples(t *testing.T) {
	testenv.FUSE(t)
	testenv.Program(t, "python3")
	testenv.Program(t, "curl")
	pages := []string{"docs/commands.md", "docs/install.md", "docs/sizes.md", "docs/semantics.md", "docs/formats/http.md"}
	for _, page := range pages {
		t.Run(page, func(t *testing.T) {
			if dsfstest.New(t).RunExamples(page) == 0 {
				t.Error("the page has no examples")
			}
		})
	}
}

func TestTheReadmesExamples(t *testing.T) {
	testenv.FUSE(t)
	env := dsfstest.New(t)
	demo := startDemo(t, env, "samples")
	if env.RunExamples("README.md") == 0 {
		t.Error("the README has no examples")
	}
	if err := demo.Wait(); err != nil { // the examples unmount it
		t.Error(err)
	}
}
