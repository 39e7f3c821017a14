package write

import (
	"slices"

	"github.com/shoal-sql/shoal/internal/schema"
	"github.com/shoal-sql/shoal/internal/shards/statement"
	"github.com/shoal-sql/shoal/internal/sqlerr"
)

// Insert is an INSERT or REPLACE on its way to the nodes.
type Insert struct {
	// Target is the table that the statement names.
	Target schema.Name

	text   statement.Statement
	ignore bool
	// body is where the statement goes on after the table's name.
	body int

	snapshot *schema.Snapshot
	table    *schema.Table
	// columns lists the table's columns in the order in which rows give their values.
	columns []int
	rows    []insertRow
	// tail is the row alias and ON DUPLICATE KEY UPDATE, and update is that clause's assignments.
	tail, update statement.Span
	// unsettled lists the columns whose values only the home node can work out.
	unsettled []int
	// generatesIDs says that no row gives its AUTO_INCREMENT value; otherwise lastID is the last row's.
	generatesIDs bool
	lastID       uint64
}

type insertRow struct {
	values []value
	node   int
	// idKnown says that the row's AUTO_INCREMENT value is a literal that asks for no generated id.
	idKnown bool
}

// value is a span of the statement or, once that is replaced, SQL of Shoal's making.
type value struct {
	statement.Span
	sql string
}

// ParseInsert reads an INSERT or REPLACE as far as its table.
func ParseInsert(text statement.Statement) (*Insert, error) {
	i := 1
	if text.IsAny(i, "LOW_PRIORITY", "DELAYED", "HIGH_PRIORITY") {
		i++
	}
	ins := &Insert{text: text, ignore: text.Is(i, "IGNORE")}
	var err error
	ins.Target, ins.body, err = text.TableName(text.Skip(text.Skip(i, "IGNORE"), "INTO"))
	return ins, err
}

var errInsertForm = sqlerr.Unsupported("this form of INSERT or REPLACE into a sharded or broadcast table")

// parseRows reads the rest of the statement, in its VALUES or its SET form.
func (ins *Insert) parseRows() error {
	text, i := ins.text, ins.body
	if text.Is(i, "SET") {
		return ins.parseAssignments(i + 1)
	}
	var names []statement.Span
	if items, next, err := text.List(i); err == nil && !text.HasQuery(statement.Span{From: i, To: next}) {
		names, i = items, next
	}
	if !text.IsAny(i, "VALUES", "VALUE") {
		if text.HasQuery(text.From(i)) {
			return sqlerr.Unsupported("INSERT ... SELECT into the %s table %s", ins.table.Placement, ins.table.Name)
		}
		return errInsertForm
	}
	for more := true; more; more = text.Is(i, ",") {
		spans, next, err := text.List(text.Skip(i+1, "ROW"))
		if err != nil {
			return err
		}
		values := make([]value, len(spans))
		for n, span := range spans {
			values[n].Span = span
		}
		ins.rows, i = append(ins.rows, insertRow{values: values}), next
	}
	if len(names) == 0 && len(ins.rows[0].values) > 0 {
		ins.columns = visibleColumns(ins.table)
	}
	for _, name := range names {
		ins.columns = append(ins.columns, columnNamed(ins.table, text, name))
	}
	return ins.parseTail(i)
}

func (ins *Insert) parseAssignments(from int) error {
	text := ins.text
	end := len(text.Tokens)
	for _, keyword := range []string{"AS", "ON"} {
		if at := text.Find(from, keyword); at >= 0 {
			end = min(end, at)
		}
	}
	var row insertRow
	for _, assignment := range text.Split(statement.Span{From: from, To: end}) {
		column, expression := assigned(ins.table, text, assignment)
		ins.columns, row.values = append(ins.columns, column), append(row.values, value{Span: expression})
	}
	if len(row.values) == 0 {
		return errInsertForm
	}
	ins.rows = []insertRow{row}
	return ins.parseTail(end)
}

// assigned reads `column = expression`. The column is -1 if it is not one of the table's.
func assigned(table *schema.Table, text statement.Statement, assignment statement.Span) (column int, expression statement.Span) {
	for i := assignment.From; i < assignment.To; i++ {
		if text.IsAny(i, "=", ":=") {
			return columnNamed(table, text, statement.Span{From: assignment.From, To: i}), statement.Span{From: i + 1, To: assignment.To}
		}
	}
	return -1, assignment
}

func (ins *Insert) parseTail(i int) error {
	text := ins.text
	ins.tail = text.From(i)
	if at := text.Find(i, "ON", "DUPLICATE", "KEY", "UPDATE"); at >= 0 {
		ins.update = text.From(at + 4)
	}
	misshapen := func(row insertRow) bool {
		return len(row.values) != len(ins.columns) || slices.ContainsFunc(row.values, func(v value) bool { return v.From == v.To })
	}
	distinct := slices.Compact(slices.Sorted(slices.Values(ins.columns)))
	if slices.Contains(distinct, -1) || len(distinct) < len(ins.columns) || slices.ContainsFunc(ins.rows, misshapen) ||
		i < len(text.Tokens) && !text.IsAny(i, "AS", "ON") {
		return errInsertForm
	}
	return nil
}

func visibleColumns(table *schema.Table) []int {
	var columns []int
	for i := range table.Columns {
		if !table.Columns[i].Invisible {
			columns = append(columns, i)
		}
	}
	return columns
}

// position returns the place of a column in the rows, adding it as DEFAULT if they omit it.
func (ins *Insert) position(column int) int {
	if at := slices.Index(ins.columns, column); at >= 0 {
		return at
	}
	ins.columns = append(ins.columns, column)
	for i := range ins.rows {
		ins.rows[i].values = append(ins.rows[i].values, value{sql: "DEFAULT"})
	}
	return len(ins.columns) - 1
}

func (ins *Insert) isDefault(v value) bool {
	return v.sql == "DEFAULT" || v.sql == "" && v.From+1 == v.To && ins.text.Is(v.From, "DEFAULT")
}

func (ins *Insert) appendValue(sql []byte, v value) []byte {
	if v.sql != "" {
		return append(sql, v.sql...)
	}
	return ins.text.Append(sql, v.From, v.To)
}

// sqlFor returns the statement with only the rows of the given numbers, which count from 1.
func (ins *Insert) sqlFor(rows rowNumbers) string {
	text := ins.text
	sql := []byte(string(text.Raw(0)) + hint(text.Text) + " ")
	sql = text.Append(sql, 1, ins.body)
	sql = append(sql, " ("+columnList(text, ins.table, ins.columns)+") VALUES "...)
	for n, number := range rows {
		if n > 0 {
			sql = append(sql, ',')
		}
		sql = append(sql, '(')
		for i, v := range ins.rows[number-1].values {
			if i > 0 {
				sql = append(sql, ',')
			}
			sql = ins.appendValue(sql, v)
		}
		sql = append(sql, ')')
	}
	return string(text.Append(append(sql, ' '), ins.tail.From, ins.tail.To))
}
