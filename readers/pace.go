package readers

import "sync"

// Past longSpan spacings without a checkpoint, seeks hurt more than a bigger
// index does, so a checkpoint may cost up to longShare of its span's input.
const (
	longSpan  = 16
	longShare = 0.1
)

// Pacer decides where a scan marks checkpoints: at the first chance after each
// multiple of a spacing, for as long as their states stay within a share of
// the input. It is safe for concurrent use.
type Pacer struct {
	spacing int64
	share   float64 // 0: cost is no object

	mu      sync.Mutex
	out, in int64   // of the last checkpoint that was due
	credit  float64 // state bytes that could still be spent at that point
	price   float64 // of the last checkpoint, as a guess at the next
	unpaid  int     // checkpoints that were due and have not been paid for
	replay  bool
}

// NewPacer paces job. spacing is the codec's own choice, in decoded bytes.
// share is the budget for states, such as 0.014 of the input, or 0 for none.
// job.Spacing overrides both.
func NewPacer(job Job, spacing int64, share float64) *Pacer {
	if job.Spacing > 0 {
		spacing = job.Spacing
		share = 0
	}
	return &Pacer{
		spacing: spacing, share: share, replay: job.Mark == nil,
		out: job.From.Out, in: job.From.In, price: float64(len(job.From.State)),
	}
}

// Due reports whether to mark a checkpoint at these offsets, and if so counts
// on it. On a replay it is always false.
func (p *Pacer) Due(out, in int64) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.replay || out/p.spacing <= p.out/p.spacing {
		return false
	}
	span := float64(in - p.in)
	credit := p.credit + p.share*span
	if p.share > 0 && credit < p.price*float64(p.unpaid+1) {
		if out-p.out < longSpan*p.spacing || p.price > longShare*span {
			return false
		}
		credit = p.price
	}
	p.out = out
	p.in = in
	p.credit = credit
	p.unpaid++
	return true
}

// Paid records the size of a due checkpoint's state, once that is known. Only
// a Pacer with a share needs it.
func (p *Pacer) Paid(stateBytes int) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.price = float64(stateBytes)
	p.credit -= p.price
	p.unpaid--
}

// PayIfAffordable is Paid, except that it declines a first checkpoint that costs
// more than the share has allowed so far. That one only shows what they cost.
func (p *Pacer) PayIfAffordable(stateBytes int) bool {
	p.mu.Lock()
	declined := p.share > 0 && p.price == 0 && float64(stateBytes) > p.credit
	if declined {
		p.price = float64(stateBytes)
		p.unpaid--
	}
	p.mu.Unlock()
	if !declined {
		p.Paid(stateBytes)
	}
	return !declined
}
