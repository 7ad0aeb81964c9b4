package wire

import (
	"fmt"
	"io/fs"
	"net/http"
	"strconv"
	"strings"
	"time"

	"dsfs/internal/base/fault"
	"dsfs/internal/store"
)

// Status is the error for an HTTP status, with the server's own words if any.
func Status(code int, detail string) error {
	var kind error
	switch code {
	case http.StatusNotFound, http.StatusGone:
		kind = fs.ErrNotExist
	case http.StatusUnauthorized, http.StatusForbidden, http.StatusProxyAuthRequired, http.StatusUnavailableForLegalReasons:
		kind = fs.ErrPermission
	case http.StatusPreconditionFailed, http.StatusRequestedRangeNotSatisfiable:
		return fault.ErrChanged
	}
	text := strings.TrimSpace(fmt.Sprintf("HTTP %d %s", code, http.StatusText(code)))
	detail = strings.TrimRight(detail, ". \r\n")
	if detail != "" {
		text += fmt.Sprintf(" (%.300s)", detail)
	}
	return store.Explain(kind, "%s", text)
}

// MayPass reports whether an HTTP status calls for a retry.
func MayPass(code int) bool {
	switch code {
	case http.StatusRequestTimeout, http.StatusTooManyRequests:
		return true
	case http.StatusNotImplemented, http.StatusHTTPVersionNotSupported, http.StatusInsufficientStorage, http.StatusNetworkAuthenticationRequired:
		return false
	}
	return code >= 500
}

// retryAfter is how long a reply asks its client to wait.
func retryAfter(header http.Header) time.Duration {
	if wait := QuotaReset(header); wait > 0 {
		return wait
	}
	value := header.Get("Retry-After")
	then, err := http.ParseTime(value)
	if err != nil {
		return seconds(value)
	}
	now, err := http.ParseTime(header.Get("Date"))
	if err != nil {
		now = time.Now()
	}
	return max(then.Sub(now), 0)
}

// QuotaReset is the time until a used-up quota is restored, or 0 if none is
// used up. It reads headers such as `RateLimit: "api";r=0;t=55`.
func QuotaReset(header http.Header) time.Duration {
	var longest time.Duration
	for quota := range strings.SplitSeq(strings.Join(header.Values("RateLimit"), ","), ",") {
		params := map[string]string{}
		for param := range strings.SplitSeq(quota, ";") {
			name, value, _ := strings.Cut(strings.TrimSpace(param), "=")
			params[name] = value
		}
		if params["r"] == "0" {
			longest = max(longest, seconds(params["t"]))
		}
	}
	return longest
}

func seconds(text string) time.Duration {
	n, _ := strconv.ParseUint(text, 10, 32) // 0 if malformed, the maximum if too large
	return time.Duration(n) * time.Second
}
