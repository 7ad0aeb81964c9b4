package callsite

import "testing"

func TestReachUnderYama(t *testing.T) {
	for _, c := range []struct {
		scope                           string
		privileged, descendants, others bool
	}{
		{"", false, true, true},
		{"0", false, true, true},
		{"1", false, true, false},
		{"1", true, true, true},
		{"2", false, false, false},
		{"2", true, true, true},
		{"3", true, false, false},
	} {
		got := reachUnderYama(c.scope, c.privileged)
		if got.Descendants != c.descendants || got.Others != c.others || (got.Reason == "") != c.others {
			t.Errorf("%+v: got %+v", c, got)
		}
	}
}
