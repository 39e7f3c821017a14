package interpreter

import (
	"bytes"
	"fmt"
	"strconv"
	"strings"

	"github.com/shoal-sql/shoal/internal/dml"
	"github.com/shoal-sql/shoal/internal/exactjson"
	"github.com/shoal-sql/shoal/internal/schema"
	"github.com/shoal-sql/shoal/internal/types"
	"github.com/shoal-sql/shoal/session/vars"
	"github.com/shoal-sql/shoal/sqlparse/lex"
	"github.com/shoal-sql/shoal/sqlparse/routine"
)

// value is what a variable holds or an expression gives.
type value struct {
	types.Value
	// exact is SQL for a value of which Value does not tell all, such as a JSON document. Otherwise it is empty.
	exact string
}

// queriedValue returns a value of a query, in which a document may have the tokens of package exactjson.
func queriedValue(v types.Value) (_ value, err error) {
	v.Bytes = bytes.Clone(v.Bytes)
	if v.Null || v.Type.Kind != types.JSON {
		return value{Value: v}, nil
	}
	exact, err := exactjson.Restore(v.Bytes)
	return value{v, exact}, err
}

// storedValue returns a field of [types.Type.ExactSQL].
func storedValue(t types.Type, field []byte) (v value, err error) {
	v.Value = types.Value{Type: t, Null: field == nil, Bytes: field}
	switch {
	case v.Null:
	case t.Kind == types.JSON:
		v.Bytes, _, _ = bytes.Cut(field, []byte("\n"))
		v.exact, err = exactjson.Literal(field)
	case t.Kind == types.Timestamp:
		v.exact = t.FieldSQL(field)
	case t.Kind.IsText() && t.Collation.Foreign():
		v.exact = t.CollatedFieldSQL(field)
	case t.Kind == types.Int:
		v.Int, err = strconv.ParseInt(string(field), 10, 64)
	case t.Kind.IsInteger():
		var n uint64
		n, err = strconv.ParseUint(string(field), 10, 64)
		v.Int = int64(n)
	case t.Kind.Storage() == types.InFloats:
		v.Float, _ = types.ParseFloat(field)
	case t.Kind.Storage() != types.InBytes:
		vector := types.NewVector(t, 1)
		err = vector.ParseText(0, field)
		v.Value = vector.Value(0)
	}
	return v, err
}

// literalFor returns SQL that has the value's effect when it is stored in a column.
func (v value) literalFor(column *schema.Column) (string, error) {
	if v.exact != "" {
		return v.exact, nil
	}
	return dml.ValueLiteral(v.Value, column)
}

// appendSQL appends an expression that means, in some place of a statement, what a variable with the value would. Where
// that is the same, it appends a bare literal, which routes the statement and does not make its plan a new one.
func (v value) appendSQL(dst []byte, use routine.Use, settings *vars.Settings) []byte {
	t, mayBeBare := v.Type, use == routine.AsStored || use == routine.AsCompared || use == routine.AsCount
	switch {
	case v.Null && use == routine.AsCount:
		return append(dst, '0')
	case v.Null && mayBeBare:
		return append(dst, "NULL"...)
	case v.Null:
		return append(dst, typedNull(t)...)
	case v.exact != "":
		return append(dst, v.exact...)
	case t.Has(types.ZeroFill) && use == routine.AsText:
		return lex.AppendQuoted(dst, v.AppendText(nil), settings.Mode) // no number literal keeps leading zeros
	case t.Members != nil && use == routine.AsNumber:
		n := dml.MemberNumber(v.Value)
		if n < 1<<53 { // MySQL computes with a DOUBLE, but keeps all the bits of a large SET in bit operations
			return fmt.Appendf(dst, "%de0", n)
		}
		return strconv.AppendUint(dst, n, 10)
	case t.Kind.IsText():
		return v.appendString(dst, use, settings)
	case t.Kind == types.Int && use == routine.AsSortKey:
		return fmt.Appendf(dst, "CAST(%d AS SIGNED)", v.Int)
	case t.Kind == types.Int && use != routine.AsCount:
		return strconv.AppendInt(dst, v.Int, 10)
	case t.Kind == types.Int, t.Kind == types.Uint && mayBeBare: // a LIMIT reads a negative number as unsigned
		return strconv.AppendUint(dst, uint64(v.Int), 10)
	case t.Kind == types.Numeric && mayBeBare:
		return v.Decimal.AppendText(dst)
	}
	return v.AppendSQL(dst)
}

func (v value) appendString(dst []byte, use routine.Use, settings *vars.Settings) []byte {
	own, connection := v.Type.Collation, settings.Charsets.Connection
	usual, _ := types.DefaultCollation(own.Charset())
	// SQL cannot give other collations the coercibility of a variable, and an explicit one would prevail over that of a
	// column. A literal gives way to the column, as the variable does wherever MySQL accepts the two together.
	keepsCoercibility := own == usual || own == connection || strings.HasSuffix(own.Name(), "_bin")
	isSameAsLiteral := own != types.Binary && own.KeepsASCII() &&
		(types.IsASCII(v.Bytes) || own.Charset() == "utf8mb4" && connection.Charset() == "utf8mb4")
	switch {
	case use != routine.AsStored && (use != routine.AsCompared || keepsCoercibility):
		v.Type.Coercibility = types.Implicit
		return v.AppendSQLIn(dst, connection)
	case isSameAsLiteral:
		return lex.AppendQuoted(dst, v.Bytes, settings.Mode)
	}
	return append(dst, types.StringSQL(own.Charset(), v.Bytes)...)
}

// typedNull returns a NULL that has the effect of a type on the expression around it.
func typedNull(t types.Type) string {
	var as string
	switch t.Kind {
	case types.Int:
		as = "SIGNED"
	case types.Uint, types.Year, types.Bit:
		as = "UNSIGNED"
	case types.Float, types.Double:
		as = "DOUBLE"
	case types.Numeric:
		as = fmt.Sprintf("DECIMAL(%d, %d)", t.Length, t.Scale)
	case types.Date, types.JSON:
		as = t.Kind.String()
	case types.DateTime, types.Timestamp:
		as = fmt.Sprintf("DATETIME(%d)", t.Scale)
	case types.Time:
		as = fmt.Sprintf("TIME(%d)", t.Scale)
	case types.String, types.Enum, types.Set:
		if t.Collation != types.Binary {
			return "NULLIF('', '')" // a CAST could conflict with the collation of another operand
		}
		as = "BINARY"
	default:
		return "NULL"
	}
	return "CAST(NULL AS " + as + ")"
}
