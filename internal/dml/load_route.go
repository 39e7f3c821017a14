package dml

import (
	"context"
	"slices"

	"github.com/shoal-sql/shoal/internal/schema"
	"github.com/shoal-sql/shoal/internal/sqlerr"
	"github.com/shoal-sql/shoal/internal/types"
	"github.com/shoal-sql/shoal/sqlparse/syntax"
)

// loadRouter finds the node of each row of a file that can be sent on as it is.
type loadRouter struct {
	*inserter
	format    *fileFormat
	collation types.Collation
	// fieldOf holds each column's place in a row, or -1 if the file does not give its value.
	fieldOf []int
	// leastFields is how many fields a row needs for no volatile default to matter.
	leastFields int
	// disabled says that every row needs the scratch table.
	disabled bool
	key      image
}

func newLoadRouter(l *syntax.Load, format *fileFormat, in *inserter, collation types.Collation) *loadRouter {
	text, table := l.Text, in.table
	r := &loadRouter{
		inserter: in, format: format, collation: collation, fieldOf: slices.Repeat([]int{-1}, len(table.Columns)),
		key: make(image, in.width),
	}
	columns := visibleColumns(table)
	if items := text.Split(l.List); len(items) > 0 {
		columns = columns[:0]
		for _, item := range items {
			name, _ := text.ReferenceIn(item)
			columns = append(columns, in.column(name))
		}
	}
	format.fields = len(columns)
	for at, column := range columns {
		if column >= 0 {
			r.fieldOf[column] = at
		}
	}
	for _, item := range text.Split(l.Set) {
		if name, _, _ := text.Assignment(item); in.column(name) >= 0 {
			r.fieldOf[in.column(name)] = -1
		}
	}
	r.disabled = len(in.indexes) > 0 || in.Replace && Disturbs(in.Snapshot, table, -1) || text.HasQuery(l.Set) ||
		in.enforcesKeys || in.checkOption != nil || in.checksView() || in.triggers != nil || in.CallsFunction ||
		text.SeededCalls(l.Set) != nil
	if table.Placement == schema.Broadcast {
		r.disabled = r.disabled || isNondeterministic(table, text, l.Set)
		for column, at := range r.fieldOf {
			if hasVolatileDefault(table, []int{column}) {
				r.disabled = r.disabled || at < 0
				r.leastFields = max(r.leastFields, at+1)
			}
		}
	}
	return r
}

// route adds the node and the id of a row to its batch. It reports false if the row needs the scratch table:
// it asks for an id, or its key is not plain.
func (r *loadRouter) route(ctx context.Context, fields []field, b *batch) bool {
	if r.disabled || len(fields) < r.leastFields {
		return false
	}
	for _, column := range r.keys {
		at := r.fieldOf[column]
		if at < 0 || at >= len(fields) || !fields[at].plain {
			return false
		}
		v := types.Value{
			Type: types.StringType(len(fields[at].text), r.collation, types.Coercible), Bytes: fields[at].text,
		}
		var ok bool
		r.key[column], ok = plainField(&r.table.Columns[column], v)
		if !ok {
			return false
		}
	}
	if r.ids != nil {
		if r.isRequestForID(r.key[r.ids.column]) {
			return false
		}
		b.ids = append(b.ids, positiveID(r.key[r.ids.column]))
	}
	node, err := r.owner(ctx, r.key)
	b.nodes = append(b.nodes, node)
	return err == nil
}

// printedKey returns a row's value of the key that a warning about a duplicate names, as far as its text tells.
func (r *loadRouter) printedKey(row []byte, w sqlerr.Warning) (string, bool) {
	columns, known := r.columnsOfDuplicate(w)
	fields, _ := r.format.scanRow(row, nil)
	text := joined(columns, "-", func(column int) string {
		at := r.fieldOf[column]
		known = known && at >= 0 && at < len(fields)
		if !known {
			return ""
		}
		return string(fields[at].text)
	})
	return text, known
}
