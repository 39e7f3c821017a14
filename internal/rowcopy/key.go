package rowcopy

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/shoal-sql/shoal/internal/schema"
	"github.com/shoal-sql/shoal/internal/types"
	"github.com/shoal-sql/shoal/shards"
	"github.com/shoal-sql/shoal/sqlparse/lex"
)

// key is some columns by which rows are found. A value of it is kept as SQL: a list of literals.
type key struct {
	// index is empty if the node is to choose one.
	index    string
	ordinals []int
	columns  []schema.Column
	names    []string
	// isTracking says that the key is that of a [Tracking], so that its values may repeat and have NULLs.
	isTracking bool
}

const nullSQL = "NULL"

func keyOf(table *schema.Table, ordinals []int) *key {
	return &key{ordinals: ordinals, columns: pick(table.Columns, ordinals), names: pick(columnNames(table), ordinals)}
}

// sharedKey returns a unique key that two tables of the same columns both have, or nil.
func sharedKey(a, b *schema.Table) *key {
	for _, index := range a.Indexes {
		same := func(other schema.Index) bool {
			return other.Unique && other.Name == index.Name && slices.Equal(other.Columns, index.Columns)
		}
		k := keyOf(a, index.Columns)
		if index.Unique && slices.ContainsFunc(b.Indexes, same) && k.isLogged() &&
			!slices.ContainsFunc(k.columns, func(c schema.Column) bool { return !c.NotNull }) {
			k.index = index.Name
			return k
		}
	}
	return nil
}

// isLogged reports whether a binary log gives the key's values exactly.
func (k *key) isLogged() bool {
	return !slices.ContainsFunc(k.columns, func(c schema.Column) bool {
		return c.Generated || slices.Contains([]types.Kind{
			types.Float, types.Double, types.Set, types.JSON, types.Geometry,
		}, c.Type.Kind)
	})
}

func (k *key) hasTimestamp() bool {
	return slices.ContainsFunc(k.columns, func(c schema.Column) bool { return c.Type.Kind == types.Timestamp })
}

func (k *key) hint() string {
	if k == nil || k.index == "" {
		return ""
	}
	return " FORCE INDEX (" + lex.QuoteName(k.index) + ")"
}

func (k *key) list() string { return strings.Join(k.names, ", ") }

// outputs returns the select list whose fields [key.value] takes.
func (k *key) outputs() string {
	outputs := make([]string, len(k.columns))
	for i := range k.columns {
		outputs[i] = k.columns[i].Type.CopySQL(k.names[i])
	}
	return strings.Join(outputs, ", ")
}

func (k *key) value(fields shards.Row) string {
	var sql []byte
	for i := range k.columns {
		if i > 0 {
			sql = append(sql, ',')
		}
		if fields[i] == nil {
			sql = append(sql, nullSQL...)
		} else {
			sql = k.columns[i].Type.AppendCopiedKey(sql, fields[i])
		}
	}
	return string(sql)
}

// logged returns the key's value in a row of a binary log, or nothing if it has a NULL and so finds no row.
func (k *key) logged(row []any) string {
	fields := make([][]byte, len(k.columns))
	for i, column := range k.columns {
		switch v := row[k.ordinals[i]].(type) {
		case nil:
			if !k.isTracking {
				return ""
			}
			continue
		case []byte:
			fields[i] = v
		case int64:
			fields[i] = strconv.AppendInt(nil, v, 10)
			if column.Type.Kind == types.Bit {
				fields[i] = strconv.AppendUint(nil, uint64(v), 10)
			}
		default:
			fields[i] = fmt.Append(nil, v)
		}
		if column.Type.Kind == types.Timestamp {
			fields[i] = secondsOf(string(fields[i]))
		}
		if column.Type.Collation == types.Binary && column.Type.Has(types.FixedLength) {
			// The log leaves out a BINARY column's padding.
			fields[i] = slices.Concat(fields[i], make([]byte, max(int(column.Type.Length)-len(fields[i]), 0)))
		}
		if fields[i] == nil {
			fields[i] = []byte{} // an empty string is no NULL
		}
	}
	return k.value(fields)
}

// secondsOf returns what UNIX_TIMESTAMP gives for a logged TIMESTAMP, which is text in UTC.
func secondsOf(logged string) []byte {
	whole, _, _ := strings.Cut(logged, ".")
	var seconds int64
	if instant, err := time.Parse(time.DateTime, whole); err == nil { // the zero date is no valid one
		seconds = instant.Unix()
	}
	return append(strconv.AppendInt(nil, seconds, 10), logged[len(whole):]...)
}

// among returns the condition that the key has one of some values. IN is quicker, but does not compare
// all types as = does: in a row, an ENUM never equals its number.
func (k *key) among(values []string) string {
	kind := k.columns[0].Type.Kind
	isPlain := kind == types.Int || kind == types.Uint || kind == types.String
	if len(k.names) == 1 && isPlain && !slices.Contains(values, nullSQL) {
		return k.list() + " IN (" + strings.Join(values, ",") + ")"
	}
	alternatives := make([]string, len(values))
	for n, value := range values {
		parts := strings.Split(value, ",")
		for i := range k.names {
			parts[i] = k.comparePart(i, "=", parts[i])
		}
		alternatives[n] = strings.Join(parts, " AND ")
	}
	return "(" + strings.Join(alternatives, " OR ") + ")"
}

// between returns the condition that the key is above low and not above high. An empty value is no bound.
func (k *key) between(low, high string) string {
	return k.compare(low, ">", ">") + " AND " + k.compare(high, "<", "<=")
}

// compare spells out a comparison of rows, for which MySQL would otherwise use no index.
func (k *key) compare(value, operator, lastOperator string) string {
	if value == "" {
		return "TRUE"
	}
	literals, last := strings.Split(value, ","), len(k.names)-1
	sql := k.comparePart(last, lastOperator, literals[last])
	for i := last - 1; i >= 0; i-- {
		sql = fmt.Sprintf("(%s OR %s AND %s)",
			k.comparePart(i, operator, literals[i]), k.comparePart(i, "=", literals[i]), sql)
	}
	return sql
}

// comparePart compares one column in the order of an index, where NULL is the least value.
func (k *key) comparePart(i int, operator, literal string) string {
	name := k.names[i]
	switch {
	case literal == nullSQL && operator == "<":
		return "FALSE"
	case literal == nullSQL && operator == ">":
		return name + " IS NOT NULL"
	case literal == nullSQL:
		return name + " IS NULL"
	case operator[0] == '<' && !k.columns[i].NotNull:
		return fmt.Sprintf("(%s %s %s OR %[1]s IS NULL)", name, operator, literal)
	}
	return name + " " + operator + " " + literal
}
