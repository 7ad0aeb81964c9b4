// Package testdata holds the sample shards that `dsfs demo` serves. Their text
// is made up, by internal/cli/demo/generate.
package testdata

import "embed"

// Samples holds each shard under the path at which it is served.
//
//go:embed c5 pile reviews
var Samples embed.FS
