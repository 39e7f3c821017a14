package dml

import (
	"cmp"
	"strings"

	"github.com/shoal-sql/shoal/internal/schema"
	"github.com/shoal-sql/shoal/internal/sqlerr"
	"github.com/shoal-sql/shoal/internal/types"
	"github.com/shoal-sql/shoal/sqlparse/lex"
	"github.com/shoal-sql/shoal/sqlparse/syntax"
)

// Load is a LOAD DATA or LOAD XML statement.
type Load struct {
	// Target is the table that the statement names, and File the client's file.
	Target schema.Name
	File   string

	text syntax.Input
	// body is where the statement goes on after the table's name.
	body int

	charset   string
	format    fileFormat
	skipLines uint64
	// options is the character set and the format, list the columns and variables, and set what follows SET.
	options, list, set lex.Span
}

// ParseLoad reads a statement that loads a file of the client's, as far as its table.
func ParseLoad(text syntax.Input) (*Load, error) {
	infile, into := text.Find(0, "INFILE"), text.Find(0, "INTO", "TABLE")
	switch {
	case text.Is(1, "INDEX"):
		return nil, sqlerr.Unsupported("LOAD INDEX INTO CACHE")
	case !text.IsAny(1, "DATA", "XML") || infile < 0 || into < 0 || text.Kind(infile+1) != lex.String:
		return nil, text.SyntaxError(1)
	case !text.Is(infile-1, "LOCAL"):
		return nil, sqlerr.Unsupported("loading a file on the server: use LOAD DATA LOCAL INFILE")
	}
	load := &Load{text: text, File: string(text.Unquoted(infile + 1))}
	var err error
	load.Target, load.body, err = text.TableName(into + 2)
	if set := text.Find(load.body, "SET"); text.IsAny(set-1, "CHARACTER", "CHAR") {
		load.set.From = text.Find(set+1, "SET") + 1
	} else {
		load.set.From = set + 1
	}
	if load.set.From > 0 {
		load.set.To = len(text.Tokens)
	}
	return load, err
}

// Fills reports whether token i is a variable that the file gives a value.
func (l *Load) Fills(i int) bool {
	end := cmp.Or(l.set.From, len(l.text.Tokens))
	for at := l.body; at < end && l.text.Kind(i) == lex.UserVariable; at++ {
		if l.text.Kind(at) == lex.UserVariable && strings.EqualFold(l.text.Name(at), l.text.Name(i)) {
			return true
		}
	}
	return false
}

// parseOptions reads the rest of a statement that MySQL has accepted, and reports whether Shoal can
// tell where the file's rows end.
func (l *Load) parseOptions() (divisible bool) {
	text, i := l.text, l.body
	if next := max(text.Skip(i, "CHARACTER", "SET"), text.Skip(i, "CHAR", "SET"), text.Skip(i, "CHARSET")); next > i {
		l.charset, i = strings.ToLower(text.Name(next)), next+1
	}
	i = l.parseFormat(i)
	l.options = lex.Span{From: l.body, To: i}
	if text.Is(i, "IGNORE") {
		lines, _ := text.Value(i+1, text.Charsets)
		l.skipLines, i = uint64(lines.Int), i+3
	}
	if text.Is(i, "(") {
		l.list = lex.Span{From: i + 1, To: text.Close(i)}
		i = l.list.To + 1
	}
	fixedWidth := len(l.format.fieldEnd) == 0 && l.format.quote == none
	return !text.Is(1, "XML") && i == cmp.Or(l.set.From, len(text.Tokens)+1)-1 &&
		!fixedWidth && len(l.format.lineEnd) > 0 && string(l.format.fieldEnd) != string(l.format.lineEnd)
}

// into returns the statement up to and including its table, with another in place of that.
func (l *Load) into(table string) string {
	return l.text.Source(lex.Span{To: l.text.Find(0, "INTO", "TABLE")}) + " INTO TABLE " + table
}

// parseFormat reads the FIELDS and LINES clauses and returns the place after them.
func (l *Load) parseFormat(i int) int {
	text := l.text
	l.format = fileFormat{fieldEnd: []byte("\t"), lineEnd: []byte("\n"), quote: none, escape: '\\'}
	if text.Mode.NoBackslashEscapes {
		l.format.escape = none
	}
	terminated := &l.format.fieldEnd
	for {
		if text.IsAny(i, "FIELDS", "COLUMNS", "LINES", "OPTIONALLY") {
			if text.Is(i, "LINES") {
				terminated = &l.format.lineEnd
			}
			i++
			continue
		}
		if !text.Is(i+1, "BY") {
			return i
		}
		// MySQL looks for these bytes as they are, whatever the character sets.
		v, _ := text.Value(i+2, lex.Charsets{Client: types.Binary, Connection: types.Binary})
		first := none
		if len(v.Bytes) > 0 {
			first = int(v.Bytes[0])
		}
		switch {
		case text.Is(i, "TERMINATED"):
			*terminated = v.Bytes
		case text.Is(i, "STARTING"):
			l.format.lineStart = v.Bytes
		case text.Is(i, "ENCLOSED"):
			l.format.quote = first
		default:
			l.format.escape = first
		}
		i += 3
	}
}

// sqlFor returns the statement that loads whole rows into a table, with no lines to skip.
func (l *Load) sqlFor(table string) string {
	sql := l.into(table) + " " + l.text.Source(l.options) + " (" + l.text.Source(l.list) + ")"
	if l.set.From > 0 {
		sql += " SET " + l.text.Source(l.set)
	}
	return sql
}
