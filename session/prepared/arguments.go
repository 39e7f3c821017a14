package prepared

import (
	"bytes"
	"encoding/hex"
	"math"
	"regexp"
	"strconv"

	"github.com/go-mysql-org/go-mysql/mysql"

	"github.com/shoal-sql/shoal/internal/sqlerr"
	"github.com/shoal-sql/shoal/internal/types"
	"github.com/shoal-sql/shoal/internal/wire"
	"github.com/shoal-sql/shoal/session/vars"
	"github.com/shoal-sql/shoal/sqlparse/lex"
)

// Argument is the value for a marker. A DECIMAL that a client sent, a date and a time are their text, in Bytes.
type Argument struct {
	types.Value
	// Variable, if set, is a user variable that takes the marker's place itself.
	Variable string
}

// KindOf returns the kind of value that a MYSQL_TYPE_ stands for in a parameter.
func KindOf(fieldType byte) types.Kind {
	switch fieldType {
	case mysql.MYSQL_TYPE_TINY, mysql.MYSQL_TYPE_SHORT, mysql.MYSQL_TYPE_INT24, mysql.MYSQL_TYPE_LONG,
		mysql.MYSQL_TYPE_LONGLONG, mysql.MYSQL_TYPE_YEAR:
		return types.Int
	case mysql.MYSQL_TYPE_FLOAT, mysql.MYSQL_TYPE_DOUBLE:
		return types.Double
	case mysql.MYSQL_TYPE_DECIMAL, mysql.MYSQL_TYPE_NEWDECIMAL:
		return types.Numeric
	case mysql.MYSQL_TYPE_DATE:
		return types.Date
	case mysql.MYSQL_TYPE_DATETIME, mysql.MYSQL_TYPE_TIMESTAMP:
		return types.DateTime
	case mysql.MYSQL_TYPE_TIME:
		return types.Time
	}
	return types.String
}

// Argument returns a parameter of the running COM_STMT_EXECUTE.
func (p *Statement) Argument(i int, settings *vars.Settings) Argument {
	codes := settings.Codes
	p.isConverted = codes != nil
	if codes == nil {
		return argumentOf(&p.binding.Parameters[i], settings.Charsets.Client)
	}
	a := argumentOf(&p.binding.Parameters[i], codes.Collation)
	if !a.Type.Collation.Foreign() {
		return a
	}
	if decoded, exact := codes.Decode(a.Bytes); exact {
		a.Bytes, a.Type.Collation = decoded, settings.Charsets.Client
	} else {
		a.Type.Collation = types.Binary
	}
	return a
}

func argumentOf(p *wire.Parameter, client types.Collation) (a Argument) {
	a.Type.Kind, a.Null = KindOf(p.Type), p.Null
	switch kind := a.Type.Kind; {
	case p.Null:
	case kind == types.Int:
		a.Int = p.Int()
		if p.Unsigned {
			a.Type.Kind = types.Uint
		}
	case kind == types.Double:
		a.Float = p.Float()
	case kind.IsTemporal():
		a.Bytes = p.AppendTemporal(nil)
	case mysql.MYSQL_TYPE_TINY_BLOB <= p.Type && p.Type <= mysql.MYSQL_TYPE_BLOB:
		a.Bytes, a.Type.Collation = p.Data, types.Binary
	default:
		a.Bytes, a.Type.Collation = p.Data, client
	}
	return a
}

var numberPattern = regexp.MustCompile(`^[-+]?(\d{1,65}(\.\d{0,30})?|\.\d{1,30})([eE][-+]?\d{1,2})?$`)

// appendArgument writes a literal that means what the argument would as a parameter, for which MySQL
// has derived a type from the statement. Where it can it writes a single token, which plans do not depend on.
func appendArgument(dst []byte, a Argument, m marker, derived *wire.Column, settings *vars.Settings) ([]byte, error) {
	wanted := KindOf(derived.Type)
	switch {
	case a.Variable != "":
		return append(append(dst, '@'), lex.QuoteName(a.Variable)...), nil
	case m.isLimit:
		return appendCount(dst, a)
	case a.Null:
		return append(dst, "NULL"...), nil
	}
	if a.Type.Kind == types.Numeric && a.Bytes == nil {
		a.Bytes = a.AppendText(nil)
	}
	m.inSelectList = m.inSelectList && !settings.Mode.MariaDB // which derives no types
	wantsNumber := wanted.IsNumber() && derived.Type != mysql.MYSQL_TYPE_YEAR
	if (m.inSelectList || m.function != "" || m.isCompared && wanted == types.Time) && !settings.Mode.MariaDB {
		if written, ok := appendTemporal(dst, a, m, derived, settings); ok {
			return written, nil
		}
	}
	switch kind := a.Type.Kind; {
	case kind == types.Double:
		if math.IsInf(a.Float, 0) || math.IsNaN(a.Float) {
			return nil, sqlerr.New(mysql.ER_DATA_OUT_OF_RANGE, "DOUBLE value is out of range in '?'")
		}
		return a.AppendSQL(dst), nil
	case kind.IsInteger():
		var digits [20]byte
		return appendNumber(dst, types.AppendInteger(digits[:0], a.Int, &types.Type{Kind: kind}), m, wanted), nil
	case (kind == types.Numeric || kind == types.String && wantsNumber) && numberPattern.Match(a.Bytes):
		return appendNumber(dst, a.Bytes, m, wanted), nil
	case kind.IsTemporal() && (m.inSelectList || kind != wanted):
		return append(appendString(append(dst, "CAST("...), a, derived, settings), temporalCasts[kind]...), nil
	case m.beforeString:
		return append(appendString(append(dst, '('), a, derived, settings), ')'), nil
	}
	return appendString(dst, a, derived, settings), nil
}

var temporalCasts = map[types.Kind]string{
	types.Date: " AS DATE)", types.DateTime: " AS DATETIME(6))", types.Time: " AS TIME(6))",
}

func appendCount(dst []byte, a Argument) ([]byte, error) {
	switch kind := a.Type.Kind; {
	case a.Null:
		return append(dst, '0'), nil
	case kind == types.Uint || kind == types.Int && a.Int >= 0:
		return strconv.AppendUint(dst, uint64(a.Int), 10), nil
	case kind == types.Int:
		return nil, sqlerr.New(mysql.ER_DATA_OUT_OF_RANGE,
			"signed integer value is out of range in 'mysqld_stmt_execute'")
	case kind == types.String:
		if n, err := strconv.ParseUint(string(a.Bytes), 10, 64); err == nil {
			return strconv.AppendUint(dst, n, 10), nil
		}
	}
	return nil, sqlerr.New(mysql.ER_WRONG_ARGUMENTS, "Incorrect arguments to mysqld_stmt_execute")
}

// appendNumber writes the text of a number. In a select list, it gets the wider type that its marker has.
func appendNumber(dst, text []byte, m marker, wanted types.Kind) []byte {
	exact := !bytes.ContainsAny(text, "eE")
	switch {
	case m.startsSortKey:
		return append(append(append(dst, "(0+"...), text...), ')')
	case m.inSelectList && exact && (wanted == types.Numeric || wanted == types.Int && bytes.ContainsRune(text, '.')):
		return append(append(append(dst, "CAST("...), text...), " AS DECIMAL(65,30))"...)
	case exact && wanted == types.Double && m.inSelectList:
		return append(append(dst, text...), "e0"...)
	}
	return append(dst, text...)
}

// maxHexArgument is the size of the longest binary string that may be a key. Longer ones are not written in hex, which
// doubles their size.
const maxHexArgument = 3072

func appendString(dst []byte, a Argument, derived *wire.Column, settings *vars.Settings) []byte {
	client, collation := settings.Charsets.Client, a.Type.Collation
	isText := collation != types.Binary && collation.WellFormed(a.Bytes) == len(a.Bytes)
	switch {
	case !a.Type.Kind.IsText() && types.IsASCII(a.Bytes),
		isText && types.SameBytes(a.Bytes, collation, client) && types.SameBytes(a.Bytes, client, collation):
	case isText:
		return a.AppendSQL(dst)
	case len(a.Bytes) <= maxHexArgument && KindOf(derived.Type) == types.String:
		return append(hex.AppendEncode(append(dst, "X'"...), a.Bytes), '\'')
	default:
		dst = append(dst, "_binary"...)
	}
	return lex.AppendQuoted(dst, a.Bytes, settings.Mode)
}
