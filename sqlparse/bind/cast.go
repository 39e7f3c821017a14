package bind

import (
	"cmp"
	"fmt"
	"math"
	"strconv"
	"strings"

	"github.com/pingcap/tidb/pkg/parser/ast"

	"github.com/shoal-sql/shoal/functions"
	"github.com/shoal-sql/shoal/internal/rel"
	"github.com/shoal-sql/shoal/internal/sqlerr"
	"github.com/shoal-sql/shoal/internal/types"
	"github.com/shoal-sql/shoal/sqlparse"
	"github.com/shoal-sql/shoal/sqlparse/lex"
)

// castTarget is the type of a CAST as it is written: its words in upper case, and its numbers.
type castTarget struct {
	words   []string
	numbers []int
}

// number returns the nth number, or the default for it.
func (c castTarget) number(n, otherwise int) int {
	if n < len(c.numbers) {
		return c.numbers[n]
	}
	return otherwise
}

func readCastTarget(t *lex.Text, tokens lex.Span) castTarget {
	var c castTarget
	for i := tokens.From; i < tokens.To; i++ {
		if t.Kind(i) == lex.Integer {
			n, _ := strconv.ParseUint(string(t.Raw(i)), 10, 32) // the validator rejects a larger one
			c.numbers = append(c.numbers, int(n))
		} else if t.Kind(i) != lex.Symbol {
			c.words = append(c.words, strings.ToUpper(t.Name(i)))
		}
	}
	return c
}

// plainTargets has the targets that take no length.
var plainTargets = map[string]types.Type{
	"SIGNED": types.IntType, "UNSIGNED": types.UintType,
	"DATE": {Kind: types.Date}, "YEAR": {Kind: types.Year}, "JSON": {Kind: types.JSON},
	"DOUBLE": {Kind: types.Double, Scale: types.FloatingScale}, "FLOAT": {
		Kind: types.Float, Scale: types.FloatingScale,
	},
	"POINT": geometry, "LINESTRING": geometry, "POLYGON": geometry, "GEOMETRYCOLLECTION": geometry,
	"GEOMCOLLECTION": geometry,
	"MULTIPOINT":     geometry, "MULTILINESTRING": geometry, "MULTIPOLYGON": geometry,
}

var geometry = types.Type{Kind: types.Geometry}

func (b *binder) cast(node *ast.FuncCastExpr, sc *scope) rel.Expr {
	arg := b.expr(node.Expr, sc)
	if node.FunctionType == ast.CastBinaryOperator {
		return b.castTo(arg, castTarget{words: []string{"BINARY"}})
	}
	tokens := b.hiddenTokens(node.Tp.GetFlen())
	if b.stmt.Text.Is(tokens.From, "AT") { // MySQL allows no zone but UTC, and drops the fraction
		zone := b.Resolve(functions.Request{Name: "@@", Option: "time_zone"})
		arg = b.Call("CONVERT_TZ", arg, zone, b.tokenless(&sqlparse.Literal{Value: "+00:00"}))
		arg = b.Call("DATE_FORMAT", arg, b.tokenless(&sqlparse.Literal{Value: "%Y-%m-%d %T"}))
		tokens.From = max(tokens.From, b.stmt.Text.Find(tokens.From, "AS"))
	}
	return b.castTo(arg, readCastTarget(b.stmt.Text, lex.Span{From: tokens.From + 1, To: tokens.To}))
}

func (b *binder) castTo(arg rel.Expr, to castTarget) rel.Expr {
	const floatBits, defaultPrecision = 24, 10
	if len(to.words) == 0 {
		return b.Fail(sqlerr.Unsupported("this CAST"))
	}
	request, name := functions.Request{Name: "CAST"}, to.words[0]
	switch {
	case name == "REAL" && b.Settings.Mode.Has(functions.RealAsFloat), name == "FLOAT4":
		name = "FLOAT"
	case name == "REAL", name == "FLOAT8", name == "FLOAT" && to.number(0, 0) > floatBits:
		name = "DOUBLE"
	}
	switch name {
	case "DECIMAL", "DEC":
		return b.toDecimal(arg, cmp.Or(to.number(0, 0), defaultPrecision), to.number(1, 0))
	case "DATETIME", "TIME":
		kind := map[string]types.Kind{"DATETIME": types.DateTime, "TIME": types.Time}[name]
		request.Target, request.Option = types.Type{Kind: kind, Scale: uint8(to.number(0, 0))},
			fmt.Sprintf("%s(%d)", name, to.number(0, 0))
	case "BINARY", "CHAR", "CHARACTER", "NCHAR", "NATIONAL":
		request.Target, request.Option = b.stringTarget(to)
	default:
		target, known := plainTargets[name]
		if !known {
			return b.Fail(sqlerr.Unsupported("CAST to %s", name))
		}
		request.Target, request.Option = target, name
	}
	return b.resolveShowing(request, arg)
}

// charsetWords are the words of a string type that stand for a character set.
var charsetWords = map[string]string{
	"NCHAR": "utf8mb3", "NATIONAL": "utf8mb3", "ASCII": "latin1", "UNICODE": "ucs2", "BYTE": "binary",
}

func (b *binder) stringTarget(to castTarget) (types.Type, string) {
	charset, bytewise := "", false
	for i, word := range to.words {
		switch {
		case i > 0 && (to.words[i-1] == "CHARSET" || to.words[i-1] == "SET"), i == 0 && word == "BINARY":
			charset = word
		case word == "BINARY":
			bytewise = true
		default:
			charset = cmp.Or(charsetWords[word], charset)
		}
	}
	target, name, suffix := types.StringType(math.MaxUint32, b.Settings.Collation, types.Implicit), "CHAR", ""
	if charset != "" {
		target = b.inCharset(charset)
		suffix = " CHARACTER SET " + target.Collation.Charset()
	}
	if target.Collation == types.Binary {
		name, suffix = "BINARY", ""
	} else if bytewise {
		target.Collation, _ = types.CollationByName(target.Collation.Charset() + "_bin")
		suffix += " BINARY"
	}
	if len(to.numbers) > 0 {
		target.Length, name = uint32(to.numbers[0]), fmt.Sprintf("%s(%d)", name, to.numbers[0])
	}
	return target, name + suffix
}

func (b *binder) inCharset(charset string) types.Type {
	collation, ok := types.DefaultCollation(strings.ToLower(charset))
	if !ok {
		b.Fail(sqlerr.Unsupported("the character set %s", charset))
		collation = types.Binary
	}
	return types.StringType(math.MaxUint32, collation, types.Implicit)
}
