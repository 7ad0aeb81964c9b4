package views

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"slices"
	"strings"

	"dsfs/internal/base/printable"
	"dsfs/internal/content/rows"
)

// forSideFile adapts views to the files that LightGBM and XGBoost look for beside
// a data file, under its name and a suffix.
func (p parent) forSideFile(ctx context.Context, name string, views []lineView) ([]lineView, error) {
	suffix := strings.ToLower(path.Ext(name))
	switch suffix {
	case ".query", ".group":
		if !slices.ContainsFunc(views, func(v lineView) bool { return !v.isClean() }) {
			return views, nil
		}
		if err := refuseGroups(name); err != nil {
			return nil, err
		}
	case ".weight", ".init", ".position", ".base_margin":
		if !slices.ContainsFunc(views, func(v lineView) bool { return v.header == rows.WithHeader }) {
			return views, nil
		}
	default:
		return views, nil
	}
	data, err := p.dir.Lookup(ctx, name[:len(name)-len(suffix)])
	if errors.Is(err, fs.ErrNotExist) {
		return views, nil
	}
	if err != nil {
		return nil, err
	}
	if data.Dir != nil {
		return views, nil
	}
	if suffix == ".group" {
		return nil, errGroups(name)
	}
	// It has a line for each row of the data, and none for the header.
	views = slices.Clone(views)
	for i := range views {
		views[i].header = rows.NoHeader
	}
	return views, nil
}

func refuseGroups(name string) error {
	if strings.EqualFold(path.Ext(name), ".query") {
		return errGroups(name)
	}
	return nil
}

func errGroups(name string) error {
	return fmt.Errorf("%s: %w: its lines count groups of rows, so it would not describe the selected or reordered data; "+
		"read both files with no view, or put the group in a column (LightGBM's group_column)", printable.String(name), errors.ErrUnsupported)
}
