package dml

import (
	"bytes"
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/shoal-sql/shoal/internal/exactjson"
	"github.com/shoal-sql/shoal/internal/schema"
	"github.com/shoal-sql/shoal/internal/types"
	"github.com/shoal-sql/shoal/shards"
)

// image is a row as it is stored: a field for each column, and then one for each part of a global
// index that is not a whole column. A field is nil for NULL, and otherwise what [output] gives.
type image [][]byte

func sameField(a, b []byte) bool { return (a == nil) == (b == nil) && bytes.Equal(a, b) }

func (a image) differsAt(b image, fields []int) bool {
	return slices.ContainsFunc(fields, func(at int) bool { return !sameField(a[at], b[at]) })
}

func (a image) pick(fields []int) image {
	picked := make(image, len(fields))
	for i, at := range fields {
		picked[i] = a[at]
	}
	return picked
}

// key returns text that is equal for equal images.
func (a image) key() string {
	var key []byte
	for _, field := range a {
		if field != nil {
			key = append(append(strconv.AppendInt(key, int64(len(field)), 10), ':'), field...)
		}
		key = append(key, ',')
	}
	return string(key)
}

// output returns SQL for an operand's exact value, in a form that no setting of the connection changes.
func output(t types.Type, operand string) string {
	switch {
	case t.Kind == types.JSON:
		return exactjson.Packed(operand)
	case t.Kind == types.Float || t.Kind == types.Double:
		operand = "CAST(" + operand + " AS DOUBLE)"
	case t.Kind.IsNumber():
		operand += " + 0"
	case t.Kind == types.Timestamp:
		operand = "UNIX_TIMESTAMP(" + operand + ")"
	case t.Has(types.FixedLength) && t.Collation != types.Binary:
		operand = "RTRIM(" + operand + ")" // undoes PAD_CHAR_TO_FULL_LENGTH
	}
	return "CAST(" + operand + " AS BINARY)"
}

// literal returns SQL for a field, to store it or to compare a column with it.
func literal(t types.Type, field []byte) string {
	switch {
	case field == nil:
		return "NULL"
	case t.Kind.Storage() == types.InFloats && !bytes.ContainsRune(field, 'e'):
		return string(field) + "e0"
	case t.Kind.IsNumber():
		return string(field)
	case t.Kind == types.Timestamp && len(bytes.Trim(field, "0.")) == 0:
		return "'0000-00-00 00:00:00'"
	case t.Kind == types.Timestamp:
		return "FROM_UNIXTIME(" + string(field) + ")"
	case t.Kind.IsTemporal():
		return "'" + string(field) + "'"
	case t.Kind == types.JSON:
		if sql, err := exactjson.Literal(field); err == nil {
			return sql
		}
		return "CAST('' AS JSON)" // which a node rejects, should storable not have been asked
	}
	return stringLiteral(t.Collation.Charset(), field)
}

// storable fails if one of the rows has a document that SQL cannot write again.
func (l *layout) storable(rows []image) error {
	for _, column := range l.storedColumns() {
		for i := 0; i < len(rows) && l.table.Columns[column].Type.Kind == types.JSON; i++ {
			if field := rows[i][column]; field != nil {
				if _, err := exactjson.Literal(field); err != nil {
					return err
				}
			}
		}
	}
	return nil
}

// stringLiteral returns SQL for text that stays data in every character set and sql_mode.
func stringLiteral(charset string, text []byte) string {
	if charset == "utf8mb3" {
		charset = "utf8mb4" // naming the former earns a warning
	}
	if slices.ContainsFunc(text, func(c byte) bool { return c < ' ' || c > '~' || c == '\\' || c == '\'' }) {
		return fmt.Sprintf("_%s X'%X'", charset, text)
	}
	return "_" + charset + " '" + string(text) + "'"
}

// typedLiteral is like literal, but keeps a string's collation where no column supplies it.
func typedLiteral(t types.Type, field []byte) string {
	if field == nil || !t.Kind.IsText() || t.Collation == types.Binary {
		return literal(t, field)
	}
	return fmt.Sprintf("(CONVERT(%s USING %s) COLLATE %s)", literal(t, field), t.Collation.Charset(),
		t.Collation.Name())
}

// valueLiteral returns SQL that has the effect of a query's value. column is where it is stored as
// it is, or nil if it is part of an expression.
func valueLiteral(v types.Value, column *schema.Column) (string, error) {
	switch {
	case v.Null || v.Type.Kind != types.JSON:
		return scalarLiteral(v, column), nil
	case takesText(column):
		return stringLiteral("utf8mb4", v.Bytes), nil
	}
	return exactjson.Restore(v.Bytes)
}

// takesText reports whether a column keeps only the text of a document.
func takesText(column *schema.Column) bool { return column != nil && column.Type.Kind == types.String }

func scalarLiteral(v types.Value, column *schema.Column) string {
	t := v.Type
	toNumber, toText := column != nil && column.Type.Kind.IsNumber(), column != nil && column.Type.Kind.IsText()
	switch {
	case v.Null:
	case t.Kind == types.Uint && column != nil && (!toText || !t.Has(types.ZeroFill)),
		t.Kind == types.Bit && !toText, t.Kind == types.Year && toNumber:
		return strconv.FormatUint(uint64(v.Int), 10)
	case t.Has(types.ZeroFill) && toText:
		return stringLiteral("utf8mb4", v.AppendText(nil))
	case t.Members != nil && toNumber:
		return strconv.FormatUint(memberNumber(v), 10)
	case t.Kind.IsText() && t.Collation.Foreign():
		return stringLiteral("utf8mb4", v.Bytes)
	case t.Kind.IsText() && !t.Has(types.BinaryLiteral):
		return stringLiteral(t.Collation.Charset(), v.Bytes)
	}
	return string(v.AppendSQL(nil))
}

// memberNumber returns an ENUM or SET as a number.
func memberNumber(v types.Value) (n uint64) {
	if v.Type.Kind == types.Enum {
		return uint64(slices.Index(*v.Type.Members, string(v.Bytes)) + 1)
	}
	for member := range strings.SplitSeq(string(v.Bytes), ",") {
		if at := slices.Index(*v.Type.Members, member); at >= 0 {
			n |= 1 << at
		}
	}
	return n
}

// plainField returns the field that a column has after v is written to it, if there is only one way
// to read v. It may differ from the stored one in ways that neither a comparison nor the hash sees.
func plainField(column *schema.Column, v types.Value) ([]byte, bool) {
	stored, ok := schema.StoredKey(column, v)
	switch {
	case !ok || stored.Null:
		return nil, ok
	case stored.Type.Kind == types.Bit:
		return strconv.AppendUint(nil, uint64(stored.Int), 10), true
	case stored.Type.Has(types.FixedLength) && stored.Type.Collation != types.Binary:
		return append([]byte{}, bytes.TrimRight(stored.Bytes, " ")...), true
	}
	return stored.AppendText([]byte{}), true
}

// keyValue returns a field as [schema.Table.Bucket] wants it, unless only a node can hash it.
func keyValue(column *schema.Column, field []byte) (types.Value, bool) {
	t := column.Type
	switch {
	case field == nil:
		return types.NullValue(t), true
	case t.Kind.IsText():
		t.Kind = types.String
		return schema.LookupKey(t, types.Value{Type: t, Bytes: field})
	case t.Kind == types.Int:
		n, err := strconv.ParseInt(string(field), 10, 64)
		return types.IntValue(n), err == nil
	case t.Kind.IsInteger():
		n, err := strconv.ParseUint(string(field), 10, 64)
		return types.UintValue(n), err == nil
	case t.Kind == types.Timestamp:
		t = types.DecimalType(20, int(t.Scale))
	}
	t.Traits = 0
	vector := types.NewVector(t, 1)
	err := vector.ParseText(0, field)
	return vector.Value(0), err == nil
}

// owner returns the node that a row belongs on, which is the home node unless the table is sharded.
func (l *layout) owner(ctx context.Context, row image) (int, error) {
	table := l.table
	if table.Placement != schema.Sharded {
		return schema.SingleOwner, nil
	}
	key, hashable := make([]types.Value, len(table.ShardKey)), true
	for i := 0; i < len(key) && hashable; i++ {
		key[i], hashable = keyValue(&table.Columns[table.ShardKey[i]], row[table.ShardKey[i]])
	}
	if hashable {
		return l.Snapshot.Owners[table.Bucket(key)], nil
	}
	operands := make([]string, len(key))
	for i, column := range table.ShardKey {
		t := table.Columns[column].Type
		operands[i] = typedLiteral(t, row[column])
		if t.Kind.IsTemporal() && t.Kind != types.Timestamp {
			operands[i] = fmt.Sprintf("CAST(%s AS %s)", operands[i], t)
		}
	}
	rows, err := l.fetch(ctx, shards.Validator, "SELECT"+l.hint()+" CAST("+table.BucketSQL(operands)+" AS BINARY)")
	if err != nil {
		return 0, err
	}
	bucket, err := strconv.ParseUint(string(rows[0][0]), 10, 64)
	return l.Snapshot.Owners[bucket%schema.Buckets], err
}
