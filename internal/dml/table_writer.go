package dml

import (
	"fmt"
	"slices"
	"strings"

	"github.com/shoal-sql/shoal/internal/exactjson"
	"github.com/shoal-sql/shoal/internal/schema"
	"github.com/shoal-sql/shoal/internal/types"
)

// tableWriter reads and writes the images of one table's rows. This file has the parts of its SQL, which is written in
// the client's character set.
type tableWriter struct {
	*Writer
	*layout
	// enforcesKeys says that Shoal enforces the table's foreign keys, so the nodes must not.
	enforcesKeys bool
	// checkOption is that of the views through which the statement writes the table, or nil.
	checkOption *checkOption
}

func (w *Writer) of(l *layout) *tableWriter { return &tableWriter{Writer: w, layout: l} }

func (tw *tableWriter) tableName() string { return tw.Text.QuoteTable(tw.table.Name) }

func (tw *tableWriter) name(column int) string { return tw.Text.Quote(tw.table.Columns[column].Name) }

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
func (tw *tableWriter) hint(more ...string) string { return tw.hintUnder("", more...) }

// hintUnder is like hint, with a further sql_mode that is empty or begins with a comma.
func (tw *tableWriter) hintUnder(mode string, more ...string) string {
	variables := append([]string{
		"sql_mode='NO_AUTO_VALUE_ON_ZERO,ALLOW_INVALID_DATES" + mode + "'", "sql_safe_updates=0", "sql_auto_is_null=0",
		"sql_select_limit=18446744073709551615", "max_execution_time=0", exactjson.Depth,
	}, tw.withKeyChecks(more)...)
	// Only in UTC is no hour ambiguous, but the table's expressions and triggers must see the client's zone.
	if !tw.table.UsesTimeZone && !tw.table.HasTriggers {
		variables = append(variables, "time_zone='+00:00'")
	}
	return " /*+ SET_VAR(" + strings.Join(variables, ") SET_VAR(") + ") */"
}

// operand returns SQL for a key part, given that for its column.
func (tw *tableWriter) operand(part schema.KeyPart, column func(int) string) string {
	switch {
	case part.Column < 0:
		return "(" + tw.Text.InClientCharset(part.Expression) + ")"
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
			if !part.IsWhole() {
				outputs[index.fields[i]] = index.Entries.Columns[i].Type.ExactSQL(tw.operand(part, tw.name))
			}
		}
	}
	return strings.Join(outputs, ", ")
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
