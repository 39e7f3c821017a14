// Package lex splits a statement into tokens the way MySQL does, without parsing it.
//
// It is the only code that reads a relayed statement, so it allocates nothing once its buffers have
// grown. Version comments are resolved here: their contents are tokens if a node would run them.
package lex

import (
	"bytes"

	"github.com/go-mysql-org/go-mysql/mysql"

	"github.com/shoal-sql/shoal/internal/sqlerr"
	"github.com/shoal-sql/shoal/internal/types"
)

// Kind classifies a token.
type Kind uint8

// The kinds of token. Those from String on are literals.
const (
	End            Kind = iota // past the last token
	Word                       // a keyword or a bare name
	QuotedName                 // `name`
	Symbol                     // an operator or punctuation
	UserVariable               // @name
	SystemVariable             // @@name or @@scope.name
	String
	Integer
	Decimal
	Float
	Hex
	Bits
)

// IsLiteral reports whether the token is a value.
func (k Kind) IsLiteral() bool { return k >= String }

// Token is a span of the statement.
type Token struct {
	Kind       Kind
	Start, End int32
}

// Mode holds the settings that change how text is split.
type Mode struct {
	ANSIQuotes         bool
	NoBackslashEscapes bool
	// LegacyCharset says that the text is not in UTF-8.
	LegacyCharset bool
	// Version is the nodes' version as version comments spell it, such as 80402.
	Version int
	// MariaDB says that the nodes also run /*M! comments, and skip those for MySQL 5.7 and later.
	MariaDB bool

	// wide is set while [Decode] reads text whose characters may contain the bytes of ASCII.
	wide types.Collation
}

// escapesWithin reports whether a backslash escapes between quotes of a kind.
func (m Mode) escapesWithin(quote byte) bool {
	return !m.NoBackslashEscapes && (quote == '\'' || quote == '"' && !m.ANSIQuotes)
}

// Text is a statement and its tokens. The zero value is ready for [Text.Scan], and may be reused.
type Text struct {
	SQL    []byte
	Mode   Mode
	Tokens []Token
	// Literals holds the indexes of the literal tokens.
	Literals []int32
	// Hint is the inside of the first /*+ ... */ comment.
	Hint []byte
	// Rest is whatever follows the statement's semicolon, or nil if that is only space and comments.
	Rest []byte
	// Depth is the deepest nesting of parentheses.
	Depth int

	lists []paddedList
}

// Scan splits the first statement of sql, which for a stored program includes the semicolons of its
// body. The Text refers to sql until the next Scan.
func (t *Text) Scan(sql []byte, mode Mode) error {
	*t = Text{SQL: sql, Mode: mode, Tokens: t.Tokens[:0], Literals: t.Literals[:0], lists: t.lists[:0]}
	s := scanner{sql: sql, mode: mode}
	depth, ended := 0, -1
	var body blocks
	for {
		token, ok := s.next()
		switch {
		case !ok:
			return t.syntaxErrorAt(int(token.Start))
		case token.Kind == End:
			t.Hint = s.hint
			t.findPaddedLists()
			return nil
		case token.Kind == Symbol && sql[token.Start] == ';' && (ended >= 0 || !body.open(t)):
			ended = int(token.End)
			continue
		case ended >= 0:
			t.Hint, t.Rest = s.hint, sql[ended:]
			t.findPaddedLists()
			return nil
		case token.Kind.IsLiteral():
			t.Literals = append(t.Literals, int32(len(t.Tokens)))
		case sql[token.Start] == '(':
			depth++
			t.Depth = max(t.Depth, depth)
		case sql[token.Start] == ')':
			depth--
		}
		t.Tokens = append(t.Tokens, token)
	}
}

// SyntaxError returns MySQL's error 1064, pointing at token i.
func (t *Text) SyntaxError(i int) error {
	if i >= len(t.Tokens) {
		return t.syntaxErrorAt(len(t.SQL))
	}
	return t.syntaxErrorAt(int(t.Tokens[i].Start))
}

func (t *Text) syntaxErrorAt(offset int) error {
	return sqlerr.New(mysql.ER_PARSE_ERROR, "You have an error in your SQL syntax; check the manual that corresponds "+
		"to your MySQL server version for the right syntax to use near '%.80s' at line %d",
		t.SQL[offset:], 1+bytes.Count(t.SQL[:offset], []byte{'\n'}))
}
