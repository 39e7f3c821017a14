package sqlparse

import (
	"fmt"
	"io"

	"github.com/pingcap/tidb/pkg/parser/ast"
	"github.com/pingcap/tidb/pkg/parser/format"
)

// The parser leaves literals to a driver. Ours converts nothing: the binder takes a literal's value
// from its token, which it finds by position.
func init() {
	ast.NewValueExpr = func(value any, _, _ string) ast.ValueExpr {
		if existing, ok := value.(*literal); ok {
			return existing
		}
		return &literal{value: value, position: -1}
	}
	ast.NewParamMarkerExpr = func(offset int) ast.ParamMarkerExpr { return &literal{value: marker{}, position: offset} }
	asText := func(text string) (any, error) { return unconverted(text), nil }
	ast.NewDecimal, ast.NewHexLiteral, ast.NewBitLiteral = asText, asText, asText
}

type (
	marker      struct{}
	unconverted string
)

// ToString is what the parser asks of a hexadecimal or bit literal.
func (u unconverted) ToString() string { return string(u) }

type literal struct {
	ast.TexprNode
	value any
	// position is -1 for a value that the grammar made up, such as the 1 of COUNT(*).
	position int
}

// SetOriginTextPosition keeps the first position: the parser reports it again, wrongly at times, as
// the literal becomes part of larger expressions.
func (l *literal) SetOriginTextPosition(offset int) {
	if l.position < 0 {
		l.position = offset
	}
}

func (l *literal) Accept(v ast.Visitor) (ast.Node, bool) {
	n, _ := v.Enter(l)
	return v.Leave(n)
}

func (l *literal) Restore(ctx *format.RestoreCtx) error {
	ctx.WritePlain(l.GetString())
	return nil
}

func (l *literal) Format(w io.Writer)     { _, _ = io.WriteString(w, l.GetString()) }
func (l *literal) SetValue(value any)     { l.value = value }
func (l *literal) GetValue() any          { return l.value }
func (l *literal) GetString() string      { return fmt.Sprint(l.value) }
func (l *literal) GetDatumString() string { return l.GetString() }
func (*literal) GetProjectionOffset() int { return -1 }
func (*literal) SetProjectionOffset(int)  {}
func (*literal) SetOrder(int)             {}
