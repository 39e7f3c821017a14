package sqlparse

import (
	"bytes"
	"fmt"
	"io"

	"github.com/pingcap/tidb/pkg/parser/ast"
	"github.com/pingcap/tidb/pkg/parser/format"

	"github.com/shoal-sql/shoal/internal/sqlerr"
	"github.com/shoal-sql/shoal/internal/types"
	"github.com/shoal-sql/shoal/sqlparse/lex"
)

// The parser leaves literals to a driver. Ours converts nothing: the binder takes a literal's value
// from its token, which it finds by position.
func init() {
	ast.NewValueExpr = func(value any, _, _ string) ast.ValueExpr {
		if existing, ok := value.(*Literal); ok {
			return existing
		}
		return &Literal{Value: value, position: -1}
	}
	ast.NewParamMarkerExpr = func(offset int) ast.ParamMarkerExpr { return &Literal{Value: Marker{}, position: offset} }
	asText := func(text string) (any, error) { return unconverted(text), nil }
	ast.NewDecimal, ast.NewHexLiteral, ast.NewBitLiteral = asText, asText, asText
}

// Marker is the value of a [Literal] that is a ? in the parser's text.
type Marker struct{}

// unconverted is a decimal, hexadecimal or bit literal as it was written.
type unconverted string

// ToString is what the parser asks of a hexadecimal or bit literal.
func (u unconverted) ToString() string { return string(u) }

// Literal is a value in the syntax tree.
type Literal struct {
	ast.TexprNode
	// Value is the parser's reading. [Statement.LiteralValue] has MySQL's.
	Value any
	// position is -1 for a value that the grammar made up, such as the 1 of COUNT(*).
	position int
}

// Implicit reports whether the grammar supplied the value, as it does the 1 of COUNT(*).
func (l *Literal) Implicit() bool { return l.position < 0 }

// LiteralIndex returns a literal's index in Text.Literals, if it has a token there.
func (s *Statement) LiteralIndex(l *Literal) (int, bool) {
	index, ok := s.literalAt[l.position]
	return index, ok
}

// SetOriginTextPosition keeps the first position: the parser reports it again, wrongly at times, as
// the literal becomes part of larger expressions.
func (l *Literal) SetOriginTextPosition(offset int) {
	if l.position < 0 {
		l.position = offset
	}
}

// Accept implements [ast.Node].
func (l *Literal) Accept(v ast.Visitor) (ast.Node, bool) {
	n, _ := v.Enter(l)
	return v.Leave(n)
}

// Restore implements [ast.Node].
func (l *Literal) Restore(ctx *format.RestoreCtx) error {
	ctx.WritePlain(l.GetString())
	return nil
}

// Format implements [ast.ExprNode].
func (l *Literal) Format(w io.Writer) { _, _ = io.WriteString(w, l.GetString()) }

// SetValue implements [ast.ValueExpr].
func (l *Literal) SetValue(value any) { l.Value = value }

// GetValue implements [ast.ValueExpr].
func (l *Literal) GetValue() any { return l.Value }

// GetString implements [ast.ValueExpr].
func (l *Literal) GetString() string { return fmt.Sprint(l.Value) }

// GetDatumString implements [ast.ValueExpr].
func (l *Literal) GetDatumString() string { return l.GetString() }

// GetProjectionOffset implements [ast.ValueExpr].
func (*Literal) GetProjectionOffset() int { return -1 }

// SetProjectionOffset implements [ast.ValueExpr].
func (*Literal) SetProjectionOffset(int) {}

// SetOrder implements [ast.ParamMarkerExpr].
func (*Literal) SetOrder(int) {}

// LiteralValue returns a value that outlives the text, and whether it is just its token's.
func (s *Statement) LiteralValue(token int) (value types.Value, plain bool, err error) {
	charsets := s.Charsets
	introducer, introduced := s.introducers[token]
	if introduced {
		charsets = lex.Charsets{Client: introducer, Connection: introducer}
	}
	value, err = s.Text.Value(token, charsets)
	if err != nil {
		return value, false, err
	}
	value.Bytes = bytes.Clone(value.Bytes)
	last := token
	for ; s.Text.Kind(token) == lex.String && s.Text.Kind(last+1) == lex.String; last++ {
		more, _ := s.Text.Value(last+1, charsets)
		value.Bytes = append(value.Bytes, more.Bytes...)
	}
	if introducer.Foreign() && !types.IsASCII(value.Bytes) {
		return value, false, sqlerr.Unsupported("a literal in the character set %s on sharded tables",
			introducer.Charset())
	}
	plain = !introduced && last == token
	if !plain {
		value.Type = types.StringType(len(value.Bytes), charsets.Connection, types.Coercible)
	}
	return value, plain, nil
}
