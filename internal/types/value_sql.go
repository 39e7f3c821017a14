package types

import (
	"encoding/hex"
	"fmt"
	"math"
	"strconv"
)

// AppendSQL appends a literal of the value's kind and scale that is safe as an operand. It is plain ASCII without a
// backslash, so it parses the same in every character set and sql_mode.
//
// A DECIMAL shows its hidden digits. A date that is not in the calendar becomes a string, because
// the usual sql_mode allows no literal for it.
func (v Value) AppendSQL(dst []byte) []byte {
	if v.Null {
		return append(dst, "NULL"...)
	}
	switch t := v.Type; t.Kind {
	case Int:
		if t.Has(Boolean) && uint64(v.Int) <= 1 {
			return append(dst, [...]string{"FALSE", "TRUE"}[v.Int]...)
		}
		return strconv.AppendInt(dst, v.Int, 10)
	case Uint:
		if v.Int < 0 {
			return strconv.AppendUint(dst, uint64(v.Int), 10)
		}
		return fmt.Appendf(dst, "CAST(%d AS UNSIGNED)", v.Int)
	case Year:
		return fmt.Appendf(dst, "CAST(%d AS YEAR)", v.Int)
	case Bit:
		return fmt.Appendf(dst, "b'%0*b'", int(t.Length), uint64(v.Int))
	case Float:
		return append(appendDoubleSQL(append(dst, "CAST("...), v.Float), " AS FLOAT)"...)
	case Double:
		return appendDoubleSQL(dst, v.Float)
	case Numeric:
		return appendDecimalSQL(dst, v.Decimal, t)
	case Date, DateTime, Timestamp, Time:
		return append(AppendInteger(append(append(dst, v.temporalKeyword()...), '\''), v.Int, &t), '\'')
	case JSON:
		return append(appendStringSQL(append(dst, "CAST("...), v.Bytes, Utf8mb4Bin), " AS JSON)"...)
	case Geometry:
		return appendIntroduced(dst, v.Bytes, Binary)
	}
	if v.Type.Has(BinaryLiteral) {
		return appendHexSQL(dst, v.Bytes)
	}
	return appendStringSQL(dst, v.Bytes, v.Type.Collation)
}

func (v Value) temporalKeyword() string {
	switch {
	case v.Type.Kind == Time:
		return "TIME"
	case !Moment(v.Int).IsRealDay():
		return ""
	case v.Type.Kind == Date:
		return "DATE"
	}
	return "TIMESTAMP"
}

func appendDoubleSQL(dst []byte, f float64) []byte {
	if size := math.Abs(f); size == 0 || 1e-5 < size && size < 1e15 {
		return append(strconv.AppendFloat(dst, f, 'f', -1, 64), "e0"...)
	}
	return strconv.AppendFloat(dst, f, 'e', -1, 64)
}

func appendDecimalSQL(dst []byte, d Decimal, t Type) []byte {
	d = d.Trim(int(t.Scale))
	d = d.Round(max(d.Scale(), int(t.Scale)), TowardZero)
	if d.Scale() > 0 || d.IntegerDigits() > len("18446744073709551615") {
		return d.AppendText(dst)
	}
	return fmt.Appendf(dst, "CAST(%s AS DECIMAL(%d))", d, min(max(int(t.Length), d.IntegerDigits(), 1), MaxPrecision))
}

func isPlain(text []byte, c Collation) bool {
	for _, b := range text {
		if b < ' ' || b > '~' || b == '\\' {
			return false
		}
	}
	return c != Binary && c.KeepsASCII()
}

func appendStringSQL(dst, text []byte, c Collation) []byte {
	if !isPlain(text, c) {
		return appendIntroduced(dst, text, c)
	}
	dst = append(dst, '\'')
	for _, b := range text {
		dst = append(dst, b)
		if b == '\'' {
			dst = append(dst, b)
		}
	}
	return append(dst, '\'')
}

func appendIntroduced(dst, text []byte, c Collation) []byte {
	if c == 0 {
		c = Utf8mb4Default
	} else if c.Foreign() {
		return append(appendIntroduced(append(dst, "CONVERT("...), text, Utf8mb4Default), " USING "+c.Charset()+")"...)
	}
	return appendHexSQL(append(append(append(dst, '_'), c.Charset()...), ' '), text)
}

func appendHexSQL(dst, raw []byte) []byte {
	return append(hex.AppendEncode(append(dst, "X'"...), raw), '\'')
}

// AppendSQLIn is [Value.AppendSQL] for a connection of the given collation. A string also keeps its
// collation and, as far as SQL can say it, its coercibility.
func (v Value) AppendSQLIn(dst []byte, connection Collation) []byte {
	t := v.Type
	if v.Null || !t.Kind.IsText() || t.Has(BinaryLiteral) || t.Collation == 0 {
		return v.AppendSQL(dst)
	}
	charset := t.Collation.Charset()
	byDefault, _ := DefaultCollation(charset)
	spelled := t.Collation
	if t.Collation == connection && charset == "utf8mb3" && t.Coercibility != Explicit {
		byDefault, spelled = 0, Utf8mb4Default // naming utf8mb3 raises a deprecation warning
	}
	wrap := func(before, after string) []byte {
		return append(appendIntroduced(append(dst, before...), v.Bytes, spelled), after...)
	}
	if t.Coercibility > Implicit {
		switch {
		case t.Collation == connection && isPlain(v.Bytes, connection):
			return v.AppendSQL(dst)
		case t.Collation == byDefault:
			return wrap("", "")
		case t.Collation == connection:
			return wrap("REPLACE('.', '.', ", ")") // the result is collated like the first argument
		}
	} else if t.Coercibility != Explicit {
		switch {
		case t.Collation == byDefault:
			return wrap("CONVERT(", " USING "+charset+")")
		case t.Collation == connection:
			return wrap("CAST(", " AS CHAR)")
		case t.Collation.Name() == charset+"_bin":
			return wrap("CAST(", " AS CHAR CHARACTER SET "+charset+" BINARY)")
		}
	}
	return wrap("(", " COLLATE `"+t.Collation.Name()+"`)")
}

// Position returns the value as a point on a line, for estimating the size of a range: a number
// itself, days for a date and seconds for a time. It reports false for NULL and for other kinds.
func (v Value) Position() (float64, bool) {
	if v.Null {
		return 0, false
	}
	switch v.Type.Kind {
	case Int, Year:
		return float64(v.Int), true
	case Uint, Bit:
		return float64(uint64(v.Int)), true
	case Float, Double:
		return v.Float, true
	case Numeric:
		return v.Decimal.Float64(), true
	case Date, DateTime, Timestamp:
		return float64(Moment(v.Int).DayNumber()) + float64(Moment(v.Int).Clock())/float64(Day), true
	case Time:
		return float64(v.Int) / float64(Second), true
	}
	return 0, false
}
