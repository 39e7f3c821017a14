// Package exactjson takes JSON documents out of MySQL and puts them back unchanged.
//
// A document's text does not tell a DECIMAL from a DOUBLE, or a date from a string. So a document
// travels packed: its text and then, if it has such lossy scalars, a newline and a list of them. Two
// documents pack alike only if they are the same. The SQL made here means the same in every character
// set and sql_mode.
package exactjson

import (
	"bytes"
	"encoding/json"
	"fmt"
	"strings"

	"github.com/shoal-sql/shoal/internal/sqlerr"
)

// Depth is the assignment under which [Packed] can walk any document, whose levels are at most 100.
const Depth = "cte_max_recursion_depth=1000"

// lossyScalars lists the path, type and text of each value in a document that its text would not bring
// back: a decimal, a date, a binary string, or a double that MySQL's JSON parser rounds.
const lossyScalars = `(WITH RECURSIVE shoal_walk (shoal_path, shoal_value) AS (
		SELECT CAST('$' AS CHAR(100000) CHARSET utf8mb4), {document}
		UNION ALL
		SELECT CONCAT(shoal_path, shoal_step), JSON_EXTRACT(shoal_value, CONCAT(_utf8mb4'$', shoal_step))
		FROM shoal_walk, LATERAL (
			SELECT IF(JSON_TYPE(shoal_value) = 'OBJECT', CONCAT(_utf8mb4'.', shoal_item),
				CONCAT(_utf8mb4'[', shoal_place - 1, _utf8mb4']')) shoal_step
			FROM JSON_TABLE(
				CASE JSON_TYPE(shoal_value) WHEN 'OBJECT' THEN JSON_KEYS(shoal_value) WHEN 'ARRAY' THEN shoal_value END,
				_utf8mb4'$[*]' COLUMNS (shoal_place FOR ORDINALITY, shoal_item JSON PATH _utf8mb4'$')) items) steps)
	SELECT JSON_ARRAYAGG(JSON_ARRAY(shoal_path, JSON_TYPE(shoal_value), JSON_UNQUOTE(shoal_value))) FROM shoal_walk
	WHERE CASE WHEN JSON_TYPE(shoal_value) IN ('OBJECT', 'ARRAY', 'STRING', 'BOOLEAN', 'NULL') THEN FALSE
		ELSE JSON_TYPE(CAST(CAST(shoal_value AS CHAR) AS JSON)) <> JSON_TYPE(shoal_value)
			OR CAST(CAST(shoal_value AS CHAR) AS JSON) <> shoal_value END)`

// IsPlain returns the condition that a JSON column's text tells all about it.
func IsPlain(column string) string {
	return strings.ReplaceAll(lossyScalars, "{document}", column) + " IS NULL"
}

// Packed returns SQL for a JSON column's packed document. It is empty if that exceeds max_allowed_packet.
func Packed(column string) string {
	return fmt.Sprintf("IF(%s IS NULL, NULL, IFNULL(CAST(CONCAT_WS(_utf8mb4 X'0A', %[1]s, %s) AS BINARY), _binary''))",
		column, strings.ReplaceAll(lossyScalars, "{document}", column))
}

// Literal returns SQL for a packed document, or error 1235 if there is none.
func Literal(packed []byte) (string, error) {
	text, list, lossy := bytes.Cut(packed, []byte{'\n'})
	if len(text) == 0 {
		return "", sqlerr.Unsupported("moving a JSON document that is longer than max_allowed_packet")
	}
	if !lossy {
		return "CAST(" + quote(string(text)) + " AS JSON)", nil
	}
	var scalars [][3]string
	if err := json.Unmarshal(list, &scalars); err != nil {
		return "", err
	}
	arguments := []string{quote(string(text))}
	for _, scalar := range scalars {
		value, err := ScalarLiteral(scalar[1], scalar[2])
		if err != nil {
			return "", err
		}
		arguments = append(arguments, quote(scalar[0]), value)
	}
	return "JSON_REPLACE(" + strings.Join(arguments, ",") + ")", nil
}

// Varbinary begins the text of the only kind of binary string that SQL can put in a document.
const Varbinary = "base64:type15:"

var casts = map[string]string{
	"INTEGER": "SIGNED", "UNSIGNED INTEGER": "UNSIGNED", "DOUBLE": "DOUBLE", "DATE": "DATE", "DATETIME": "DATETIME(6)",
	"TIME": "TIME(6)",
}

// ScalarLiteral returns SQL for a value, given its JSON_TYPE and its unquoted text.
func ScalarLiteral(kind, text string) (string, error) {
	cast := casts[kind]
	_, fraction, _ := strings.Cut(text, ".")
	if kind == "DECIMAL" {
		cast = fmt.Sprintf("DECIMAL(65, %d)", len(fraction))
	}
	if encoded, isVarbinary := strings.CutPrefix(text, Varbinary); isVarbinary {
		return "FROM_BASE64(" + quote(encoded) + ")", nil
	}
	if kind == "TIMESTAMP" { // which no expression is, but only a column
		return "(SELECT CAST(shoal_stamp AS JSON) FROM JSON_TABLE(JSON_ARRAY(" + quote(text) +
			"), _utf8mb4'$[0]' COLUMNS (shoal_stamp TIMESTAMP(6) PATH _utf8mb4'$' ERROR ON ERROR)) shoal_stamps)", nil
	} else if cast == "" {
		return "", sqlerr.Unsupported("moving a JSON document that holds a %s value", kind)
	}
	return "CAST(" + quote(text) + " AS " + cast + ")", nil
}

func quote(text string) string {
	if strings.ContainsFunc(text, func(c rune) bool { return c < ' ' || c > '~' || c == '\\' || c == '\'' }) {
		return fmt.Sprintf("_utf8mb4 X'%X'", text)
	}
	return "_utf8mb4'" + text + "'"
}
