package wire

import (
	"fmt"
	"math"
	"net/http"
	"testing"
	"time"
)

// plainSeconds reads digits until they overflow or something else comes.
func plainSeconds(text string) time.Duration {
	var n int64
	for _, c := range text {
		if c < '0' || c > '9' {
			return 0
		}
		if n = 10*n + int64(c-'0'); n > math.MaxUint32 {
			return math.MaxUint32 * time.Second
		}
	}
	return time.Duration(n) * time.Second
}

// FuzzRetryAfter tries any text as Retry-After, alone and beside two quotas. The
// longest wait for a quota that is used up comes first.
func FuzzRetryAfter(f *testing.F) {
	for _, text := range []string{"7", "-1", "1.5", "99999999999999999999", "Wed, 01 Jan 2020 00:01:00 GMT", "Sun Nov  6 08:49:37 1994", "Fri, 31 Dec 9999 23:59:59 GMT"} {
		f.Add(text, uint8(0), uint64(42), uint8(5), uint64(99))
	}
	f.Add("1", uint8(0), uint64(0), uint8(0), uint64(math.MaxUint64))
	now := time.Date(2020, 1, 1, 0, 0, 0, 0, time.UTC)
	f.Fuzz(func(t *testing.T, text string, left1 uint8, reset1 uint64, left2 uint8, reset2 uint64) {
		want := plainSeconds(text)
		if then, err := http.ParseTime(text); err == nil && then.After(now) {
			want = then.Sub(now)
		}
		header := http.Header{"Retry-After": {text}, "Date": {now.Format(http.TimeFormat)}}
		if got := retryAfter(header); got != want {
			t.Errorf("%q asks for %v, want %v", header, got, want)
		}

		var longest uint64
		if left1 == 0 {
			longest = reset1
		}
		if left2 == 0 {
			longest = max(longest, reset2)
		}
		if longest > 0 {
			want = time.Duration(min(longest, math.MaxUint32)) * time.Second
		}
		one, two := fmt.Sprintf(`"api";r=%d;t=%d`, left1, reset1), fmt.Sprintf(`"pages"; t=%d; pk=:cj0w:; r=%d`, reset2, left2)
		for _, quotas := range [][]string{{one, two}, {one + ", " + two}, {two + "," + one}} {
			header["Ratelimit"] = quotas
			if got := retryAfter(header); got != want {
				t.Errorf("%q asks for %v, want %v", header, got, want)
			}
		}
	})
}
