package readers

import "testing"

// pace walks 1000 steps of 100 decoded and 50 input bytes.
func pace(job Job, price int) (marks int) {
	pacer := NewPacer(job, 1000, 0.02)
	for step := range int64(1000) {
		if pacer.Due(step*100, step*50) {
			pacer.Paid(price)
			marks++
		}
	}
	return marks
}

func TestPacer(t *testing.T) {
	scan := Job{Mark: func(Checkpoint) error { return nil }}
	fixed := scan
	fixed.Spacing = 500
	for name, test := range map[string]struct {
		job         Job
		price, want int
	}{
		"cheap states follow the spacing": {scan, 5, 99},
		"costly states follow the budget": {scan, 50, 19},
		"long spans get a larger budget":  {scan, 700, 7},
		"a fixed spacing ignores cost":    {fixed, 700, 199},
		"a replay marks nothing":          {Job{}, 5, 0},
	} {
		if got := pace(test.job, test.price); got != test.want {
			t.Errorf("%s: %d checkpoints, want %d", name, got, test.want)
		}
	}
}

func TestFirstCheckpointOverBudgetOnlySetsThePrice(t *testing.T) {
	const price, share = 700, 0.03
	pacer := NewPacer(Job{Mark: func(Checkpoint) error { return nil }}, 8000, share)
	var kept []int64
	for out := int64(8000); out <= 256_000; out += 8000 {
		if pacer.Due(out, out/4) && pacer.PayIfAffordable(price) {
			kept = append(kept, out)
		}
	}
	if len(kept) != 2 || kept[0] != 96_000 || kept[1] != 192_000 {
		t.Errorf("kept %v", kept)
	}
}
