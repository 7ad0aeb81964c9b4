package records

import (
	"errors"
	"fmt"
	"strings"

	"dsfs/internal/base/fault"
	"dsfs/readers/csv"
)

// advise tells the user how to state an option: as @table spells it, or as a
// manifest's `csv` does.
func (rules tableRules) advise(option, key string) string {
	switch {
	case rules.inManifest:
		return fmt.Sprintf("set `%s`", key)
	case rules.inTableView:
		return fmt.Sprintf("write @table,%s", option)
	}
	return fmt.Sprintf("put @table,%s first", option)
}

func (rules tableRules) adviseQuoting(quoting csv.Quoting) string {
	return rules.advise("quote="+quoting.String(), "quotes: "+quoting.String())
}

func (rules tableRules) adviseDelimiter(delimiter byte) string {
	return rules.advise("sep="+delimiterNames[delimiter], fmt.Sprintf("delimiter: %q", string(delimiter)))
}

func (rules tableRules) titleHint() string {
	return "if N rows of title stand above the header, " + rules.advise("skip=N", "skip: N")
}

func (rules tableRules) noHeaderHint() string {
	if rules.source.File != nil && !rules.inTableView {
		// Before a view that has ,noheader, the names that @table adds would become a row.
		return "if there is no header, put @table,noheader after the line views and @join"
	}
	return "if there is no header, " + rules.advise("noheader", "columns")
}

func (rules tableRules) errDataFirst() error {
	hint := rules.noHeaderHint()
	if rules.source.File != nil {
		hint = "if a line view has left the header out, add ,header to that view; " + hint
	}
	return fmt.Errorf("%w: the first row looks like data, and not a header; %s; if it is the header, %s",
		fault.ErrUnsupported, hint, rules.advise("header", "header: true"))
}

func (rules tableRules) errTwoColumns(name string) error {
	return fmt.Errorf("%w: two columns are named %.40q; %s; %s", fault.ErrUnsupported, name, rules.noHeaderHint(), rules.titleHint())
}

func (rules tableRules) errEncoding(text []byte) error {
	return fmt.Errorf("%w: %.40q is not UTF-8; name the file's encoding: if it is Latin-1, %s",
		fault.ErrUnsupported, aroundBadByte(text), rules.advise("encoding=latin1", "encoding: latin1"))
}

func (rules tableRules) adviseOtherQuoting(quoting csv.Quoting) string {
	if quoting == csv.NoQuotes {
		return "if quotes are plain text, " + rules.adviseQuoting(quoting)
	}
	return `if \" stands for a quote, ` + rules.adviseQuoting(quoting)
}

// errOtherQuoting is for a head that can be read only with that quoting.
func (rules tableRules) errOtherQuoting(quoting csv.Quoting) error {
	return fmt.Errorf("%w: the table's quotes do not pair up as those of CSV do; %s", fault.ErrUnsupported, rules.adviseOtherQuoting(quoting))
}

func (rules tableRules) errUnclearQuotes() error {
	return fmt.Errorf("%w: quotes enclose several lines, each of which could be a row; if quotes are plain text, %s; if this is one row, %s",
		fault.ErrUnsupported, rules.adviseQuoting(csv.NoQuotes), rules.adviseQuoting(csv.Doubled))
}

// explainQuotes adds advice to an error of the CSV reader.
func (s *tableSource) explainQuotes(err error) error {
	if !errors.Is(err, fault.ErrCorrupt) {
		return err
	}
	advice := fmt.Sprintf(`if quotes are plain text, %s; if \" stands for a quote, %s`, s.adviseQuoting(csv.NoQuotes), s.adviseQuoting(csv.Backslash))
	if s.likelyQuoting != csv.Doubled && s.likelyQuoting != s.dialect.Quoting {
		advice = s.adviseOtherQuoting(s.likelyQuoting)
	}
	if _, chosen := s.quoting(); chosen || errors.Is(err, csv.ErrOpenQuote) {
		return fmt.Errorf("%w; %s", err, advice)
	}
	// Another dialect is a likelier cause than damage.
	cause := strings.TrimPrefix(err.Error(), fault.ErrCorrupt.Error()+": ")
	return fmt.Errorf("%w: %s; %s", fault.ErrUnsupported, cause, advice)
}

func (s *tableSource) errWidth(row [][]byte) error {
	if s.likelyQuoting != csv.Doubled && s.likelyQuoting != s.dialect.Quoting {
		return s.errOtherQuoting(s.likelyQuoting)
	}
	hint := ""
	if s.rows.Line() <= int64(s.Skip)+maxTitleRows {
		hint = "; " + s.titleHint()
	}
	return fmt.Errorf("%w: the row has %d fields, but the table has %d columns%s", fault.ErrCorrupt, len(row), len(s.names), hint)
}

// checkTitle refuses a first row that stands above a wider table.
func (s *tableSource) checkTitle(h head, start int64) error {
	found, ok := s.findTitle(h, start)
	if !ok {
		return nil
	}
	skip := s.advise(fmt.Sprint("skip=", found.rows), fmt.Sprint("skip: ", found.rows))
	if found.delimiter == s.dialect.Delimiter {
		return fmt.Errorf("%w: the rows below %.40q have more fields than it has; if it is a title, %s", fault.ErrUnsupported, s.names[0].name, skip)
	}
	return fmt.Errorf("%w: the rows below %.40q are separated by %q, and it is not; if it is a title, %s; if it is the header, %s",
		fault.ErrUnsupported, s.names[0].name, found.delimiter, skip, s.adviseDelimiter(s.dialect.Delimiter))
}
