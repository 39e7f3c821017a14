package types

import (
	"bytes"
	"fmt"
	"slices"
	"strconv"
	"time"

	"github.com/shoal-sql/shoal/internal/exactjson"
)

// A value is read from a node as a field: the text of a read expression, or nil for NULL. A literal made from the field
// stores the same value again. There are two pairs of read expression and literal, and a field of one pair must not be
// given to the other:
//
//   - [Type.ExactSQL] and [Type.FieldSQL] work under a client's settings, whatever those are.
//   - [Type.CopySQL] and [Type.AppendCopied] are for Shoal's own connections, which convert no results
//     and allow backslash escapes.

// TextSQL returns a literal of UTF-8 text that parses the same in every character set and sql_mode.
func TextSQL(text string) string { return introducedHex("utf8mb4", []byte(text)) }

// StringSQL is like [TextSQL] for text in any character set. It leaves plain ASCII readable.
func StringSQL(charset string, text []byte) string {
	if charset == "utf8mb3" {
		charset = "utf8mb4" // naming utf8mb3 raises a deprecation warning
	}
	if slices.ContainsFunc(text, func(c byte) bool { return c < ' ' || c > '~' || c == '\\' || c == '\'' }) {
		return introducedHex(charset, text)
	}
	return "_" + charset + " '" + string(text) + "'"
}

func introducedHex(charset string, text []byte) string {
	return fmt.Sprintf("_%s X'%X'", charset, text)
}

// ExactSQL returns the expression that reads an operand of this type exactly, in a form that no setting of
// the connection changes.
func (t Type) ExactSQL(operand string) string {
	switch {
	case t.Kind == JSON:
		return exactjson.Packed(operand)
	case t.Kind == Float || t.Kind == Double:
		operand = asDouble(operand)
	case t.Kind.IsNumber():
		operand += " + 0"
	case t.Kind == Timestamp:
		operand = "UNIX_TIMESTAMP(" + operand + ")"
	case t.Has(FixedLength) && t.Collation != Binary:
		operand = "RTRIM(" + operand + ")" // undoes PAD_CHAR_TO_FULL_LENGTH
	}
	return "CAST(" + operand + " AS BINARY)"
}

// asDouble is needed because a FLOAT's own text has only six digits.
func asDouble(operand string) string { return "CAST(" + operand + " AS DOUBLE)" }

// FieldSQL returns the literal for a field of [Type.ExactSQL], to store it or to compare a column with it.
// For a document that [exactjson.Literal] refuses, it returns SQL that a node rejects.
func (t Type) FieldSQL(field []byte) string {
	switch {
	case field == nil:
		return "NULL"
	case t.Kind.Storage() == InFloats && !bytes.ContainsRune(field, 'e'):
		return string(field) + "e0"
	case t.Kind.IsNumber():
		return string(field)
	case t.Kind == Timestamp && IsZeroTimestamp(field):
		return "'0000-00-00 00:00:00'"
	case t.Kind == Timestamp:
		return "FROM_UNIXTIME(" + string(field) + ")"
	case t.Kind.IsTemporal():
		return "'" + string(field) + "'"
	case t.Kind == JSON:
		if sql, err := exactjson.Literal(field); err == nil {
			return sql
		}
		return "CAST('' AS JSON)"
	}
	return StringSQL(t.Collation.Charset(), field)
}

// IsZeroTimestamp reports whether a field of a TIMESTAMP is NULL or the zero date, which are no instants.
func IsZeroTimestamp(field []byte) bool { return len(bytes.Trim(field, "0.")) == 0 }

// InstantSQL returns the literal that stores a field of a TIMESTAMP in any time zone. That of [Type.FieldSQL] becomes
// the earlier instant in an hour that the zone repeats. Only MySQL reads this form.
func InstantSQL(field []byte) string {
	whole, _, _ := bytes.Cut(field, []byte("."))
	seconds, err := strconv.ParseInt(string(whole), 10, 64)
	if err != nil || IsZeroTimestamp(field) {
		return Type{Kind: Timestamp}.FieldSQL(field)
	}
	return "'" + time.Unix(seconds, 0).UTC().Format(time.DateTime) + string(field[len(whole):]) + "+00:00'"
}

// CollatedFieldSQL is like [Type.FieldSQL], but keeps a string's collation where no column supplies it.
func (t Type) CollatedFieldSQL(field []byte) string {
	sql := t.FieldSQL(field)
	if field == nil || !t.Kind.IsText() || t.Collation == Binary {
		return sql
	}
	return fmt.Sprintf("(CONVERT(%s USING %s) COLLATE %s)", sql, t.Collation.Charset(), t.Collation.Name())
}

// CopySQL returns the expression that reads an operand of this type for a copy to another node.
func (t Type) CopySQL(operand string) string {
	switch t.Kind {
	case Enum, Set, Bit, Year:
		return "CAST(" + operand + " AS UNSIGNED)"
	case JSON:
		return exactjson.Packed(operand)
	}
	return t.DistinctSQL(operand)
}

// DistinctSQL returns an expression whose text differs between any two values of an operand of this type.
func (t Type) DistinctSQL(operand string) string {
	switch t.Kind {
	case Float, Double:
		return asDouble(operand)
	case Timestamp:
		return "UNIX_TIMESTAMP(" + operand + ")"
	}
	return operand
}

// AppendCopied appends the literal that stores a field of [Type.CopySQL] again. The field is not NULL.
func (t Type) AppendCopied(sql, field []byte) ([]byte, error) {
	switch kind := t.Kind; {
	case kind == Int, kind == Uint, kind == Enum, kind == Set, kind == Bit, kind == Year:
		return append(sql, field...), nil
	case kind == Timestamp:
		return append(sql, t.FieldSQL(field)...), nil
	case kind == JSON:
		literal, err := exactjson.Literal(field)
		return append(sql, literal...), err
	case kind == Float, kind == Double, kind == Numeric, kind.IsTemporal():
		return appendEscaped(sql, field), nil
	}
	// A column takes a binary string to be in its own character set.
	return appendEscaped(append(sql, "_binary"...), field), nil
}

// AppendCopiedKey appends a literal that a column compares equal to a field of [Type.CopySQL]. The field is
// not NULL, and the literal has no comma.
func (t Type) AppendCopiedKey(sql, field []byte) []byte {
	switch {
	case t.Kind == String:
		return append(sql, introducedHex(t.Collation.Charset(), field)...)
	case t.Kind == Timestamp:
		return append(sql, t.FieldSQL(field)...)
	case t.Kind.IsTemporal() && t.Kind != Year:
		return appendEscaped(sql, field)
	case t.Kind == Float || t.Kind == Double:
		return append(sql, asDouble("'"+string(field)+"'")...)
	}
	return append(sql, field...)
}

func appendEscaped(sql, text []byte) []byte {
	sql = append(sql, '\'')
	for _, c := range text {
		if c == '\'' || c == '\\' {
			sql = append(sql, '\\')
		}
		sql = append(sql, c)
	}
	return append(sql, '\'')
}
