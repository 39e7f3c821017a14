package bind

import (
	"bytes"
	"fmt"
	"slices"

	"github.com/go-mysql-org/go-mysql/mysql"
	"github.com/pingcap/tidb/pkg/parser/ast"

	"github.com/shoal-sql/shoal/functions"
	"github.com/shoal-sql/shoal/internal/rel"
	"github.com/shoal-sql/shoal/internal/sqlerr"
	"github.com/shoal-sql/shoal/internal/types"
	"github.com/shoal-sql/shoal/sqlparse"
	"github.com/shoal-sql/shoal/sqlparse/lex"
)

// literalUse records how one of the statement's literals was bound. One that was not, such as a
// LIMIT, is taken to matter to the plan.
type literalUse uint8

const (
	asParameter literalUse = 1 << iota
	asConstant
	inName
)

func (b *binder) literal(node *sqlparse.Literal) rel.Expr {
	switch value := node.Value.(type) {
	case nil:
		return rel.Null
	case bool:
		return &rel.Const{Value: types.BoolValue(value)}
	case sqlparse.Marker:
		return b.Fail(b.stmt.Text.SyntaxError(0))
	}
	index, ok := b.stmt.LiteralIndex(node)
	if !ok {
		return b.tokenless(node)
	}
	token, slot := int(b.stmt.Text.Literals[index]), b.stmt.Text.SlotOf(index)
	value, plain, err := b.stmt.LiteralValue(token)
	switch {
	case err != nil:
		return b.Fail(err)
	case b.inView > 0:
		return &rel.Const{Value: value}
	case !plain || !b.parameterize || value.Type.Kind == types.Uint:
		b.uses[slot] |= asConstant
		return &rel.Const{Value: value}
	}
	b.uses[slot] |= asParameter
	if b.inSelectList > 0 {
		b.uses[slot] |= inName
	}
	return &rel.Param{Index: slot, Sample: value}
}

// padded adds the parameters for the padding of an IN list, so that the plan also serves longer lists.
func (b *binder) padded(list []rel.Expr) []rel.Expr {
	last, ok := list[len(list)-1].(*rel.Param)
	if !ok {
		return list
	}
	for slot := last.Index + 1; b.stmt.Text.IsPadding(slot); slot++ {
		b.uses[slot] |= b.uses[last.Index]
		list = append(list, &rel.Param{Index: slot, Sample: last.Sample})
	}
	return list
}

// tokenless binds a literal that has no token: the parser either rewrote its value or supplied it.
func (b *binder) tokenless(node *sqlparse.Literal) rel.Expr {
	if text, ok := node.Value.(string); ok {
		converted := types.Transcode([]byte(text), b.stmt.Charsets.Client, b.stmt.Charsets.Connection)
		return &rel.Const{Value: types.Value{
			Type: types.StringType(len(converted), b.stmt.Charsets.Connection, types.Coercible), Bytes: converted,
		}}
	}
	spelled := node.GetString()
	if f, ok := node.Value.(float64); ok {
		spelled = fmt.Sprintf("%e", f)
	}
	var number lex.Text
	if err := number.Scan([]byte(spelled), lex.Mode{}); err != nil {
		return b.Fail(err)
	}
	value, err := number.Value(0, b.stmt.Charsets)
	if err != nil {
		return b.Fail(err)
	}
	return &rel.Const{Value: value}
}

// pin makes a constant expression's value part of the plan, for a function whose type may depend on it.
func (b *binder) pin(e rel.Expr) rel.Expr {
	if !e.Facts().Constant() {
		return e
	}
	if param, ok := e.(*rel.Param); ok {
		b.uses[param.Index] |= asConstant
		return &rel.Const{Value: param.Sample}
	}
	if e.Facts().HasParam {
		e = rel.MapOperands(e, b.pin)
	}
	if call, ok := e.(*rel.Call); ok && call.Type().Kind == types.Int && !call.Repeated {
		if value, ok := rel.Evaluate(e, rel.Sample, b.Settings); ok {
			return &rel.Const{Value: value}
		}
	}
	return e
}

func (b *binder) pinAll(exprs []rel.Expr) []rel.Expr {
	pinned, _ := rel.Map(exprs, b.pin)
	return pinned
}

// unsigned reads a count that the grammar requires to be written out.
func (b *binder) unsigned(node ast.ExprNode) uint64 {
	if name := b.countVariable(node); name != "" {
		if value := b.env.Client.UserVariable(name); value.Type.Kind.IsInteger() && !value.Null && value.Int >= 0 {
			return uint64(value.Int)
		}
		b.Fail(sqlerr.New(mysql.ER_WRONG_ARGUMENTS, "Incorrect arguments to a window function"))
		return 1
	}
	if c, ok := b.pin(b.expr(node, &scope{})).(*rel.Const); ok && c.Type().Kind.IsInteger() && !c.Value.Null {
		return uint64(c.Value.Int)
	}
	b.Fail(sqlerr.Unsupported("a count that is not an integer literal"))
	return 0
}

// inSessionZone has a node convert a literal with a time zone offset, if a condition compares it with a date or time
// column. MySQL applies the offset implicitly only there.
func (b *binder) inSessionZone(e, other rel.Expr) rel.Expr {
	param, isParam := e.(*rel.Param)
	column, isColumn := other.(*rel.Column)
	if !isParam || !isColumn || column.Table == nil || !column.Type().Kind.HasDate() ||
		column.Type().Kind == types.Date {
		return e
	}
	if token, _ := b.stmt.Text.InSlot(param.Index); !sqlparse.EndsInZoneOffset(b.stmt.Text.Raw(token)) {
		return e
	}
	return b.castTo(b.pin(e), castTarget{words: []string{"DATETIME"}, numbers: []int{types.MaxFraction}})
}

// temporalLiteral binds DATE '...' and its like, whose precision is that of their text.
func (b *binder) temporalLiteral(kind types.Kind, name string, node ast.ExprNode) rel.Expr {
	written := b.pin(b.expr(node, &scope{}))
	target := types.Type{Kind: kind}
	if c, ok := written.(*rel.Const); ok && kind != types.Date {
		if at := bytes.LastIndexByte(c.Value.Bytes, '.'); at >= 0 {
			digits := c.Value.Bytes[at+1:]
			if end := slices.IndexFunc(digits, func(c byte) bool { return c < '0' || c > '9' }); end >= 0 {
				digits = digits[:end]
			}
			target.Scale = uint8(min(len(digits), 6))
		}
		name = fmt.Sprintf("%s(%d)", name, target.Scale)
	}
	cast := b.Resolve(functions.Request{Name: "CAST", Option: name, Target: target}, written)
	value, ok := rel.Evaluate(cast, rel.Sample, b.Settings)
	if !ok {
		return cast
	}
	if value.Null {
		return b.Fail(sqlerr.New(mysql.ER_WRONG_VALUE, "Incorrect %s value: '%s'", name, text(node)))
	}
	return &rel.Const{Value: value}
}

func integer(n int) rel.Expr { return &rel.Const{Value: types.IntValue(int64(n))} }

// text returns a string that the grammar put among a function's arguments, or "" for NULL.
func text(node ast.ExprNode) string {
	if l, ok := node.(*sqlparse.Literal); ok && l.Value != nil {
		return l.GetString()
	}
	return ""
}
