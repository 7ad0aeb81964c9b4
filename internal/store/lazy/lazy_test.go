package lazy

import (
	"context"
	"errors"
	"io/fs"
	"sync"
	"testing"
	"testing/synctest"
	"time"
)

func TestBuiltOnceAndAgainWhenRefused(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		builds := 0
		v := New(func(ctx context.Context) (int, error) {
			time.Sleep(time.Second)
			if builds++; builds == 1 {
				return 0, fs.ErrInvalid
			}
			return builds, ctx.Err()
		})
		if _, err := v.Get(t.Context()); !errors.Is(err, fs.ErrInvalid) {
			t.Errorf("first build: %v", err)
		}
		impatient, cancel := context.WithTimeout(t.Context(), time.Millisecond)
		defer cancel()
		if _, err := v.Get(impatient); !errors.Is(err, context.DeadlineExceeded) {
			t.Errorf("impatient caller: %v", err)
		}
		var group sync.WaitGroup
		for range 5 {
			group.Go(func() {
				if got, err := v.Get(t.Context()); got != 2 || err != nil {
					t.Errorf("got %d, %v", got, err)
				}
			})
		}
		group.Wait()
		refuseOld := func(value int) error { return map[int]error{2: fs.ErrPermission}[value] }
		if err := v.Use(t.Context(), refuseOld); err == nil {
			t.Error("a new value was built again")
		}
		time.Sleep(minAge)
		if err := v.Use(t.Context(), refuseOld); err != nil || builds != 3 {
			t.Errorf("%d builds, error %v", builds, err)
		}
	})
}
