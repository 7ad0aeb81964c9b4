package tree

import "context"

// Corpus describes the files that @join, or a manifest's concat of a folder, made a file of.
type Corpus struct {
	// ID pins all the files, and gives a digest of their identities. It does not
	// depend on their order in the join. It is empty if a file has no version, and for a concat.
	ID func(ctx context.Context, effort Effort) (string, error)
	// RefuseMixed gives the reason not to train on the file, if it holds both training
	// and held-out rows and nobody asked for that. It is nil if there is none.
	RefuseMixed func(ctx context.Context, effort Effort) error
	// HasFolderKey reports whether any of the files lies in a folder named key=value.
	// It is nil for a concat.
	HasFolderKey func(key string) bool
	// LeftOut counts the other files beneath the view.
	LeftOut int
}
