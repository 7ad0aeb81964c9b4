package memo

import (
	"context"
	"errors"
	"testing"
	"testing/synctest"
)

func TestACallEndsEarlyOnlyIfUnwanted(t *testing.T) {
	for _, cancelUnwanted := range []bool{false, true} {
		synctest.Test(t, func(t *testing.T) {
			s := &Shared[int]{CancelUnwanted: cancelUnwanted}
			calls := make(chan context.Context, 2)
			release := make(chan struct{})
			defer close(release)
			build := func(ctx context.Context) (int, error) {
				calls <- ctx
				<-release
				return 1, nil
			}
			wait := func() (giveUp func()) {
				ctx, cancel := context.WithCancel(t.Context())
				go func() { _, _ = s.Do(ctx, "key", build) }()
				synctest.Wait()
				return func() {
					cancel()
					synctest.Wait()
				}
			}
			firstGivesUp := wait()
			secondGivesUp := wait()
			call := <-calls
			firstGivesUp()
			if len(calls) > 0 || call.Err() != nil {
				t.Error("the call was not kept for the second caller")
			}
			secondGivesUp()
			if ended := call.Err() != nil; ended != cancelUnwanted {
				t.Errorf("with CancelUnwanted %t, ended is %t", cancelUnwanted, ended)
			}
		})
	}
}

func TestACallThatCannotStartIsAnError(t *testing.T) {
	closed := errors.New("closed")
	s := &Shared[int]{Spawn: func(func()) error { return closed }}
	if _, err := s.Do(t.Context(), "key", nil); !errors.Is(err, closed) {
		t.Errorf("got %v", err)
	}
}
