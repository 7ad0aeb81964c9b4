package engine

// Readahead starts more replays than there are cores, so that their requests
// overlap. If they all decoded at once, they would each hold a window, evict
// one another's from the processor's cache, and delay the one that the reader
// needs first. So an early replay fetches its input, and then waits for a turn.
// One that a reader is waiting for needs none.

// takeTurn returns when the job should start decoding.
func (j *job) takeTurn(in *input) {
	s := j.stream
	s.mu.Lock()
	early := j.early
	s.mu.Unlock()
	if !early {
		return
	}
	// An error here is met again by the decoder.
	_, _ = s.coded.raw.ReadAt(in.ctx, make([]byte, 1), in.off, in.plan())
	select {
	case s.engine.turns <- struct{}{}:
		j.hasTurn = true
	case <-j.urgent:
	case <-in.ctx.Done():
	}
}

func (j *job) endTurn() {
	if j.hasTurn {
		j.hasTurn = false
		<-j.stream.engine.turns
	}
}

// hurry lets the job start without a turn.
func (j *job) hurry() {
	select {
	case j.urgent <- struct{}{}:
	default:
	}
}
