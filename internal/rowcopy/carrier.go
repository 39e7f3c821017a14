package rowcopy

import (
	"github.com/shoal-sql/shoal/internal/exactjson"
	"github.com/shoal-sql/shoal/internal/schema"
	"github.com/shoal-sql/shoal/internal/types"
)

// carrier takes a column's values from one node to another without loss.
type carrier struct {
	// output reads a value, and is NULL if that is.
	output string
	// appendSQL appends what stores the value again, given its output.
	appendSQL func(sql []byte, field []byte) ([]byte, error)
	// print is an expression whose text differs between any two values.
	print string
}

// carrierOf returns the carrier for a column, whose value the SQL in name gives.
func carrierOf(column *schema.Column, name string) carrier {
	quoted := func(introducer string) func([]byte, []byte) ([]byte, error) {
		return func(sql []byte, field []byte) ([]byte, error) {
			return appendString(sql, introducer, field), nil
		}
	}
	switch kind := column.Type.Kind; {
	case kind == types.Float || kind == types.Double:
		// A FLOAT's own text has only six digits.
		exact := "CAST(" + name + " AS DOUBLE)"
		return carrier{exact, quoted(""), exact}
	case kind == types.Int || kind == types.Uint:
		return carrier{name, appendBare, name}
	case kind == types.Enum || kind == types.Set || kind == types.Bit || kind == types.Year:
		return carrier{"CAST(" + name + " AS UNSIGNED)", appendBare, name}
	case kind == types.JSON:
		return carrier{exactjson.Packed(name), appendJSON, name}
	case kind == types.Numeric || kind.IsTemporal():
		return carrier{name, quoted(""), name}
	}
	return carrier{name, quoted("_binary"), name} // a column takes binary strings as its own character set
}

func appendBare(sql []byte, field []byte) ([]byte, error) { return append(sql, field...), nil }

func appendString(sql []byte, introducer string, text []byte) []byte {
	sql = append(append(sql, introducer...), '\'')
	for _, c := range text {
		if c == '\'' || c == '\\' {
			sql = append(sql, '\\')
		}
		sql = append(sql, c)
	}
	return append(sql, '\'')
}

func appendJSON(sql []byte, field []byte) ([]byte, error) {
	literal, err := exactjson.Literal(field)
	return append(sql, literal...), err
}
