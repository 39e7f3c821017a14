package lex

import (
	"bytes"
	"encoding/hex"
	"math"
	"strconv"

	"github.com/go-mysql-org/go-mysql/mysql"

	"github.com/shoal-sql/shoal/internal/sqlerr"
	"github.com/shoal-sql/shoal/internal/types"
)

// Charsets says how the bytes of a string literal are to be read.
type Charsets struct {
	Client     types.Collation // character_set_client
	Connection types.Collation // collation_connection
}

// Value returns the value of literal token i, which may share the statement's memory. Statements of
// one fingerprint give values of one kind and scale.
func (t *Text) Value(i int, charsets Charsets) (types.Value, error) {
	raw := t.Raw(i)
	switch t.Kind(i) {
	case String:
		text := types.Transcode(t.Unquoted(i), charsets.Client, charsets.Connection)
		return types.Value{Type: types.StringType(len(text), charsets.Connection, types.Coercible), Bytes: text}, nil
	case Hex, Bits:
		data, ok := binaryLiteral(t.Kind(i), raw)
		if !ok {
			return types.Value{}, t.SyntaxError(i)
		}
		typ := types.StringType(len(data), types.Binary, types.Coercible)
		typ.Traits = types.BinaryLiteral
		return types.Value{Type: typ, Bytes: data}, nil
	case Integer:
		if n, kind := integer(raw); kind != types.Numeric {
			return types.Value{Type: types.Type{Kind: kind, Length: uint32(len(raw))}, Int: int64(n)}, nil
		}
		return decimal(raw)
	case Decimal:
		return decimal(raw)
	}
	f, err := strconv.ParseFloat(string(raw), 64)
	if err != nil {
		return types.Value{}, sqlerr.New(mysql.ER_ILLEGAL_VALUE_FOR_TYPE,
			"Illegal double '%.192s' value found during parsing", raw)
	}
	return types.Value{Type: types.DoubleType, Float: f}, nil
}

// CheckLiterals returns the error of the first literal that has no value, such as 1e999.
func (t *Text) CheckLiterals() error {
	const safeDigits = 20
	for _, i := range t.Literals {
		if kind := t.Kind(int(i)); kind == String || kind == Integer && len(t.Raw(int(i))) <= safeDigits {
			continue
		}
		if _, err := t.Value(int(i), Charsets{}); err != nil {
			return err
		}
	}
	return nil
}

// Unquoted returns the bytes of string token i, which may share the statement's memory.
func (t *Text) Unquoted(i int) []byte {
	return t.Mode.unquote(t.Raw(i), !t.Mode.NoBackslashEscapes)
}

// integer returns the narrowest kind that holds the digits, and their value unless that is Numeric.
func integer(digits []byte) (uint64, types.Kind) {
	var n uint64
	for _, c := range digits {
		digit := uint64(c - '0')
		if n > (math.MaxUint64-digit)/10 {
			return 0, types.Numeric
		}
		n = 10*n + digit
	}
	if n > math.MaxInt64 {
		return n, types.Uint
	}
	return n, types.Int
}

func decimal(raw []byte) (types.Value, error) {
	d, ok := types.ParseDecimal(raw)
	if !ok {
		return types.Value{}, sqlerr.Unsupported("a number of %d digits", len(raw))
	}
	whole, fraction, _ := bytes.Cut(raw, []byte{'.'})
	precision := max(len(bytes.TrimLeft(whole, "0")), 1) + len(fraction)
	return types.Value{Type: types.DecimalType(precision, len(fraction)), Decimal: d}, nil
}

func binaryLiteral(kind Kind, raw []byte) ([]byte, bool) {
	digits, quoted := bytes.CutSuffix(raw[2:], []byte{'\''})
	if kind == Hex {
		if len(digits)%2 == 1 && !quoted {
			digits = append([]byte{'0'}, digits...)
		}
		data, err := hex.AppendDecode(nil, digits)
		return data, err == nil
	}
	data := make([]byte, (len(digits)+7)/8)
	for i, c := range digits {
		if !isBit(c) {
			return nil, false
		}
		bit := len(digits) - 1 - i
		data[len(data)-1-bit/8] |= (c - '0') << (bit % 8)
	}
	return data, true
}
