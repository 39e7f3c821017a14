package syntax

import (
	"strings"

	"github.com/shoal-sql/shoal/internal/types"
	"github.com/shoal-sql/shoal/sqlparse/lex"
)

// Input is the tokens of a statement, with the settings that give its names and values their meaning.
// Its methods take the index of a token, and treat one past the end as matching nothing.
type Input struct {
	*lex.Text
	// Database is the client's default database, or empty.
	Database string
	Charsets lex.Charsets
}

// Scan reads SQL that a node printed, which is in UTF-8.
func Scan(sql, database string, mode lex.Mode) (Input, error) {
	in := Input{
		new(lex.Text), database, lex.Charsets{Client: types.Utf8mb4Default, Connection: types.Utf8mb4Default},
	}
	return in, in.Scan([]byte(sql), mode)
}

// Rescan returns other SQL as if the same client had sent it.
func (in Input) Rescan(sql string) (Input, error) {
	mode := in.Mode
	in.Text = new(lex.Text)
	return in, in.Scan([]byte(sql), mode)
}

// withDatabase returns the input with another default database.
func (in Input) withDatabase(database string) Input {
	in.Database = database
	return in
}

func between(from, to int) lex.Span { return lex.Span{From: from, To: to} }

// has reports whether the words stand anywhere in the statement outside parentheses.
func (in Input) has(words ...string) bool { return in.Find(0, words...) >= 0 }

// keyword returns token i in upper case.
func (in Input) keyword(i int) string { return strings.ToUpper(in.Name(i)) }

// From returns the span from token i to the end.
func (in Input) From(i int) lex.Span { return between(i, len(in.Tokens)) }

// Source returns the SQL of a span.
func (in Input) Source(span lex.Span) string { return string(in.Append(nil, span.From, span.To)) }

// Skip returns the place after the words if they stand at i, and otherwise i.
func (in Input) Skip(i int, words ...string) int {
	if in.Is(i, words...) {
		return i + len(words)
	}
	return i
}

// IsAny reports whether token i is one of the keywords, and not a name that follows a dot.
func (in Input) IsAny(i int, words ...string) bool {
	for _, word := range words {
		if in.Is(i, word) {
			return !in.Is(i-1, ".")
		}
	}
	return false
}

// Split cuts a span at its commas outside parentheses.
func (in Input) Split(span lex.Span) []lex.Span {
	if span.From >= span.To {
		return nil
	}
	var parts []lex.Span
	for i, depth := span.From, 0; i < span.To; i++ {
		switch in.SQL[in.Tokens[i].Start] {
		case '(':
			depth++
		case ')':
			depth--
		case ',':
			if depth == 0 {
				parts, span.From = append(parts, between(span.From, i)), i+1
			}
		}
	}
	return append(parts, span)
}

// List returns the items of the parenthesized list at i, and the place after it.
func (in Input) List(i int) (items []lex.Span, next int, err error) {
	end := in.Close(i)
	if !in.Is(i, "(") || end < 0 {
		return nil, i, in.SyntaxError(i)
	}
	return in.Split(between(i+1, end)), end + 1, nil
}
