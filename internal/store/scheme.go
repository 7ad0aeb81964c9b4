package store

import (
	"slices"
	"strings"
)

// remoteScheme is one kind of remote URL. Package router gives each its Service.
type remoteScheme struct {
	name string
	// buckets says that its URLs start with a name that has no login and no port.
	buckets bool
}

var remoteSchemes = []remoteScheme{
	{name: "gs", buckets: true},
	{name: "s3", buckets: true},
	{name: "hf", buckets: true},
	{name: "https"},
	{name: "http"},
}

// IsRemote reports whether scheme, in lower case, is that of a remote store.
func IsRemote(scheme string) bool {
	return slices.ContainsFunc(remoteSchemes, func(s remoteScheme) bool { return s.name == scheme })
}

func hasBuckets(scheme string) bool {
	return slices.Contains(remoteSchemes, remoteScheme{name: scheme, buckets: true})
}

// KindsOfURL lists what dsfs can read, for messages.
func KindsOfURL() string {
	var prefixes []string
	for _, s := range remoteSchemes {
		prefixes = append(prefixes, s.name+"://")
	}
	return strings.Join(prefixes, ", ") + " or a local path"
}
