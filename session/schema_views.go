package session

import (
	"slices"
	"strings"

	"github.com/shoal-sql/shoal/internal/programs"
	"github.com/shoal-sql/shoal/internal/schema"
	"github.com/shoal-sql/shoal/session/stmt"
	"github.com/shoal-sql/shoal/session/sysview"
	"github.com/shoal-sql/shoal/sqlparse/lex"
	"github.com/shoal-sql/shoal/sqlparse/rewrite"
	"github.com/shoal-sql/shoal/sqlparse/syntax"
)

// dispatchWithoutSchemaViews runs a query with a derived table in place of each view that reads only
// information_schema, so that its sizes are corrected like those of any query. The definer does not matter, since
// information_schema shows what the client may see.
func dispatchWithoutSchemaViews(c *stmt.Context) error {
	in, snapshot := c.Input(), c.Snapshot()
	var edits []rewrite.Edit
	for _, ref := range in.AllTableRefs() {
		view := snapshot.Table(ref.Name)
		if view == nil || !isSchemaView(c, view) || isCommonTable(in, ref.Name.Table) {
			continue
		}
		columns := make([]string, len(view.Columns))
		for i, column := range view.Columns {
			columns[i] = in.Quote(column.Name)
		}
		edits = append(edits, stmt.Replacement(ref.From, ref.To,
			"("+in.InClientCharset(view.View)+") "+in.Quote(ref.Alias)+" ("+strings.Join(columns, ", ")+")"))
		for _, column := range in.References(in.From(0)) {
			const withDatabase = 5 // a derived table is in none
			if column.To-column.From == withDatabase && column.Qualifier == ref.Alias {
				edits = append(edits, stmt.Replacement(column.From, column.From+2, ""))
			}
		}
	}
	if edits == nil {
		return programs.ErrTotalsInView
	}
	c, err := withOwnHeadings(c)
	if err == nil {
		c, err = c.WithEdits(edits)
	}
	if err != nil {
		return err
	}
	return c.Dispatch(c)
}

// isSchemaView reports whether a view reads only information_schema, and its text means the same in the statement.
func isSchemaView(c *stmt.Context, view *schema.Table) bool {
	if view.View == "" || c.Text.Mode.NoBackslashEscapes && strings.Contains(view.View, `\`) {
		return false
	}
	definition, err := syntax.Scan(view.View, view.Database, lex.Mode{})
	if err != nil {
		return false
	}
	isOther := func(name schema.Name) bool { return !strings.EqualFold(name.Database, sysview.InformationSchema) }
	names := definition.TableNames(definition.From(0))
	// A stored function, whose name a view has in quotes, would run as the definer.
	for i := range definition.Tokens {
		if definition.Kind(i) == lex.QuotedName && definition.Is(i+1, "(") {
			return false
		}
	}
	return len(names) > 0 && !slices.ContainsFunc(names, isOther)
}

// isCommonTable reports whether a statement may define a common table expression of some name.
func isCommonTable(in syntax.Input, name string) bool {
	for i := range in.Tokens {
		if in.IsName(i) && in.Identifier(i) == name && (in.Is(i+1, "AS", "(") || in.Is(i+1, "(")) {
			return true
		}
	}
	return false
}
