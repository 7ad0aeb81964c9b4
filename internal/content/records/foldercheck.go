package records

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"dsfs/internal/base/fault"
	"dsfs/internal/base/tree"
	"dsfs/internal/content/columnar"
)

// A @where on the key of a folder goes by the folder's name alone, so that other
// folders need not be opened. That is wrong if the records have a field of the same
// name that means something else, such as a detected language beneath lang=en. So before
// a file is shown, its first records are held to the condition that its folder passed.

// columnGlance is how much of a column's text is looked at.
const columnGlance = 4 << 10

// simpleValue matches the words, numbers and dates that writers spell alike in a
// folder's name and in a record. They spell times in many ways.
var simpleValue = regexp.MustCompile(`^[\pL\pN._-]+$`)

func (r *request) checkAgainstFolder(ctx context.Context) error {
	folder, _ := findFolderField(r.Folders, r.condition.Field)
	var err error
	switch {
	case !simpleValue.MatchString(folder.Value):
	case r.format.Columnar():
		err = r.checkColumnAgainst(ctx, folder)
	default:
		err = r.checkRecordsAgainst(ctx, folder)
	}
	r.checked.Store(err == nil)
	return err
}

// checkValue refuses a record's own value if it fails the condition, and is not
// merely the folder's value in another spelling.
func (r *request) checkValue(own string, folder FolderField) error {
	isRepeatedHeader := own == folder.Name
	if own == "" || isRepeatedHeader || isSpellingOf(own, folder.Value) {
		return nil
	}
	if r.condition.OfFolders().String([]byte(own)) {
		return nil
	}
	return fmt.Errorf("%s: %w: a record's own %q is %.40q, which fails the condition that its folder passes; "+
		"to test the records, put @where beneath that folder", r.File.Info().Source, fault.ErrUnsupported, folder.Name, own)
}

// isSpellingOf reports whether own could be how a record holds a folder's value. Any
// number could be a date, which pandas writes in milliseconds.
func isSpellingOf(own, folder string) bool {
	ownNumber, err := strconv.ParseFloat(own, 64)
	if err != nil {
		return strings.EqualFold(own, folder)
	}
	folderNumber, err := strconv.ParseFloat(folder, 64)
	return err != nil || folderNumber == ownNumber || own == folder
}

func (r *request) checkRecordsAgainst(ctx context.Context, folder FolderField) error {
	// This check may run while a join learns the file's dialect, so it must not ask
	// for that. With no File, a table is read by its own first rows.
	alone := *r
	alone.File = nil
	c := alone.conversion()
	c.input = r.text()

	var failure error
	scratch := make([]byte, scratchSize)
	err := c.inspect(ctx, r.workspace, glanceSize, func(records source) error {
		for failure == nil {
			rec, err := records.next()
			if errors.Is(err, fault.ErrUnavailable) || ctx.Err() != nil {
				failure = cmp.Or(ctx.Err(), err)
			}
			if err != nil {
				break // a file that is shown as stored need not be well formed
			}
			own := rec.values[0]
			text := own.text(scratch)
			if text.more() && !own.isNull() {
				failure = r.checkValue(string(text.next()), folder)
			}
		}
		return nil // inspect would trace an error to its row, which needs the dialect too
	})
	return cmp.Or(err, failure)
}

func (r *request) checkColumnAgainst(ctx context.Context, folder FolderField) error {
	stored := columnar.Open(r.workspace, r.File)
	fields, err := stored.Fields(ctx, tree.Wait)
	// Bytes are shown as base64, which a folder's name is not.
	hasColumn := slices.ContainsFunc(fields, func(f columnar.Field) bool { return f.Name == folder.Name && f.Type != "binary" })
	if err != nil || !hasColumn {
		return err
	}
	head, err := io.ReadAll(tree.NewReader(ctx, stored.Field(folder.Name), 0, columnGlance))
	if err != nil {
		return err
	}
	for line := range bytes.Lines(head) {
		own, isWhole := strings.CutSuffix(string(line), "\n")
		if !isWhole {
			break
		}
		if err := r.checkValue(own, folder); err != nil {
			return err
		}
	}
	return nil
}
