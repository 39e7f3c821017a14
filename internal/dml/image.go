package dml

import (
	"bytes"
	"context"
	"fmt"
	"slices"
	"strconv"

	"github.com/shoal-sql/shoal/internal/exactjson"
	"github.com/shoal-sql/shoal/internal/schema"
	"github.com/shoal-sql/shoal/internal/types"
	"github.com/shoal-sql/shoal/shards"
)

// image is a row as it is stored: a field for each column, and then one for each part of a global
// index that is not a whole column. A field is nil for NULL, and otherwise what [types.Type.ExactSQL] gives.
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

// checkStorable fails if one of the rows has a JSON document that no SQL can store again exactly.
func (tw *tableWriter) checkStorable(rows []image) error {
	for _, column := range tw.table.StoredColumns() {
		if tw.table.Columns[column].Type.Kind != types.JSON {
			continue
		}
		for _, row := range rows {
			if field := row[column]; field != nil {
				if _, err := exactjson.Literal(field); err != nil {
					return err
				}
			}
		}
	}
	return nil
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

// appendKey appends what one of the key functions of package types makes of a field, unless only a node can compare it.
func appendKey(
	text []byte, column *schema.Column, field []byte, by func(types.Type) (types.KeyFunc, error),
) ([]byte, bool) {
	value, ok := keyValue(column, field)
	if field == nil && column.Type.Kind.IsText() {
		value.Type.Kind = types.String
	}
	key, err := by(value.Type)
	if !ok || err != nil {
		return text, false
	}
	vector := types.NewVector(value.Type, 1)
	vector.Set(0, value)
	return key(text, vector, 0), true
}

// owner returns the node that a row belongs on. For a broadcast table that is the node of the first copy.
func (tw *tableWriter) owner(ctx context.Context, row image) (int, error) {
	table := tw.table
	switch table.Placement {
	case schema.Single:
		return schema.SingleOwner, nil
	case schema.Broadcast:
		return schema.BroadcastReader, nil
	}
	key, hashable := make([]types.Value, len(table.ShardKey)), true
	for i := 0; i < len(key) && hashable; i++ {
		key[i], hashable = keyValue(&table.Columns[table.ShardKey[i]], row[table.ShardKey[i]])
	}
	if hashable {
		return tw.Snapshot.Owners[table.Bucket(key)], nil
	}
	operands := make([]string, len(key))
	for i, column := range table.ShardKey {
		t := table.Columns[column].Type
		operands[i] = t.CollatedFieldSQL(row[column])
		if t.Kind.IsTemporal() && t.Kind != types.Timestamp {
			operands[i] = fmt.Sprintf("CAST(%s AS %s)", operands[i], t)
		}
	}
	rows, err := tw.fetch(ctx, shards.Validator, "SELECT"+tw.hint()+" CAST("+table.BucketSQL(operands)+" AS BINARY)")
	if err != nil {
		return 0, err
	}
	var bucket uint64
	err = shards.Row(rows[0]).Scan(&bucket)
	return tw.Snapshot.Owners[bucket%schema.Buckets], err
}
