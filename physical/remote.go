package physical

import (
	"encoding/hex"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/shoal-sql/shoal/internal/rel"
	"github.com/shoal-sql/shoal/internal/types"
)

// Remote evaluates an expression on a node for a batch of rows. The rows travel as one JSON document
// that JSON_TABLE turns back into typed columns.
type Remote struct {
	// Expr is the expression over the table's columns; its holes are the statement's parameters.
	Expr SQL
	// Select is Expr in the form that loses no digits as text.
	Select SQL
	// Shipped are the operands that Shoal computes and sends.
	Shipped []rel.Expr
}

// NewRemote prepares the evaluation of a call. Its operands go along as SQL where they can, so that
// the node sees what the user wrote.
func NewRemote(call *rel.Call, connection types.Collation) *Remote {
	r := &Remote{}
	printer := exprPrinter{connection: connection, leaf: func(e rel.Expr) SQL {
		switch e := e.(type) {
		case *rel.Const:
			return nil
		case *rel.Param:
			return SQL{{Value: e}}
		case *rel.Call:
			if e == call || OnNode(e) {
				return nil
			}
		}
		at := slices.Index(r.Shipped, e)
		if at < 0 {
			at = len(r.Shipped)
			r.Shipped = append(r.Shipped, e)
		}
		return text(shippedValue(at, e.Type()))
	}}
	r.Expr = printer.print(nil, call).compact()
	r.Select = lossless(r.Expr, call.Type(), true)
	return r
}

// OnNode reports whether a node could evaluate all of an expression, given its columns.
func OnNode(e rel.Expr) bool {
	switch e := e.(type) {
	case *rel.Subquery, *rel.Coerce:
		return false
	case *rel.Call:
		if rel.StaysInShoal(e) || e.Fn.Through != "" {
			return false
		}
		return !slices.ContainsFunc(e.Args, func(arg rel.Expr) bool { return !OnNode(arg) })
	}
	return true
}

// AppendFrom adds the FROM clause that gives the node the rows, which [AppendRow] has encoded
// with commas between them.
func (r *Remote) AppendFrom(dst, rows []byte) []byte {
	dst = append(dst, " FROM JSON_TABLE(_utf8mb4 X'5B"...)
	dst = append(hex.AppendEncode(dst, rows), "5D', _utf8mb4'$[*]' COLUMNS (n FOR ORDINALITY"...)
	for i, e := range r.Shipped {
		dst = fmt.Appendf(dst, ", v%d %s PATH _utf8mb4'$[%d]' ERROR ON ERROR", i, shippedType(e.Type()), i)
	}
	return append(dst, ")) batch"...)
}

// AppendRow encodes one row for JSON_TABLE.
func AppendRow(dst []byte, operands []*types.Vector, row int32) []byte {
	dst = append(dst, '[')
	for i, v := range operands {
		if i > 0 {
			dst = append(dst, ',')
		}
		switch slot, kind := v.Slot(row), v.Type.Kind; {
		case v.Nulls[slot]:
			dst = append(dst, "null"...)
		case kind == types.Int || kind == types.Year:
			dst = strconv.AppendInt(dst, v.Ints[slot], 10)
		case kind.IsInteger():
			dst = strconv.AppendUint(dst, uint64(v.Ints[slot]), 10)
		case kind.Storage() == types.InFloats:
			dst = append(strconv.AppendFloat(append(dst, '"'), v.Floats[slot], 'e', -1, 64), '"')
		case travelsAsHex(v.Type):
			dst = append(hex.AppendEncode(append(dst, '"'), v.Bytes[slot]), '"')
		case kind.Storage() == types.InBytes:
			dst = appendJSONString(dst, types.Transcode(v.Bytes[slot], v.Type.Collation, types.Utf8mb4Default))
		default:
			dst = append(v.AppendText(append(dst, '"'), slot), '"')
		}
	}
	return append(dst, ']')
}

func travelsAsHex(t types.Type) bool {
	return t.Kind == types.Geometry || t.Kind == types.String && t.Collation == types.Binary
}

func appendJSONString(dst, text []byte) []byte {
	dst = append(dst, '"')
	for _, c := range string(text) {
		if c < ' ' || c == '"' || c == '\\' {
			dst = fmt.Appendf(dst, `\u%04x`, c)
		} else {
			dst = utf8.AppendRune(dst, c)
		}
	}
	return append(dst, '"')
}

func shippedValue(i int, t types.Type) string {
	switch name := fmt.Sprint("v", i); {
	case t.Kind == types.Null:
		return "NULL"
	case t.Has(types.Boolean):
		return "(" + name + " <> 0)"
	case t.Kind == types.JSON:
		return "CAST(" + name + " AS JSON)"
	case travelsAsHex(t):
		return "UNHEX(" + name + ")"
	default:
		return name
	}
}

func shippedType(t types.Type) string {
	zeroFill := onlyIf(t.Has(types.ZeroFill), " ZEROFILL")
	switch t.Kind {
	case types.Null, types.Int:
		return "BIGINT"
	case types.Uint:
		return fmt.Sprintf("BIGINT(%d) UNSIGNED%s", max(t.Length, 1), zeroFill)
	case types.Bit:
		return fmt.Sprintf("BIT(%d)", min(max(t.Length, 1), 64))
	case types.Numeric:
		return fmt.Sprintf("DECIMAL(65,%d)", min(t.Scale, 30))
	case types.DateTime, types.Timestamp:
		return fmt.Sprintf("DATETIME(%d)", t.Scale)
	case types.Time:
		return fmt.Sprintf("TIME(%d)", t.Scale)
	case types.Float, types.Double:
		name := map[types.Kind]string{types.Float: "FLOAT", types.Double: "DOUBLE"}[t.Kind]
		if t.Scale != types.FloatingScale {
			return fmt.Sprintf("%s(255,%d)", name, t.Scale)
		}
		return name
	case types.Year:
		return "YEAR"
	case types.Date:
		return "DATE"
	case types.Enum, types.Set:
		members := make([]string, len(*t.Members))
		for i, member := range *t.Members {
			members[i] = "X'" + hex.EncodeToString([]byte(member)) + "'"
		}
		name := map[types.Kind]string{types.Enum: "ENUM", types.Set: "SET"}[t.Kind]
		return name + "(" + strings.Join(members, ",") + ")" + inCollation(t.Collation)
	}
	if t.Kind == types.JSON || travelsAsHex(t) {
		return "LONGTEXT" + inCollation(types.Utf8mb4Bin)
	}
	return "LONGTEXT" + inCollation(t.Collation)
}

func inCollation(c types.Collation) string {
	return " CHARACTER SET " + c.Charset() + " COLLATE `" + c.Name() + "`"
}
