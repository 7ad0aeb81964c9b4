package cli

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"sync"
	"testing"

	"dsfs/internal/testkit/dsfstest"
	"dsfs/internal/testkit/webtest"
)

// The origin answers for the second shard only once it has been asked for the
// fifth, so a reader that takes one shard at a time never ends.
func TestShardsAreFetchedSeveralAtOnce(t *testing.T) {
	for name, read := range map[string]func(env *dsfstest.Env, source string) string{
		"cat":   func(env *dsfstest.Env, source string) string { return env.Run("cat", source) },
		"mount": func(env *dsfstest.Env, source string) string { return env.Mount(source).Shell("cat *") },
	} {
		t.Run(name, func(t *testing.T) {
			origin, want := webtest.New(t), ""
			for i := range 8 {
				origin.Set(fmt.Sprint(i, ".gz"), gz(t, noise(uint64(i), 10)))
				want += noise(uint64(i), 10)
			}
			asked := make(chan struct{})
			release := sync.OnceFunc(func() { close(asked) })
			server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
				switch r.URL.Path {
				case "/1.gz":
					<-asked
				case "/4.gz":
					release()
				}
				origin.ServeHTTP(w, r)
			}))
			t.Cleanup(server.Close)
			t.Cleanup(release)
			equal(t, read(dsfstest.New(t), server.URL+"/{0..7}.gz"), want)
		})
	}
}
