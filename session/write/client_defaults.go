package write

import (
	"fmt"
	"slices"
	"strings"

	"github.com/shoal-sql/shoal/internal/schema"
	"github.com/shoal-sql/shoal/internal/sqlerr"
	"github.com/shoal-sql/shoal/session/stmt"
	"github.com/shoal-sql/shoal/sqlparse/lex"
	"github.com/shoal-sql/shoal/sqlparse/rewrite"
	"github.com/shoal-sql/shoal/sqlparse/syntax"
)

// A node would compute a default such as (USER()) for Shoal's own connection. So a write gets such a default spelled
// out, and its functions are then inlined like any that the client wrote.

// clientDefault is a column whose default tells who the client is.
type clientDefault struct {
	name string
	// sql is the default in the client's character set.
	sql string
	// readsRow says that the default also names other columns.
	readsRow bool
}

// clientDefaults returns those of the tables that a write names.
func clientDefaults(c *stmt.Context, snapshot *schema.Snapshot, names ...schema.Name) (found []clientDefault) {
	for _, name := range names {
		table := snapshot.Table(name)
		if table == nil {
			continue
		}
		if table.View != "" {
			bases, _ := syntax.BaseTables(snapshot, name) // the catalog has scanned the view before
			for _, base := range bases {
				found = append(found, clientDefaults(c, snapshot, base.Name)...)
			}
		}
		for i := range table.Columns {
			// The first test keeps the usual defaults from being scanned for every write.
			column := &table.Columns[i]
			if !strings.Contains(column.DefaultExpression, "()") || table.View != "" {
				continue
			}
			if effects := syntax.DefaultEffects(column); effects.NamesClient() {
				found = append(found, newClientDefault(c.Input(), table, column))
			}
		}
	}
	return found
}

func newClientDefault(in syntax.Input, table *schema.Table, column *schema.Column) clientDefault {
	expression, _ := syntax.Scan(column.DefaultExpression, "", lex.Mode{})
	edits := rewrite.New(expression.Text)
	for i := range expression.Tokens {
		if expression.Kind(i) == lex.String { // as bytes, it reads the same in any character set and sql_mode
			edits.Replace(lex.At(i), fmt.Sprintf("X'%X'", expression.Unquoted(i)))
		}
	}
	return clientDefault{
		name: column.Name, sql: "(" + in.InClientCharset(edits.Span(expression.From(0))) + ")",
		readsRow: slices.ContainsFunc(expression.References(expression.From(0)), func(r syntax.Reference) bool {
			return table.Column(r.Name) >= 0
		}),
	}
}

func (d clientDefault) is(r syntax.Reference) bool { return strings.EqualFold(r.Name, d.name) }

func (d clientDefault) refusal() error {
	return sqlerr.Unsupported("this way of giving %s its default, which would name Shoal's own connection: give the "+
		"column a value", d.name)
}

// withEdits returns the context for the edited write, with the session's values inlined.
func withEdits(c *stmt.Context, edits *rewrite.Editor) (*stmt.Context, error) {
	text, err := edits.Text()
	if err != nil || !edits.Changed() {
		return c, err
	}
	return inlineValues(c.WithText(text))
}

// spellAssignedDefaults replaces the DEFAULT of each `column = DEFAULT`.
func spellAssignedDefaults(in syntax.Input, edits *rewrite.Editor, defaults []clientDefault) {
	for i := range in.Tokens {
		if !in.Is(i, "DEFAULT") || in.Is(i+1, "(") || !in.IsAny(i-1, "=", ":=") || !in.IsName(i-2) {
			continue
		}
		for _, d := range defaults {
			if strings.EqualFold(in.Identifier(i-2), d.name) {
				edits.Replace(lex.At(i), d.sql)
			}
		}
	}
}

// spellInsertDefaults gives a value for each of the columns to every row of an INSERT that leaves it to its default.
func spellInsertDefaults(ins *syntax.Insert, named *schema.Table, defaults []clientDefault) (*rewrite.Editor, error) {
	in, edits := ins.Text, rewrite.New(ins.Text.Text)
	if ins.ParseBody() != nil {
		return nil, defaults[0].refusal()
	}
	spellAssignedDefaults(in, edits, defaults)
	listed, names := ins.ColumnNames, []string{}
	if len(listed) == 0 && (len(ins.Values) == 0 || len(ins.Values[0]) > 0) {
		for _, column := range named.Columns {
			if !column.Invisible {
				listed = append(listed, syntax.Reference{Name: column.Name})
			}
		}
	}
	var omitted []clientDefault
	for _, d := range defaults {
		at := slices.IndexFunc(listed, d.is)
		if at < 0 && (named.Column(d.name) < 0 || d.readsRow && !ins.Select.Empty() || ins.RenamesColumns()) {
			return nil, d.refusal()
		}
		if at < 0 {
			omitted = append(omitted, d)
		}
		for _, values := range ins.Values {
			if at >= 0 && at < len(values) && strings.EqualFold(in.Source(values[at]), "DEFAULT") {
				edits.Replace(values[at], d.sql)
			}
		}
	}
	for _, r := range listed {
		names = append(names, in.Quote(r.Name))
	}
	if len(omitted) > 0 {
		addColumns(ins, edits, names, omitted)
	}
	return edits, nil
}

// addColumns adds columns to an INSERT, after those with the given names.
func addColumns(ins *syntax.Insert, edits *rewrite.Editor, names []string, added []clientDefault) {
	in, given := ins.Text, len(names)
	var values, assignments string
	for _, d := range added {
		names = append(names, in.Quote(d.name))
		values += ", " + d.sql
		assignments += ", " + in.Quote(d.name) + " = " + d.sql
	}
	list := lex.Span{From: ins.Body().From, To: ins.Body().From}
	if in.Is(list.From, "SET") {
		edits.Insert(ins.Values[0][given-1].To, assignments+" ")
		return
	}
	if in.Is(list.From, "(") && !in.IsQuery(list.From) {
		list.To = in.Close(list.From) + 1
	}
	edits.Replace(list, " ("+strings.Join(names, ", ")+") ")
	if !ins.Select.Empty() {
		addToSelectList(in, edits, ins.Select, given, values)
		return
	}
	if given == 0 {
		values = strings.TrimPrefix(values, ",")
	}
	for at := list.To; at < len(in.Tokens) && in.IsAny(at, "VALUES", "VALUE", ","); {
		at = in.Close(in.Skip(at+1, "ROW"))
		edits.Insert(at, values)
		at++
	}
}

// addToSelectList adds values to the rows of a query that has a given number of columns.
func addToSelectList(in syntax.Input, edits *rewrite.Editor, query lex.Span, columns int, values string) {
	from := in.FindClause(query.From, "FROM")
	if in.Is(query.From, "SELECT") && from < query.To &&
		in.FindClause(query.From, "UNION", "EXCEPT", "INTERSECT") >= query.To {
		edits.Insert(from, values+" ")
		return
	}
	names := make([]string, columns)
	for i := range names {
		names[i] = fmt.Sprint("shoal_", i)
	}
	edits.Insert(query.From, " SELECT *"+values+" FROM (")
	edits.Insert(query.To, ") AS shoal_rows ("+strings.Join(names, ", ")+") ")
}

// spellLoadDefaults assigns each of the columns that LOAD DATA leaves to its default.
func spellLoadDefaults(load *syntax.Load, named *schema.Table, defaults []clientDefault) (*rewrite.Editor, error) {
	in, edits := load.Text, rewrite.New(load.Text.Text)
	spellAssignedDefaults(in, edits, defaults)
	load.ParseOptions()
	separator := ", "
	if load.Set.Empty() {
		separator = " SET "
	}
	for _, d := range defaults {
		at := named.Column(d.name)
		isAssigned := slices.ContainsFunc(in.Split(load.Set), func(item lex.Span) bool {
			column, _, _ := in.Assignment(item)
			return d.is(column)
		})
		switch {
		case at < 0:
			return nil, d.refusal()
		case isAssigned, slices.ContainsFunc(in.References(load.List), d.is):
		case !load.List.Empty() || named.Columns[at].Invisible:
			edits.Insert(len(in.Tokens), separator+in.Quote(d.name)+" = "+d.sql)
			separator = ", "
		}
	}
	return edits, nil
}
