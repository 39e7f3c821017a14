package functions

import (
	"bytes"
	"encoding/base64"
	"fmt"

	"github.com/go-mysql-org/go-mysql/mysql"

	"github.com/shoal-sql/shoal/internal/types"
)

var jsonType = types.Type{Kind: types.JSON, Collation: types.Utf8mb4Bin, Coercibility: types.Implicit}

func asJSON(t types.Type) types.Type {
	if t.Kind == types.JSON {
		return t
	}
	return jsonType
}

// KeepsKindInJSON reports whether a value's JSON text preserves its type. Dates and binary strings read back as plain
// strings, which MySQL orders differently.
func KeepsKindInJSON(t types.Type) bool {
	return t.Kind == types.Null || !t.Kind.IsTemporal() && rankOf(t).collation != types.Binary
}

func toJSON(from types.Type) func() Kernel {
	write := jsonWriter(from)
	if write == nil {
		return nil
	}
	return eachRow(func(r *row) { r.setBuilt(write(r.scratch[:0], r)) })
}

// jsonWriter returns how to append the first argument as a JSON scalar.
func jsonWriter(from types.Type) func([]byte, *row) []byte {
	plain := types.Type{Kind: from.Kind, Scale: types.MaxFraction}
	switch {
	case from.Has(types.Boolean):
		return func(dst []byte, r *row) []byte {
			return append(dst, [...]string{"false", "true"}[truth(r.int(0) != 0)]...)
		}
	case from.Kind == types.Year:
		plain.Kind = types.Uint
		fallthrough
	case from.Kind == types.Int, from.Kind == types.Uint:
		return func(dst []byte, r *row) []byte { return types.AppendInteger(dst, r.int(0), &plain) }
	case from.Kind.IsTemporal():
		return func(dst []byte, r *row) []byte {
			value := r.int(0)
			if plain.Kind == types.Time {
				value %= 32 * types.Hour // a document has five bits for the hour
			}
			return append(types.AppendInteger(append(dst, '"'), value, &plain), '"')
		}
	case from.Kind == types.Numeric:
		return func(dst []byte, r *row) []byte { return r.decimal(0).AppendText(dst) }
	case from.Kind.Storage() == types.InFloats:
		return func(dst []byte, r *row) []byte { return types.AppendJSONDouble(dst, r.float(0)) }
	case from.Kind == types.String && from.Collation == types.Binary:
		return opaqueWriter(from)
	case from.Kind.IsText() && from.Collation.Supported() && from.Collation.KeepsASCII():
		return func(dst []byte, r *row) []byte {
			return types.AppendJSONQuoted(dst, types.Transcode(r.bytes(0), from.Collation, types.Utf8mb4Bin))
		}
	}
	return nil
}

// opaqueWriter writes a binary string as MySQL does: in base64, after the code of its column type.
func opaqueWriter(from types.Type) func([]byte, *row) []byte {
	const bytesPerLine, longestVarbinary = 57, 65534
	code := mysql.MYSQL_TYPE_VARCHAR
	if from.Has(types.FixedLength) {
		code = mysql.MYSQL_TYPE_STRING
	} else if from.Length > longestVarbinary {
		return nil
	}
	prefix := fmt.Sprintf(`"base64:type%d:`, code)
	return func(dst []byte, r *row) []byte {
		raw := r.bytes(0)
		for dst = append(dst, prefix...); len(raw) > bytesPerLine; raw = raw[bytesPerLine:] {
			dst = append(base64.StdEncoding.AppendEncode(dst, raw[:bytesPerLine]), `\n`...)
		}
		return append(base64.StdEncoding.AppendEncode(dst, raw), '"')
	}
}

// jsonTruth compares a document with the number 0, as MySQL does in a condition.
func jsonTruth() Kernel {
	const implicitComparison = 3986
	var documents types.JSONComparer
	zero := []byte{'0'}
	return func(ctx *Context, out *types.Vector, args []*types.Vector, rows types.Sel) error {
		ctx.warn(implicitComparison,
			"Evaluating a JSON value in SQL boolean context does an implicit comparison against JSON integer 0")
		for _, i := range rows {
			out.Ints[i] = truth(documents.Compare(args[0].Bytes[args[0].Slot(i)], zero) != 0)
		}
		return nil
	}
}

func jsonDouble(r *row) float64 {
	const invalidValueForCast = 3156
	text := r.bytes(0)
	switch {
	case string(text) == "true":
		return 1
	case string(text) == "false":
		return 0
	case bytes.HasPrefix(text, []byte{'"'}):
		r.scratch, _ = types.AppendJSONUnquoted(r.scratch[:0], text)
		text = r.scratch
	}
	f, whole := parseDouble(text)
	if !whole {
		r.ctx.warn(invalidValueForCast, "Invalid JSON value for CAST to DOUBLE")
	}
	return f
}
