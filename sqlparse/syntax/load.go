package syntax

import (
	"cmp"
	"strings"

	"github.com/shoal-sql/shoal/internal/schema"
	"github.com/shoal-sql/shoal/internal/sqlerr"
	"github.com/shoal-sql/shoal/internal/types"
	"github.com/shoal-sql/shoal/sqlparse/lex"
)

// Load is a LOAD DATA or LOAD XML statement.
type Load struct {
	// Target is the table that the statement names, and File the client's file.
	Target schema.Name
	File   string

	Text Input
	// Body is the index of the first token after the table's name.
	Body int

	// The rest, apart from Set, is filled in by [Load.ParseOptions].

	Charset   string
	Format    FileFormat
	SkipLines uint64
	// Options is the character set and the format, List is the columns and variables, and Set is what follows SET.
	Options, List, Set lex.Span
}

// FileFormat is the FIELDS and LINES clauses, with MySQL's defaults for what they leave out.
type FileFormat struct {
	FieldEnd, LineEnd, LineStart []byte
	// Quote and Escape are each a byte or [NoCharacter].
	Quote, Escape int
}

// NoCharacter stands for a quote or escape character that a format does not have.
const NoCharacter = -1

// ParseLoad reads a statement that loads a file of the client's, as far as its table.
func ParseLoad(text Input) (*Load, error) {
	infile, into := text.Find(0, "INFILE"), text.Find(0, "INTO", "TABLE")
	switch {
	case text.Is(1, "INDEX"):
		return nil, sqlerr.Unsupported("LOAD INDEX INTO CACHE")
	case !text.IsAny(1, "DATA", "XML") || infile < 0 || into < 0 || text.Kind(infile+1) != lex.String:
		return nil, text.SyntaxError(1)
	case !text.Is(infile-1, "LOCAL"):
		return nil, sqlerr.Unsupported("loading a file on the server: use LOAD DATA LOCAL INFILE")
	}
	load := &Load{Text: text, File: string(text.Unquoted(infile + 1))}
	var err error
	load.Target, load.Body, err = text.TableName(into + 2)
	if set := text.Find(load.Body, "SET"); text.IsAny(set-1, "CHARACTER", "CHAR") {
		load.Set.From = text.Find(set+1, "SET") + 1
	} else {
		load.Set.From = set + 1
	}
	if load.Set.From > 0 {
		load.Set.To = len(text.Tokens)
	}
	return load, err
}

// Fills reports whether token i is a variable that the file gives a value.
func (l *Load) Fills(i int) bool {
	end := cmp.Or(l.Set.From, len(l.Text.Tokens))
	for at := l.Body; at < end && l.Text.Kind(i) == lex.UserVariable; at++ {
		if l.Text.Kind(at) == lex.UserVariable && strings.EqualFold(l.Text.Name(at), l.Text.Name(i)) {
			return true
		}
	}
	return false
}

// ParseOptions reads the rest of a statement that MySQL has accepted, and reports whether Shoal can
// tell where the file's rows end.
func (l *Load) ParseOptions() (divisible bool) {
	text, i := l.Text, l.Body
	if next := max(text.Skip(i, "CHARACTER", "SET"), text.Skip(i, "CHAR", "SET"), text.Skip(i, "CHARSET")); next > i {
		l.Charset, i = strings.ToLower(text.Name(next)), next+1
	}
	i = l.parseFormat(i)
	l.Options = lex.Span{From: l.Body, To: i}
	if text.Is(i, "IGNORE") {
		lines, _ := text.Value(i+1, text.Charsets)
		l.SkipLines, i = uint64(lines.Int), i+3
	}
	if text.Is(i, "(") {
		l.List = lex.Span{From: i + 1, To: text.Close(i)}
		i = l.List.To + 1
	}
	fixedWidth := len(l.Format.FieldEnd) == 0 && l.Format.Quote == NoCharacter
	return !text.Is(1, "XML") && i == cmp.Or(l.Set.From, len(text.Tokens)+1)-1 &&
		!fixedWidth && len(l.Format.LineEnd) > 0 && string(l.Format.FieldEnd) != string(l.Format.LineEnd)
}

// parseFormat reads the FIELDS and LINES clauses and returns the place after them.
func (l *Load) parseFormat(i int) int {
	text := l.Text
	l.Format = FileFormat{FieldEnd: []byte("\t"), LineEnd: []byte("\n"), Quote: NoCharacter, Escape: '\\'}
	if text.Mode.NoBackslashEscapes {
		l.Format.Escape = NoCharacter
	}
	terminated := &l.Format.FieldEnd
	for {
		if text.IsAny(i, "FIELDS", "COLUMNS", "LINES", "OPTIONALLY") {
			if text.Is(i, "LINES") {
				terminated = &l.Format.LineEnd
			}
			i++
			continue
		}
		if !text.Is(i+1, "BY") {
			return i
		}
		// MySQL looks for these bytes as they are, whatever the character sets.
		v, _ := text.Value(i+2, lex.Charsets{Client: types.Binary, Connection: types.Binary})
		first := NoCharacter
		if len(v.Bytes) > 0 {
			first = int(v.Bytes[0])
		}
		switch {
		case text.Is(i, "TERMINATED"):
			*terminated = v.Bytes
		case text.Is(i, "STARTING"):
			l.Format.LineStart = v.Bytes
		case text.Is(i, "ENCLOSED"):
			l.Format.Quote = first
		default:
			l.Format.Escape = first
		}
		i += 3
	}
}
