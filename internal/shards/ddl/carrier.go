package ddl

import (
	"encoding/json"
	"fmt"
	"strings"

	"github.com/shoal-sql/shoal/internal/schema"
	"github.com/shoal-sql/shoal/internal/sqlerr"
	"github.com/shoal-sql/shoal/internal/sqlparse/lex"
	"github.com/shoal-sql/shoal/internal/types"
)

// carrier takes a column's values from one node to another without loss.
type carrier struct {
	// outputs read a value. The first is NULL if the value is.
	outputs []string
	// appendSQL appends what stores the value again, given the fields from its first output on.
	appendSQL func(sql []byte, fields [][]byte) ([]byte, error)
	// print is an expression whose text differs between any two values.
	print string
}

func carrierOf(column *schema.Column) carrier {
	name := lex.QuoteName(column.Name)
	quoted := func(introducer string) func([]byte, [][]byte) ([]byte, error) {
		return func(sql []byte, fields [][]byte) ([]byte, error) {
			return appendString(sql, introducer, fields[0]), nil
		}
	}
	switch kind := column.Type.Kind; {
	case kind == types.Float || kind == types.Double:
		// A FLOAT's own text has only six digits.
		exact := "CAST(" + name + " AS DOUBLE)"
		return carrier{[]string{exact}, quoted(""), exact}
	case kind == types.Int || kind == types.Uint:
		return carrier{[]string{name}, appendBare, name}
	case kind == types.Enum || kind == types.Set || kind == types.Bit || kind == types.Year:
		return carrier{[]string{"CAST(" + name + " AS UNSIGNED)"}, appendBare, name}
	case kind == types.JSON:
		return carrier{[]string{name, strings.ReplaceAll(lossyScalars, "{document}", name)}, appendJSON, name}
	case kind == types.Numeric || kind.IsTemporal():
		return carrier{[]string{name}, quoted(""), name}
	}
	return carrier{[]string{name}, quoted("_binary"), name} // a column takes binary strings as its own character set
}

func appendBare(sql []byte, fields [][]byte) ([]byte, error) { return append(sql, fields[0]...), nil }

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

// lossyScalars lists the path, type and text of each value in a document that its text would not bring
// back: a decimal, a date, a binary string, or a double that MySQL's JSON parser rounds.
const lossyScalars = `(WITH RECURSIVE shoal_walk (shoal_path, shoal_value) AS (
		SELECT CAST('$' AS CHAR(100000) CHARSET utf8mb4), {document}
		UNION ALL
		SELECT CONCAT(shoal_path, shoal_step), JSON_EXTRACT(shoal_value, CONCAT('$', shoal_step)) FROM shoal_walk, LATERAL (
			SELECT IF(JSON_TYPE(shoal_value) = 'OBJECT', CONCAT('.', shoal_item), CONCAT('[', shoal_place - 1, ']')) shoal_step
			FROM JSON_TABLE(CASE JSON_TYPE(shoal_value) WHEN 'OBJECT' THEN JSON_KEYS(shoal_value) WHEN 'ARRAY' THEN shoal_value END,
				'$[*]' COLUMNS (shoal_place FOR ORDINALITY, shoal_item JSON PATH '$')) items) steps)
	SELECT JSON_ARRAYAGG(JSON_ARRAY(shoal_path, JSON_TYPE(shoal_value), JSON_UNQUOTE(shoal_value))) FROM shoal_walk
	WHERE CASE WHEN JSON_TYPE(shoal_value) IN ('OBJECT', 'ARRAY', 'STRING', 'BOOLEAN', 'NULL') THEN FALSE
		ELSE JSON_TYPE(CAST(CAST(shoal_value AS CHAR) AS JSON)) <> JSON_TYPE(shoal_value) OR CAST(CAST(shoal_value AS CHAR) AS JSON) <> shoal_value END)`

var jsonCasts = map[string]string{
	"INTEGER": "SIGNED", "UNSIGNED INTEGER": "UNSIGNED", "DOUBLE": "DOUBLE", "DATE": "DATE", "DATETIME": "DATETIME(6)", "TIME": "TIME(6)",
}

// appendJSON appends a document's text, with each of its lossy scalars put back in its own type.
func appendJSON(sql []byte, fields [][]byte) ([]byte, error) {
	if fields[1] == nil {
		return appendString(sql, "_utf8mb4", fields[0]), nil
	}
	var scalars [][3]string
	if err := json.Unmarshal(fields[1], &scalars); err != nil {
		return nil, err
	}
	sql = appendString(append(sql, "JSON_REPLACE("...), "_utf8mb4", fields[0])
	for _, scalar := range scalars {
		path, kind, text := scalar[0], scalar[1], scalar[2]
		sql = append(appendString(append(sql, ','), "_utf8mb4", []byte(path)), ',')
		cast := jsonCasts[kind]
		if _, fraction, _ := strings.Cut(text, "."); kind == "DECIMAL" {
			cast = fmt.Sprintf("DECIMAL(65, %d)", len(fraction))
		}
		// SQL can make only this kind of binary string.
		if encoded, isVarbinary := strings.CutPrefix(text, "base64:type15:"); isVarbinary {
			sql = append(appendString(append(sql, "FROM_BASE64("...), "", []byte(encoded)), ')')
		} else if cast != "" {
			sql = append(appendString(append(sql, "CAST("...), "", []byte(text)), " AS "+cast+")"...)
		} else {
			return nil, sqlerr.Unsupported("moving a JSON document that holds a %s value, at %s", kind, path)
		}
	}
	return append(sql, ')'), nil
}
