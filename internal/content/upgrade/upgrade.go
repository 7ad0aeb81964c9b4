// Package upgrade makes use of what earlier releases stored, so that the rest of
// dsfs need not know of them.
//
// Release 0.1.0 misread some archives, so the member tables that it stored (table.go)
// and the files that it derived from an archive (members.go) are checked once. It
// also misread files that were compressed twice (views.go).
//
// Release 0.2.0 had no facts. It stored what it had learned about a file as the
// totals of tiny helper files, whose IDs are spelled here. Where those totals
// settle a question, they spare a fetch. Otherwise the answer is false, and the
// caller learns the fact from the file itself.
package upgrade

import (
	"context"
	"fmt"

	"dsfs/internal/base/tree"
	"dsfs/internal/engine"
)

// WasPlainText reports whether release 0.2.0 found an indexed file to be text under
// at most one common codec. The two suffixes are its shown name's and its codec's.
func WasPlainText(ctx context.Context, effort tree.Effort, w engine.Workspace, id tree.ID, suffix, codecSuffix string) bool {
	// The size of this file was 1 for plain text, and more for anything else.
	note, found := w.Facts().Totals(ctx, effort, id.Then(fmt.Sprintf("layout/1 %q %q", suffix, codecSuffix)))
	if found {
		return note.Size == 1
	}
	// It was left out for plain text that has the name of text, but `dsfs index`
	// then looked at the start of the file, and stored this.
	joining := "lines"
	switch suffix {
	case ".csv":
		joining = `header ','`
	case ".tsv":
		joining = `header '\t'`
	}
	_, found = w.Facts().Totals(ctx, effort, id.Then("prefix/1 "+joining+" false"))
	return found
}

// HadRowsAsLines reports whether release 0.2.0 found no line break inside quotes
// in an indexed CSV file. It knew only commas and semicolons as delimiters.
func HadRowsAsLines(ctx context.Context, effort tree.Effort, w engine.Workspace, id tree.ID) bool {
	escaped, found := w.Facts().Totals(ctx, effort, id.Then("escaped rows/1"))
	if !found {
		return false
	}
	original, found := w.Facts().Totals(ctx, effort, id)
	return found && original == escaped
}
