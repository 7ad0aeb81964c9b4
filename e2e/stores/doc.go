// Package stores tests every kind of store, and shared indexes, through the
// dsfs program and real mounts.
package stores
