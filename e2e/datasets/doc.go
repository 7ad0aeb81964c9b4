// Package datasets tests sources, manifests and the catalog with the real program.
package datasets
