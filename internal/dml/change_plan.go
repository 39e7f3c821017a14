package dml

import (
	"slices"
	"strings"

	"github.com/shoal-sql/shoal/internal/schema"
	"github.com/shoal-sql/shoal/internal/sqlerr"
	"github.com/shoal-sql/shoal/internal/types"
	"github.com/shoal-sql/shoal/sqlparse/lex"
	"github.com/shoal-sql/shoal/sqlparse/rewrite"
	"github.com/shoal-sql/shoal/sqlparse/syntax"
)

// change is an UPDATE or DELETE.
type change struct{ *syntax.UpdateOrDelete }

func parseChange(text syntax.Input) *change { return &change{syntax.ParseUpdateOrDelete(text)} }

// changedTable is one of the tables that an UPDATE or DELETE changes.
type changedTable struct {
	*target
	ref         syntax.TableRef
	assignments []assignment
	// sequential says that an assignment sees the values of those before it, and not the row as it was.
	sequential bool
	// The query gives, for each row, the fields of located and then the values of lifted.
	located []int
	lifted  []lifted
}

// lifted is a part of an assignment that reads more than the row, so that the query must evaluate it.
type lifted struct {
	lex.Span
	// column is the one assigned, if the part is the whole value.
	column *schema.Column
}

var errChangeForm = sqlerr.Unsupported("this form of UPDATE or DELETE across nodes")

// changedTables returns the tables that the statement changes.
func (w *Writer) changedTables(c *change, refs []syntax.TableRef) (tables []*changedTable, err error) {
	open := c.Text.Split(c.Set)
	for _, ref := range refs {
		named := w.Snapshot.Table(ref.Name)
		if named == nil {
			continue
		}
		// Which base table is meant is not known yet, so this has the names of the view, if it is one.
		outer := &target{
			tableWriter: w.newTableWriter(c.Text, named), named: named, alias: ref.Alias,
			columns: consecutive(0, len(named.Columns)),
		}
		var own []assignment
		open = slices.DeleteFunc(open, func(item lex.Span) bool {
			name, value, _ := c.Text.Assignment(item)
			if column := outer.column(name); column >= 0 {
				own = append(own, assignment{column, value})
				return true
			}
			return false
		})
		if c.Deletes && !c.deletesFrom(outer) || !c.Deletes && len(own) == 0 {
			continue
		}
		t := &changedTable{ref: ref}
		column := 0
		if len(own) > 0 {
			column = own[0].column
		}
		t.target, err = w.target(c.Text, named, ref.Alias, column)
		if err != nil {
			return nil, err
		}
		for _, a := range own {
			a.column = t.columns[a.column]
			if a.column < 0 {
				return nil, errChangeForm
			}
			t.assignments = append(t.assignments, a)
		}
		t.located = slices.Concat(t.identity, t.table.ShardKey)
		tables = append(tables, t)
	}
	if len(open) > 0 || len(tables) == 0 {
		return nil, errChangeForm
	}
	return tables, nil
}

// lift finds the parts of the assignments that the scratch table cannot compute.
func (t *changedTable) lift(refs []syntax.TableRef) error {
	for i, a := range t.assignments {
		parts, divisible := t.text.Subqueries(a.value)
		foreign := t.text.SeededCalls(a.value) // the scratch table would start the sequence again for each batch
		for _, reference := range t.text.References(a.value) {
			if t.isForeign(reference, refs) {
				foreign = append(foreign, reference.Span)
			}
		}
		foreign = slices.DeleteFunc(foreign, func(span lex.Span) bool {
			return slices.ContainsFunc(parts, func(part lex.Span) bool { return part.Contains(span.From) })
		})
		readsAssigned := func(span lex.Span) bool { return t.readsAssigned(span, t.assignments[:i]) }
		// The query sees the row as it was, and the scratch table sees the assignments so far.
		switch isLocal := !t.text.HasQuery(a.value) && len(foreign) == 0; {
		case isLocal && (t.sequential || !readsAssigned(a.value)):
		case !t.sequential || !readsAssigned(a.value):
			t.lifted = append(t.lifted, lifted{a.value, &t.table.Columns[a.column]})
		case !divisible || slices.ContainsFunc(parts, readsAssigned):
			return sqlerr.Unsupported(
				"a subquery across nodes that depends on a column assigned earlier in the same UPDATE")
		default:
			for _, part := range slices.Concat(parts, foreign) {
				t.lifted = append(t.lifted, lifted{Span: part})
			}
		}
	}
	return nil
}

// operatorWords are the reserved words that can stand in an expression without a parenthesis after them.
var operatorWords = strings.Fields(
	`NULL TRUE FALSE DEFAULT CASE WHEN THEN ELSE END AND OR XOR NOT IS LIKE REGEXP BETWEEN
	DIV MOD INTERVAL AS BINARY COLLATE`)

// isForeign reports whether a name may be a column that the table's own row lacks.
func (t *changedTable) isForeign(reference syntax.Reference, refs []syntax.TableRef) bool {
	if t.column(reference) >= 0 || t.text.IsAny(reference.From, operatorWords...) && reference.Qualifier == "" {
		return false
	}
	return reference.Qualifier != "" || slices.ContainsFunc(refs, func(ref syntax.TableRef) bool {
		table := t.Snapshot.Table(ref.Name)
		// A word after INTERVAL's number or AS is a unit or a type.
		isKeyword := t.text.Is(reference.From-1, "AS") || t.text.Kind(reference.From-1).IsLiteral()
		return table == nil && !isKeyword || table != nil && table.Column(reference.Name) >= 0
	})
}

// readsAssigned reports whether an expression may read a column that some assignments change.
func (t *changedTable) readsAssigned(span lex.Span, assignments []assignment) bool {
	parts, divisible := t.text.Subqueries(span)
	if !divisible {
		parts = []lex.Span{span}
	}
	return slices.ContainsFunc(t.text.References(span), func(reference syntax.Reference) bool {
		column := t.column(reference)
		if !slices.ContainsFunc(assignments, func(a assignment) bool { return a.column == column }) {
			return false
		}
		hasColumn := func(name schema.Name) bool {
			table := t.Snapshot.Table(name)
			return table != nil && table.Column(reference.Name) >= 0
		}
		// In a subquery, a bare name is that of the subquery's own tables if one of them has it.
		return reference.Qualifier != "" || !slices.ContainsFunc(parts, func(part lex.Span) bool {
			return t.inSubquery(part, reference) && slices.ContainsFunc(t.text.TableNames(part), hasColumn)
		})
	})
}

func (t *changedTable) inSubquery(span lex.Span, reference syntax.Reference) bool {
	for i := span.From; i < min(reference.From, span.To); i++ {
		if t.text.Is(i, "(") && t.text.IsQuery(i+1) && t.text.Close(i) >= reference.To {
			return true
		}
	}
	return false
}

// querySQL returns the SELECT of the rows that the statement changes.
func (c *change) querySQL(tables []*changedTable, refs []syntax.TableRef) string {
	text := c.Text
	var views []rewrite.Edit
	list := joined(tables, ", ", func(t *changedTable) string {
		if t.named != t.table {
			views = append(views, rewrite.Edit{Span: t.ref.Span, SQL: t.exposed()})
		}
		located := joined(t.located, ", ", func(column int) string {
			if t.table.Columns[column].Type.Kind == types.JSON {
				return t.operand(column) // which the query keeps exact
			}
			return t.table.Columns[column].Type.ExactSQL(t.operand(column))
		})
		return located + joined(t.lifted, "", func(part lifted) string { return ", " + text.Source(part.Span) })
	})
	order := text.Source(c.Order)
	columns := tables[0].readingOrder(c)
	if c.Order.Empty() && !c.Limit.Empty() && strings.Contains(strings.ToUpper(text.Source(c.Where)), "AGAINST") {
		columns = nil // MySQL takes the most relevant rows, which the query refuses to choose
	}
	if len(refs) == 1 && len(columns) > 0 {
		order += ", "
		if c.Order.Empty() {
			order = "ORDER BY "
		}
		order += joined(columns, ", ", tables[0].operand)
	}
	return text.Source(c.With) + " SELECT " + list + " FROM " + rewrite.New(text.Text, views...).Span(c.From) + " " +
		text.Source(c.Where) + " " + order + " " + text.Source(c.Limit)
}

// readingOrder returns the columns by which one MySQL would probably read the rows: those of an index
// that the condition can use, and then the row's identity.
func (t *changedTable) readingOrder(c *change) (columns []int) {
	if t.keyless {
		return nil
	}
	if c.Order.Empty() {
		columns = t.indexFor(c.Where)
	}
	return slices.Concat(columns, slices.DeleteFunc(slices.Clone(t.identity), func(column int) bool {
		return slices.Contains(columns, column)
	}))
}

// indexFor returns the columns of the first index whose leading column a clause names, or nil.
func (t *changedTable) indexFor(clause lex.Span) []int {
	references := t.text.References(clause)
	for _, index := range t.table.Indexes {
		leadsIndex := func(r syntax.Reference) bool { return t.column(r) == index.Columns[0] }
		if len(index.Columns) > 0 && slices.ContainsFunc(references, leadsIndex) {
			return index.Columns
		}
	}
	return nil
}

// deletesFrom reports whether a DELETE is meant for one of its tables.
func (c *change) deletesFrom(t *target) bool {
	return c.DeletedTables == nil || slices.ContainsFunc(c.DeletedTables, func(span lex.Span) bool {
		if c.Text.Is(span.To-1, "*") {
			span.To -= 2
		}
		name, _ := c.Text.ReferenceIn(span)
		return t.isCalled(name.Name) && (name.Qualifier == "" || name.Qualifier == t.named.Database ||
			t.Snapshot.FoldsNames)
	})
}
