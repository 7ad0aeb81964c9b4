package tree

import "context"

// Corpus describes the files that @join made a file of.
type Corpus struct {
	// ID pins all the files, and gives a digest of their identities. It does not
	// depend on their order in the join. It is empty if a file has no version.
	ID func(ctx context.Context, effort Effort) (string, error)
	// Mixed is the reason not to train on the file, if it holds both training and
	// held-out rows and nobody asked for that.
	Mixed error
	// LeftOut counts the other files beneath the view.
	LeftOut int
}
