package dml

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/shoal-sql/shoal/internal/exactjson"
	"github.com/shoal-sql/shoal/internal/schema"
	"github.com/shoal-sql/shoal/internal/types"
	"github.com/shoal-sql/shoal/shards"
	"github.com/shoal-sql/shoal/sqlparse/syntax"
)

// tableWriter reads and writes the images of one table's rows.
type tableWriter struct {
	*Writer
	// text is the client's statement, in whose character set all SQL is written.
	text  syntax.Input
	table *schema.Table
	// identity lists the columns that tell rows apart. If the table has no such key, keyless is set and identity has
	// all stored columns.
	identity []int
	keyless  bool
	indexes  []globalIndex
	// width is the number of fields in an image.
	width int
}

func (w *Writer) newTableWriter(text syntax.Input, table *schema.Table) *tableWriter {
	l := &tableWriter{Writer: w, text: text, table: table, width: len(table.Columns)}
	isNullable := func(column int) bool { return !table.Columns[column].NotNull }
	for _, index := range table.Indexes {
		if index.Unique && !slices.ContainsFunc(index.Columns, isNullable) {
			l.identity = index.Columns
			break
		}
	}
	l.keyless = l.identity == nil
	if l.keyless {
		l.identity = l.storedColumns()
	}
	for i := range table.GlobalIndexes {
		index := globalIndex{GlobalIndex: &table.GlobalIndexes[i]}
		for _, part := range index.Parts {
			if isWhole(part) {
				index.fields = append(index.fields, part.Column)
			} else {
				index.fields = append(index.fields, l.width)
				l.width++
			}
		}
		index.entries = w.newTableWriter(text, index.Entries)
		index.entries.identity = consecutive(0, len(index.Parts))
		index.entries.keyless = false
		index.fields = append(index.fields, table.ShardKey...)
		l.indexes = append(l.indexes, index)
	}
	return l
}

// storedColumns lists the columns that can be written.
func (tw *tableWriter) storedColumns() []int {
	return slices.DeleteFunc(consecutive(0, len(tw.table.Columns)), func(column int) bool {
		return tw.table.Columns[column].Generated
	})
}

func (tw *tableWriter) tableName() string { return tw.text.QuoteTable(tw.table.Name) }

func (tw *tableWriter) name(column int) string { return tw.text.Quote(tw.table.Columns[column].Name) }

func (tw *tableWriter) names(columns []int) string { return joined(columns, ", ", tw.name) }

// literal returns the SQL that stores a field.
func (tw *tableWriter) literal(row image, column int) string {
	t := tw.table.Columns[column].Type
	if t.Kind == types.Timestamp && tw.Conns.Dialect().Features().OffsetLiterals {
		return types.InstantSQL(row[column])
	}
	return t.FieldSQL(row[column])
}

func (tw *tableWriter) literals(row image, columns []int) string {
	return joined(columns, ",", func(column int) string { return tw.literal(row, column) })
}

func joined[T any](items []T, separator string, print func(T) string) string {
	var text strings.Builder
	for i, item := range items {
		if i > 0 {
			text.WriteString(separator)
		}
		text.WriteString(print(item))
	}
	return text.String()
}

// hint returns the optimizer hints under which images are read and stored as they are, whatever the
// client's settings. more has further assignments.
func (tw *tableWriter) hint(more ...string) string {
	variables := append([]string{
		"sql_mode='NO_AUTO_VALUE_ON_ZERO,ALLOW_INVALID_DATES'", "sql_safe_updates=0", "sql_auto_is_null=0",
		"sql_select_limit=18446744073709551615", "max_execution_time=0", exactjson.Depth,
	}, more...)
	// Only in UTC is no hour ambiguous, but the table's expressions must see the client's zone.
	if !tw.table.UsesTimeZone {
		variables = append(variables, "time_zone='+00:00'")
	}
	return " /*+ SET_VAR(" + strings.Join(variables, ") SET_VAR(") + ") */"
}

// operand returns SQL for a key part, given that for its column.
func (tw *tableWriter) operand(part schema.KeyPart, column func(int) string) string {
	switch {
	case part.Column < 0:
		return "(" + tw.text.InClientCharset(part.Expression) + ")"
	case part.Prefix > 0:
		return fmt.Sprintf("LEFT(%s, %d)", column(part.Column), part.Prefix)
	}
	return column(part.Column)
}

// outputs returns the select list that gives images.
func (tw *tableWriter) outputs() string {
	outputs := make([]string, tw.width)
	for i := range tw.table.Columns {
		outputs[i] = tw.table.Columns[i].Type.ExactSQL(tw.name(i))
	}
	for _, index := range tw.indexes {
		for i, part := range index.Parts {
			if !isWhole(part) {
				outputs[index.fields[i]] = index.Entries.Columns[i].Type.ExactSQL(tw.operand(part, tw.name))
			}
		}
	}
	return strings.Join(outputs, ", ")
}

// fetch runs one of Shoal's own queries, and discards its warnings.
func (tw *tableWriter) fetch(ctx context.Context, target shards.Target, sql string) ([]image, error) {
	result, err := tw.Conns.Fetch(ctx, target, sql)
	if err != nil {
		return nil, err
	}
	if result.OK.Warnings > 0 {
		tw.Conns.TakeWarnings()
	}
	rows := make([]image, len(result.Rows))
	for i, fields := range result.Rows {
		rows[i] = image(fields)
	}
	return rows, nil
}

// lock reads the node's own rows that meet a condition, for update.
func (tw *tableWriter) lock(ctx context.Context, node int, from, condition string) ([]image, error) {
	if tw.Snapshot.Moving && tw.table.Placement == schema.Sharded {
		condition = "(" + condition + ") AND " + tw.owned(node)
	}
	sql := "SELECT" + tw.hint() + " " + tw.outputs() + " FROM " + from + " WHERE " + condition + " FOR UPDATE"
	return tw.fetch(ctx, shards.On(node), sql)
}

func (tw *tableWriter) owned(node int) string {
	key := make([]string, len(tw.table.ShardKey))
	for i, column := range tw.table.ShardKey {
		key[i] = tw.name(column)
	}
	return tw.Snapshot.OwnedSQL(tw.table, key, node)
}

// byIdentity returns the table's name with the hint that makes a node find rows by their identity.
// A scan would lock other rows, or at READ COMMITTED skip those that are still being committed.
func (tw *tableWriter) byIdentity() string {
	for _, index := range tw.table.Indexes {
		if !tw.keyless && index.Name == "PRIMARY" && slices.Equal(index.Columns, tw.identity) {
			return tw.tableName() + " FORCE INDEX (PRIMARY)"
		}
	}
	return tw.tableName()
}

// mayBeAmbiguous reports whether a column's values are compared as local times, of which a zone may repeat some.
func (tw *tableWriter) mayBeAmbiguous(column int) bool {
	return tw.table.UsesTimeZone && tw.table.Columns[column].Type.Kind == types.Timestamp
}

// atInstant is the condition that a TIMESTAMP has some seconds. Its range lets a node use an index, and is a single
// value unless the instant is in the second pass of a repeated hour.
const atInstant = "UNIX_TIMESTAMP(%[1]s) = %[2]s AND %[1]s BETWEEN " +
	"FROM_UNIXTIME(%[2]s - 2 * (%[2]s - UNIX_TIMESTAMP(FROM_UNIXTIME(%[2]s)))) AND " +
	"FROM_UNIXTIME(%[2]s + 2 * (%[2]s - UNIX_TIMESTAMP(FROM_UNIXTIME(%[2]s))))"

// equals returns the condition that the columns have the given fields.
func (tw *tableWriter) equals(columns []int, fields image) string {
	return joined(consecutive(0, len(columns)), " AND ", func(i int) string {
		if tw.mayBeAmbiguous(columns[i]) && !types.IsZeroTimestamp(fields[i]) {
			return fmt.Sprintf(atInstant, tw.name(columns[i]), fields[i])
		}
		return tw.name(columns[i]) + " <=> " + tw.table.Columns[columns[i]].Type.FieldSQL(fields[i])
	})
}

// matching returns the condition that holds for this row, and for no other that differs from it.
func (tw *tableWriter) matching(row image) string {
	if !tw.keyless {
		return tw.equals(tw.identity, row.pick(tw.identity))
	}
	return joined(tw.identity, " AND ", func(column int) string {
		t := tw.table.Columns[column].Type
		binary := types.StringType(0, types.Binary, types.Coercible)
		exact := t.ExactSQL(tw.name(column)) + " <=> " + binary.FieldSQL(row[column])
		hasColumn := func(index schema.Index) bool { return slices.Contains(index.Columns, column) }
		if slices.ContainsFunc(tw.table.Indexes, hasColumn) {
			return tw.equals([]int{column}, row[column:]) + " AND " + exact
		}
		return exact
	})
}

// matchingAny returns the condition that holds for these rows.
func (tw *tableWriter) matchingAny(rows []image) string {
	if tw.keyless || len(tw.identity) > 1 || tw.mayBeAmbiguous(tw.identity[0]) {
		return joined(rows, " OR ", tw.matching)
	}
	column := tw.identity[0]
	values := joined(rows, ",", func(row image) string { return tw.table.Columns[column].Type.FieldSQL(row[column]) })
	return tw.name(column) + " IN (" + values + ")"
}

// byOwner groups items by the node that each one's row belongs on.
func byOwner[T any](ctx context.Context, tw *tableWriter, items []T, row func(T) image) ([][]T, error) {
	owned := make([][]T, len(tw.Snapshot.Nodes))
	for _, item := range items {
		node, err := tw.owner(ctx, row(item))
		if err != nil {
			return nil, err
		}
		owned[node] = append(owned[node], item)
	}
	return owned, nil
}

func itself(row image) image { return row }

func images[T any](items []T, row func(T) image) []image {
	rows := make([]image, len(items))
	for i, item := range items {
		rows[i] = row(item)
	}
	return rows
}

// find locks rows, given their identity and shard key. It returns them by the [image.key] of their identity.
func (tw *tableWriter) find(ctx context.Context, wanted []image) (map[string][]image, error) {
	owned, err := byOwner(ctx, tw, wanted, itself)
	found := make(map[string][]image, len(wanted))
	for node := 0; node < len(owned) && err == nil; node++ {
		if len(owned[node]) == 0 {
			continue
		}
		var rows []image
		rows, err = tw.lock(ctx, node, tw.byIdentity(), tw.matchingAny(owned[node]))
		for _, row := range rows {
			key := row.pick(tw.identity).key()
			found[key] = append(found[key], row)
		}
	}
	return found, err
}

// batches cuts items into runs that are small enough for one statement.
func batches[T any](items []T, limit int, row func(T) image) (runs [][]T) {
	start, size := 0, 0
	for i, item := range items {
		for _, field := range row(item) {
			size += len(field)
		}
		if i+1-start == limit || size >= batchBytes || i+1 == len(items) {
			runs = append(runs, items[start:i+1])
			start, size = i+1, 0
		}
	}
	return runs
}

// send has the owner of each item run the statement that sql makes of its items, and returns the number of affected
// rows. row gives the row that places an item, and stored the row that the statement leaves there.
func send[T any](
	ctx context.Context, tw *tableWriter, items []T, limit int, row, stored func(T) image, sql func([]T) string,
) (affected uint64, err error) {
	for _, run := range batches(items, limit, row) {
		owned, err := byOwner(ctx, tw, run, row)
		if err != nil {
			return 0, err
		}
		replies, err := tw.storeOnNodes(ctx, inOrder, func(node int) string {
			if len(owned[node]) == 0 {
				return ""
			}
			return sql(owned[node])
		}, func(node int) []image { return images(owned[node], stored) })
		if err != nil {
			return 0, err
		}
		for _, r := range replies {
			affected += r.AffectedRows
		}
	}
	return affected, nil
}

// insert stores rows. tail ends the statement.
func (tw *tableWriter) insert(ctx context.Context, rows []image, tail string) error {
	if err := tw.checkStorable(rows); err != nil {
		return err
	}
	columns := tw.storedColumns()
	_, err := send(ctx, tw, rows, batchRows, itself, itself, func(rows []image) string {
		return "INSERT" + tw.hint() + " INTO " + tw.tableName() + " (" + tw.names(columns) + ") VALUES (" +
			joined(rows, "),(", func(row image) string { return tw.literals(row, columns) }) + ")" + tail
	})
	return err
}

// remove deletes rows, and returns how many were still there.
func (tw *tableWriter) remove(ctx context.Context, rows []image) (uint64, error) {
	if tw.keyless {
		return send(ctx, tw, rows, 1, itself, itself, func(rows []image) string {
			return "DELETE" + tw.hint() + " FROM " + tw.tableName() + " WHERE " + tw.matching(rows[0]) + " LIMIT 1"
		})
	}
	return send(ctx, tw, rows, batchRows, itself, itself, func(rows []image) string {
		if len(rows) == 1 {
			return "DELETE" + tw.hint() + " FROM " + tw.tableName() + " WHERE " + tw.matching(rows[0])
		}
		// Only the multiple-table form takes an index hint.
		from := " FROM " + tw.byIdentity()
		return "DELETE" + tw.hint() + " " + tw.tableName() + from + " WHERE " + tw.matchingAny(rows)
	})
}
