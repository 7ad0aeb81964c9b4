package dsfstest

import (
	"os"
	"path/filepath"
	"testing"

	"go.yaml.in/yaml/v3"
)

// Container is what a pod runs.
type Container struct {
	Command []string
	Env     []struct{ Name, Value string }
}

// KubernetesJob reads a job in examples/kubernetes, and gives its first
// container and how many pods must complete.
func KubernetesJob(t *testing.T, name string) (container Container, completions int) {
	t.Helper()
	var job struct {
		Spec struct {
			Completions int
			Template    struct {
				Spec struct{ Containers []Container }
			}
		}
	}
	text, err := os.ReadFile(filepath.Join(Root(t), "examples/kubernetes", name))
	if err == nil {
		err = yaml.Unmarshal(text, &job)
	}
	if err != nil {
		t.Fatal(err)
	}
	return job.Spec.Template.Spec.Containers[0], job.Spec.Completions
}
