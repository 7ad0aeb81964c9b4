package records

import (
	"context"
	"fmt"
	"strings"

	"dsfs/internal/base/fault"
	"dsfs/internal/base/tree"
)

// schema is the columns of one table.
type schema struct {
	names []string
	// typed says that people typed the names, so letter case does not set them apart.
	typed  bool
	source string
}

func (s *schema) key() string { return fmt.Sprintf("%t %q", s.typed, s.names) }

// schemaOf is r.schema, but reads only one of the tables whose headers are alike.
// After `dsfs index`, that is known of each without a request.
func (c *Corpus) schemaOf(ctx context.Context, r *request) (*schema, error) {
	if r.columns != nil || r.kind == tableView {
		return r.schema(ctx)
	}
	head, err := r.source().Head(ctx, tree.Wait)
	if err != nil {
		return nil, err
	}
	key := fmt.Sprint(head.Digest, head.Width, head.FirstRow)
	for _, field := range r.folderFields() {
		key += fmt.Sprintf(" %q", field.Name)
	}
	if known, ok := c.schemas.Load(key); ok {
		return known.(*schema), nil
	}
	own, err := r.schema(ctx)
	if err == nil {
		c.schemas.Store(key, own)
	}
	return own, err
}

// schema gives the columns of a view that names none, or nil if its file is empty.
func (r *request) schema(ctx context.Context) (*schema, error) {
	s := &schema{typed: r.columns == nil, source: r.File.Info().Source}
	if r.columns != nil {
		fields, err := r.columns.Fields(ctx, tree.Wait)
		for _, field := range fields {
			s.names = append(s.names, field.Name)
		}
		return s, err
	}
	err := r.conversion().inspect(ctx, r.workspace, tree.End, func(records source) error {
		err := firstRecord(records)
		columns, _ := records.header()
		for _, c := range columns {
			s.names = append(s.names, c.name)
		}
		return err
	})
	if err != nil || s.names == nil {
		return nil, err
	}
	return s, nil
}

// unite gives the columns of several different schemas, in the order in which they are met.
func unite(schemas []*schema) ([]string, error) {
	var all []string
	exact := map[string]bool{}
	folded := map[string]bool{}
	for _, s := range schemas {
		var added []string
		for _, name := range s.names {
			if !exact[name] && (!s.typed || !folded[strings.ToLower(name)]) {
				added = append(added, name)
			}
		}
		// Tables that have no header would pass for ones with columns of their own.
		if s.typed && all != nil && len(added) == len(s.names) {
			return nil, fmt.Errorf("%s: %w: its first row, %.80q, shares no name with the headers before it; if there are no headers, put @table,noheader first; to join them anyway, name the columns, as in @csv=id,text",
				s.source, fault.ErrUnsupported, strings.Join(s.names, ","))
		}
		for _, name := range added {
			exact[name] = true
			folded[strings.ToLower(name)] = true
		}
		all = append(all, added...)
	}
	return all, nil
}
