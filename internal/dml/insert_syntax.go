package dml

import (
	"fmt"
	"slices"

	"github.com/shoal-sql/shoal/internal/schema"
	"github.com/shoal-sql/shoal/internal/sqlerr"
	"github.com/shoal-sql/shoal/sqlparse/lex"
	"github.com/shoal-sql/shoal/sqlparse/syntax"
)

// Insert is an INSERT or REPLACE as the client wrote it.
type Insert struct {
	// Target is the table or view that the statement names.
	Target schema.Name

	text            syntax.Input
	replace, ignore bool
	// modifiers follow the verb, and partition the table's name.
	modifiers, partition lex.Span

	// columnNames lists the columns, if the statement does.
	columnNames []syntax.Reference
	// The new rows are given either as values or by a query.
	values [][]lex.Span
	query  lex.Span
	// rowAlias is what follows AS after the values, and update the assignments for a duplicate.
	rowAlias, update lex.Span
}

// ParseInsert reads an INSERT or REPLACE as far as its table.
func ParseInsert(text syntax.Input) (*Insert, error) {
	i := 1
	if text.IsAny(i, "LOW_PRIORITY", "DELAYED", "HIGH_PRIORITY") {
		i++
	}
	ins := &Insert{text: text, replace: text.Is(0, "REPLACE"), ignore: text.Is(i, "IGNORE")}
	ins.modifiers = lex.Span{From: 1, To: text.Skip(i, "IGNORE")}
	var err error
	ins.Target, i, err = text.TableName(text.Skip(ins.modifiers.To, "INTO"))
	ins.partition = (lex.Span{From: i, To: i})
	if text.Is(i, "PARTITION", "(") {
		ins.partition.To = max(text.Close(i+1), i) + 1
	}
	return ins, err
}

// body is all that follows the table.
func (ins *Insert) body() lex.Span { return ins.text.From(ins.partition.To) }

// Sources returns the names of the tables and views that the statement may read.
func (ins *Insert) Sources() []schema.Name {
	if !ins.text.HasQuery(ins.body()) {
		return nil
	}
	return ins.text.TableNames(ins.body())
}

// IsForSingleTables reports whether the node of the single tables has all that the statement reads and writes.
func (ins *Insert) IsForSingleTables(snapshot *schema.Snapshot) (bool, error) {
	distributed, err := isDistributed(snapshot, ins.Target)
	return !distributed && !readsAny(snapshot, ins.text, ins.body(), schema.Sharded), err
}

var errInsertForm = sqlerr.Unsupported("this form of INSERT or REPLACE across nodes")

// parseBody reads the rest of the statement.
func (ins *Insert) parseBody() error {
	text, i, end := ins.text, ins.partition.To, len(ins.text.Tokens)
	if at := text.Find(i, "ON", "DUPLICATE", "KEY", "UPDATE"); at >= 0 {
		ins.update, end = text.From(at+4), at
		if ins.replace || isEmpty(ins.update) {
			return errInsertForm
		}
	}
	if text.Is(i, "(") && !text.IsQuery(i) {
		items, next, err := text.List(i)
		i = next
		if err != nil || text.Is(i, "SET") {
			return errInsertForm
		}
		for _, item := range items {
			name, _ := text.ReferenceIn(item)
			ins.columnNames = append(ins.columnNames, name)
		}
	}
	switch {
	case text.Is(i, "SET"):
		i = ins.parseAssignments(i+1, end)
	case text.IsAny(i, "VALUES", "VALUE"):
		i = ins.parseValues(i)
	case text.IsQuery(i):
		ins.query, i = lex.Span{From: i, To: end}, end
	default:
		return errInsertForm
	}
	if text.Is(i, "AS") && text.IsName(i+1) && !ins.replace &&
		(i+2 == end || text.Is(i+2, "(") && text.Close(i+2)+1 == end) {
		ins.rowAlias, i = lex.Span{From: i + 1, To: end}, end
	}
	if i != end {
		return errInsertForm
	}
	return nil
}

func isEmpty(span lex.Span) bool { return span.From >= span.To }

// parseValues reads the rows after VALUES, and returns the place after them or -1.
func (ins *Insert) parseValues(i int) int {
	text := ins.text
	for more := true; more; more = text.Is(i, ",") {
		values, next, err := text.List(text.Skip(i+1, "ROW"))
		if err != nil || slices.ContainsFunc(values, isEmpty) {
			return -1
		}
		ins.values = append(ins.values, values)
		i = next
	}
	return i
}

// parseAssignments reads the one row after SET, and returns the place after it or -1.
func (ins *Insert) parseAssignments(from, end int) int {
	text := ins.text
	end = min(end, text.FindClause(from, "AS"))
	var values []lex.Span
	for _, item := range text.Split(lex.Span{From: from, To: end}) {
		name, value, ok := text.Assignment(item)
		if !ok {
			return -1
		}
		ins.columnNames = append(ins.columnNames, name)
		values = append(values, value)
	}
	ins.values = append(ins.values, values)
	if len(values) == 0 {
		return -1
	}
	return end
}

// columnsOf returns the target's columns in the order in which rows give their values.
func (ins *Insert) columnsOf(t *target) ([]int, error) {
	var columns []int
	for _, name := range ins.columnNames {
		columns = append(columns, t.column(name))
	}
	if len(columns) == 0 && (len(ins.values) == 0 || len(ins.values[0]) > 0) {
		for _, column := range visibleColumns(t.named) {
			columns = append(columns, t.columns[column])
		}
	}
	distinct := slices.Compact(slices.Sorted(slices.Values(columns)))
	if slices.Contains(distinct, -1) || len(distinct) < len(columns) ||
		slices.ContainsFunc(ins.values, func(values []lex.Span) bool { return len(values) != len(columns) }) {
		return nil, errInsertForm
	}
	return columns, nil
}

func visibleColumns(table *schema.Table) []int {
	return slices.DeleteFunc(consecutive(0, len(table.Columns)), func(column int) bool {
		return table.Columns[column].Invisible
	})
}

// aliasFor returns the row alias, if there is one, for rows to which Shoal has added some columns.
func (ins *Insert) aliasFor(added int) string {
	if isEmpty(ins.rowAlias) {
		return ""
	}
	alias := " AS " + ins.text.Source(ins.rowAlias)
	if !ins.renamesColumns() {
		return alias
	}
	return alias[:len(alias)-1] + joined(consecutive(0, added), "", func(i int) string {
		return fmt.Sprint(", shoal_", i)
	}) + ")"
}

func (ins *Insert) renamesColumns() bool { return ins.rowAlias.To > ins.rowAlias.From+1 }
