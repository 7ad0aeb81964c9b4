package dataset

import (
	"context"
	"errors"
	"fmt"
	"io"
	"sort"
	"sync"

	"golang.org/x/sync/errgroup"

	"dsfs/internal/base/fault"
	"dsfs/internal/base/tree"
	"dsfs/internal/engine"
	"dsfs/internal/store"
)

// joinCurrent joins volumes as they are now. An earlier pin may be out of date,
// and no read would notice that while its bytes are cached.
func (s *scope) joinCurrent(ctx context.Context, volumes []volume) (tree.Bytes, error) {
	var mu sync.Mutex
	var unversioned []tree.Bytes // earlier pins, of which only the size can be checked
	whole, err := join(ctx, tree.Wait, volumes, func(url string, listed *store.Object) tree.Pinner {
		return func(ctx context.Context, effort tree.Effort) (tree.Bytes, error) {
			pinned, err := s.earlierPin(ctx, url, listed)
			if errors.Is(err, fault.ErrWouldWait) {
				return s.object(url, listed)(ctx, effort)
			}
			if err == nil && pinned.ID().Volatile {
				mu.Lock()
				defer mu.Unlock()
				unversioned = append(unversioned, pinned)
			}
			return pinned, err
		}
	})
	if err == nil && len(unversioned) > 0 && !s.pinnedTogether.Contains(whole.ID()) {
		for _, pinned := range unversioned {
			engine.Forget(pinned)
		}
		whole, err = join(ctx, tree.Wait, volumes, s.object)
	}
	if err == nil && whole.ID().Volatile {
		s.pinnedTogether.Add(whole.ID(), struct{}{})
	}
	return whole, err
}

// earlierPin gives a pin that takes no request and fits what the store says now.
// If there is none, the error is fault.ErrWouldWait.
func (s *scope) earlierPin(ctx context.Context, url string, listed *store.Object) (tree.Bytes, error) {
	pinned, err := s.object(url, listed)(ctx, tree.Instant)
	if err != nil {
		return nil, err
	}
	if listed == nil {
		now, err := s.inventory.stat(ctx, url)
		if err != nil {
			return nil, s.hinted(ctx, err)
		}
		listed = &now
	}
	if !engine.Fits(pinned, *listed) {
		engine.Forget(pinned)
		return nil, fault.ErrWouldWait
	}
	return pinned, nil
}

// joined is stored objects end to end, byte for byte.
type joined struct {
	volumes []tree.Bytes
	ends    []int64
	id      tree.ID
	info    tree.Info
}

func join(ctx context.Context, effort tree.Effort, volumes []volume, object func(string, *store.Object) tree.Pinner) (tree.Bytes, error) {
	j := &joined{volumes: make([]tree.Bytes, len(volumes))}
	group, stop := errgroup.WithContext(ctx)
	group.SetLimit(probers)
	for i, p := range volumes {
		group.Go(func() (err error) {
			j.volumes[i], err = object(p.url, p.listed)(stop, min(effort, tree.PerFile))
			return err
		})
	}
	if err := group.Wait(); err != nil {
		return nil, err
	}
	j.info = tree.Info{Source: fmt.Sprintf("%s and %d more", j.volumes[0].Info().Source, len(volumes)-1), State: tree.Cold}
	ids := make([]tree.ID, len(volumes))
	for i, p := range j.volumes {
		size, err := tree.Size(ctx, p)
		if err != nil {
			return nil, err
		}
		j.info.Stored += size
		j.ends = append(j.ends, j.info.Stored)
		ids[i] = p.ID()
		if modified := p.Info().ModTime; modified.After(j.info.ModTime) {
			j.info.ModTime = modified
		}
	}
	j.id = ids[0].Then("parts/1", ids[1:]...)
	return j, nil
}

func (j *joined) ID() tree.ID          { return j.id }
func (j *joined) Info() tree.Info      { return j.info }
func (j *joined) Inputs() []tree.Bytes { return j.volumes }

func (j *joined) Totals(context.Context, tree.Effort, tree.Want) (tree.Totals, error) {
	return tree.OnlySize(j.info.Stored), nil
}

func (j *joined) ReadAt(ctx context.Context, p []byte, off int64, plan tree.Plan) (done int, err error) {
	for i := sort.Search(len(j.ends), func(i int) bool { return j.ends[i] > off }); done < len(p); i++ {
		if i == len(j.volumes) {
			return done, io.EOF
		}
		var start int64
		if i > 0 {
			start = j.ends[i-1]
		}
		at := off + int64(done)
		want := p[done:][:min(int64(len(p)-done), j.ends[i]-at)]
		n, err := j.volumes[i].ReadAt(ctx, want, at-start, tree.Plan{Sure: max(plan.Sure-start, 0), Limit: max(plan.Limit-start, 0)})
		done += n
		if n < len(want) {
			return done, err
		}
	}
	return done, nil
}
