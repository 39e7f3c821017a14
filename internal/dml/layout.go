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

// layout reads and writes the images of one table's rows.
type layout struct {
	*Writer
	// text is the client's statement, in whose character set all SQL is written.
	text  syntax.Input
	table *schema.Table
	// identity lists the columns that tell rows apart. If the table has no key for that, keyless is
	// set and they are all its columns.
	identity []int
	keyless  bool
	indexes  []globalIndex
	// width is the number of fields in an image.
	width int
}

// globalIndex is a unique key whose entries are rows of a table of their own.
type globalIndex struct {
	*schema.GlobalIndex
	entries *layout
	// fields says where in a row's image the columns of its entry are.
	fields []int
}

func (w *Writer) layout(text syntax.Input, table *schema.Table) *layout {
	l := &layout{Writer: w, text: text, table: table, width: len(table.Columns)}
	for _, index := range table.Indexes {
		if index.Unique && !slices.ContainsFunc(index.Columns, func(column int) bool {
			return !table.Columns[column].NotNull
		}) {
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
				index.fields, l.width = append(index.fields, l.width), l.width+1
			}
		}
		index.entries = w.layout(text, index.Entries)
		index.entries.identity, index.entries.keyless = consecutive(0, len(index.Parts)), false
		index.fields = append(index.fields, table.ShardKey...)
		l.indexes = append(l.indexes, index)
	}
	return l
}

func isWhole(part schema.KeyPart) bool { return part.Column >= 0 && part.Prefix == 0 }

// entry returns a row's entry, or nil if it has none.
func (index globalIndex) entry(row image) image {
	if row == nil || slices.ContainsFunc(index.fields[:len(index.Parts)], func(at int) bool { return row[at] == nil }) {
		return nil
	}
	return row.pick(index.fields)
}

// storedColumns lists the columns that can be written.
func (l *layout) storedColumns() []int {
	return slices.DeleteFunc(consecutive(0, len(l.table.Columns)), func(column int) bool {
		return l.table.Columns[column].Generated
	})
}

func (l *layout) tableName() string { return l.text.QuoteTable(l.table.Name) }

func (l *layout) name(column int) string { return l.text.Quote(l.table.Columns[column].Name) }

func (l *layout) names(columns []int) string { return joined(columns, ", ", l.name) }

func (l *layout) literal(row image, column int) string {
	return literal(l.table.Columns[column].Type, row[column])
}

func (l *layout) literals(row image, columns []int) string {
	return joined(columns, ",", func(column int) string { return l.literal(row, column) })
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
func (l *layout) hint(more ...string) string {
	variables := append([]string{"sql_mode='NO_AUTO_VALUE_ON_ZERO,ALLOW_INVALID_DATES'", "sql_safe_updates=0",
		"sql_auto_is_null=0", "sql_select_limit=18446744073709551615", "max_execution_time=0",
		exactjson.Depth}, more...)
	// Only in UTC is no hour ambiguous, but a generated column must see the client's zone.
	if !slices.ContainsFunc(l.table.Columns, func(c schema.Column) bool { return c.Generated }) {
		variables = append(variables, "time_zone='+00:00'")
	}
	return " /*+ SET_VAR(" + strings.Join(variables, ") SET_VAR(") + ") */"
}

// operand returns SQL for a key part, given that for its column.
func (l *layout) operand(part schema.KeyPart, column func(int) string) string {
	switch {
	case part.Column < 0:
		return "(" + l.text.InClientCharset(part.Expression) + ")"
	case part.Prefix > 0:
		return fmt.Sprintf("LEFT(%s, %d)", column(part.Column), part.Prefix)
	}
	return column(part.Column)
}

// outputs returns the select list that gives images.
func (l *layout) outputs() string {
	outputs := make([]string, l.width)
	for i := range l.table.Columns {
		outputs[i] = output(l.table.Columns[i].Type, l.name(i))
	}
	for _, index := range l.indexes {
		for i, part := range index.Parts {
			if !isWhole(part) {
				outputs[index.fields[i]] = output(index.Entries.Columns[i].Type, l.operand(part, l.name))
			}
		}
	}
	return strings.Join(outputs, ", ")
}

// fetch runs a query of Shoal's own, whose warnings are none of the client's business.
func (l *layout) fetch(ctx context.Context, node shards.Target, sql string) ([]image, error) {
	result, err := l.Conns.Fetch(ctx, node, sql)
	if err != nil {
		return nil, err
	}
	if result.OK.Warnings > 0 {
		l.Conns.TakeWarnings()
	}
	rows := make([]image, len(result.Rows))
	for i, fields := range result.Rows {
		rows[i] = image(fields)
	}
	return rows, nil
}

// lock reads the node's own rows that meet a condition, for update.
func (l *layout) lock(ctx context.Context, node int, from, condition string) ([]image, error) {
	if l.Snapshot.Moving && l.table.Placement == schema.Sharded {
		condition = "(" + condition + ") AND " + l.owned(node)
	}
	return l.fetch(ctx, shards.On(node), "SELECT"+l.hint()+" "+l.outputs()+" FROM "+from+" WHERE "+condition+
		" FOR UPDATE")
}

func (l *layout) owned(node int) string {
	key := make([]string, len(l.table.ShardKey))
	for i, column := range l.table.ShardKey {
		key[i] = l.name(column)
	}
	return l.Snapshot.OwnedSQL(l.table, key, node)
}

// byIdentity returns the table's name with the hint that makes a node find rows by their identity.
// A scan would lock other rows, or at READ COMMITTED skip those that are still being committed.
func (l *layout) byIdentity() string {
	for _, index := range l.table.Indexes {
		if !l.keyless && index.Name == "PRIMARY" && slices.Equal(index.Columns, l.identity) {
			return l.tableName() + " FORCE INDEX (PRIMARY)"
		}
	}
	return l.tableName()
}

// equals returns the condition that the columns have the given fields.
func (l *layout) equals(columns []int, fields image) string {
	return joined(consecutive(0, len(columns)), " AND ", func(i int) string {
		return l.name(columns[i]) + " <=> " + literal(l.table.Columns[columns[i]].Type, fields[i])
	})
}

// is returns the condition that holds for this row, and for no other that differs from it.
func (l *layout) is(row image) string {
	if !l.keyless {
		return l.equals(l.identity, row.pick(l.identity))
	}
	return joined(l.identity, " AND ", func(column int) string {
		t := l.table.Columns[column].Type
		exact := output(t, l.name(column)) + " <=> " + literal(types.StringType(0, types.Binary, types.Coercible),
			row[column])
		if slices.ContainsFunc(l.table.Indexes, func(index schema.Index) bool {
			return slices.Contains(index.Columns, column)
		}) {
			return l.equals([]int{column}, row[column:]) + " AND " + exact
		}
		return exact
	})
}

// among returns the condition that holds for these rows.
func (l *layout) among(rows []image) string {
	if l.keyless || len(l.identity) > 1 {
		return joined(rows, " OR ", l.is)
	}
	return l.name(l.identity[0]) + " IN (" + joined(rows, ",", func(row image) string {
		return l.literal(row, l.identity[0])
	}) + ")"
}

// byOwner sorts items by the node that each one's row belongs on.
func byOwner[T any](ctx context.Context, l *layout, items []T, row func(T) image) ([][]T, error) {
	owned := make([][]T, len(l.Snapshot.Nodes))
	for _, item := range items {
		node, err := l.owner(ctx, row(item))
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

// find locks the rows of which the identity and the shard key are given, and returns them by the key
// of their identity.
func (l *layout) find(ctx context.Context, wanted []image) (map[string][]image, error) {
	owned, err := byOwner(ctx, l, wanted, itself)
	found := make(map[string][]image, len(wanted))
	for node := 0; node < len(owned) && err == nil; node++ {
		if len(owned[node]) == 0 {
			continue
		}
		var rows []image
		rows, err = l.lock(ctx, node, l.byIdentity(), l.among(owned[node]))
		for _, row := range rows {
			key := row.pick(l.identity).key()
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
			runs, start, size = append(runs, items[start:i+1]), i+1, 0
		}
	}
	return runs
}

// send has the nodes that own some items run the statements that sql makes of them, and returns the
// number of affected rows. stored gives what an item's row becomes.
func send[T any](
	ctx context.Context, l *layout, items []T, limit int, row, stored func(T) image, sql func([]T) string,
) (affected uint64, err error) {
	for _, run := range batches(items, limit, row) {
		owned, err := byOwner(ctx, l, run, row)
		if err != nil {
			return 0, err
		}
		replies, err := l.spreadRows(ctx, inOrder, func(node int) string {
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
func (l *layout) insert(ctx context.Context, rows []image, tail string) error {
	if err := l.storable(rows); err != nil {
		return err
	}
	columns := l.storedColumns()
	_, err := send(ctx, l, rows, batchRows, itself, itself, func(rows []image) string {
		return "INSERT" + l.hint() + " INTO " + l.tableName() + " (" + l.names(columns) + ") VALUES (" +
			joined(rows, "),(", func(row image) string { return l.literals(row, columns) }) + ")" + tail
	})
	return err
}

// remove deletes rows, and returns how many were still there.
func (l *layout) remove(ctx context.Context, rows []image) (uint64, error) {
	if l.keyless {
		return send(ctx, l, rows, 1, itself, itself, func(rows []image) string {
			return "DELETE" + l.hint() + " FROM " + l.tableName() + " WHERE " + l.is(rows[0]) + " LIMIT 1"
		})
	}
	return send(ctx, l, rows, batchRows, itself, itself, func(rows []image) string {
		if len(rows) == 1 {
			return "DELETE" + l.hint() + " FROM " + l.tableName() + " WHERE " + l.is(rows[0])
		}
		// Only the multiple-table form takes an index hint.
		return "DELETE" + l.hint() + " " + l.tableName() + " FROM " + l.byIdentity() + " WHERE " + l.among(rows)
	})
}
