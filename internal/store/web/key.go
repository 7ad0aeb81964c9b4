package web

import (
	"crypto/sha256"
	"fmt"
	"net/url"
	"slices"
	"strings"

	"dsfs/internal/store/wire"
)

// signatures lists the ways to sign a URL. Where all of the marks are present,
// they and the other parameters say who may read, not what is read.
var signatures = [...]struct{ marks, others string }{
	{"x-amz-signature", "x-amz-algorithm x-amz-credential x-amz-date x-amz-expires x-amz-signedheaders x-amz-security-token x-amz-content-sha256"},
	{"x-goog-signature", "x-goog-algorithm x-goog-credential x-goog-date x-goog-expires x-goog-signedheaders"},
	{"signature awsaccesskeyid", "expires x-amz-security-token"},
	{"signature googleaccessid", "expires"},
	{"signature key-pair-id", "expires policy"},                             // CloudFront
	{"sig sv", "se st sp sr spr ss srt si sip skoid sktid skt ske sks skv"}, // Azure
}

// Key implements store.Service. What remains of the query once a signature is
// dropped may name the object or be a secret, and so may the user's name. Both
// appear only as a hash.
func (*Service) Key(rawURL string) string {
	u, err := wire.ParseURL(rawURL)
	if err != nil {
		// Where its login ends is a guess, so show only what follows the last @.
		path, query, _ := strings.Cut(rawURL, "?")
		if strings.Contains(query, "@") {
			return "a malformed URL" // either side of the @ may be the secret
		}
		path, _, _ = strings.Cut(path[strings.LastIndexByte(path, '@')+1:], "#")
		return path
	}
	key := wire.Origin(u) + u.EscapedPath()
	if user, query := u.User.Username(), WithoutSignature(u.RawQuery); user != "" || query != "" {
		key += fmt.Sprintf("#%.12x", sha256.Sum256([]byte(url.QueryEscape(user)+"?"+query)))
	}
	return key
}

// WithoutSignature returns a query without the parameters that sign it.
func WithoutSignature(query string) string {
	if query == "" {
		return ""
	}
	params := strings.Split(query, "&")
	present := map[string]bool{}
	for _, param := range params {
		present[paramName(param)] = true
	}
	for _, signature := range signatures {
		marks := strings.Fields(signature.marks)
		if !slices.ContainsFunc(marks, func(mark string) bool { return !present[mark] }) {
			dropped := append(marks, strings.Fields(signature.others)...)
			params = slices.DeleteFunc(params, func(param string) bool { return slices.Contains(dropped, paramName(param)) })
		}
	}
	return strings.Join(params, "&")
}

func paramName(param string) string {
	name, _, _ := strings.Cut(param, "=")
	return strings.ToLower(name)
}

func isSigned(u *url.URL) bool { return WithoutSignature(u.RawQuery) != u.RawQuery }
