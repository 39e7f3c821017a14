package dml

import (
	"cmp"
	"slices"
	"strings"

	"github.com/shoal-sql/shoal/internal/schema"
	"github.com/shoal-sql/shoal/internal/sqlerr"
	"github.com/shoal-sql/shoal/sqlparse/lex"
	"github.com/shoal-sql/shoal/sqlparse/rewrite"
	"github.com/shoal-sql/shoal/sqlparse/syntax"
)

// viewChain is the views through which a table is written, from the one that the statement names downwards.
type viewChain []viewLevel

// viewLevel is one view of a chain.
type viewLevel struct {
	*schema.Table
	text syntax.Input
	// from is the token FROM, and where is the WHERE clause with its keyword, or empty.
	from  int
	where lex.Span
	// inner is the next view or the table, which joins says is not the only one.
	inner syntax.TableRef
	joins bool
	// checked says that a check option, its own or a cascaded one, applies to its condition.
	checked bool
}

// resolveView follows a view down to the table that has one of its columns. It also returns that table's column for
// each of the view's, or -1.
func resolveView(
	snapshot *schema.Snapshot, view *schema.Table, column int, mode lex.Mode,
) (chain viewChain, table *schema.Table, columns []int, err error) {
	table, columns = view, consecutive(0, len(view.Columns))
	for cascades := false; table.View != ""; {
		level, shown, err := readLevel(table, max(columns[column], 0), mode)
		if err != nil {
			return nil, nil, nil, err
		}
		level.checked, cascades = cascades || table.ViewChecked, cascades || table.ViewCascades
		chain, table = append(chain, level), snapshot.Table(level.inner.Name)
		if table == nil {
			return nil, nil, nil, errViewForm(view, "a derived table")
		}
		if level.joins && chain.isChecked() {
			return nil, nil, nil, errViewForm(view, "both a join and a check option")
		}
		for i, at := range columns {
			columns[i] = -1
			if at >= 0 && shown[at].Qualifier == level.inner.Alias {
				columns[i] = table.Column(shown[at].Name)
			}
		}
	}
	return chain, table, columns, nil
}

func errViewForm(view *schema.Table, what string) error {
	return sqlerr.Unsupported("this write across nodes through the view %s, which has %s", view.Name, what)
}

// readLevel reads a view's definition, and returns what each of its columns refers to.
func readLevel(view *schema.Table, column int, mode lex.Mode) (viewLevel, []syntax.Reference, error) {
	if mode.NoBackslashEscapes && strings.Contains(view.View, `\`) {
		return viewLevel{}, nil, errViewForm(view, "a backslash, under NO_BACKSLASH_ESCAPES")
	}
	text, err := syntax.Scan(view.View, view.Database, lex.Mode{Version: mode.Version})
	l := viewLevel{Table: view, text: text, from: text.Find(0, "FROM")}
	if err != nil || l.from < 0 {
		return l, nil, cmp.Or(err, errViewForm(view, "no table"))
	}
	var shown []syntax.Reference
	for _, item := range text.Split(lex.Span{From: 1, To: l.from}) {
		const aliasTokens = 2 // a node ends each item with AS and a name
		reference, _ := text.ReferenceIn(lex.Span{From: item.From, To: item.To - aliasTokens})
		shown = append(shown, reference)
	}
	l.where = lex.Span{From: text.FindClause(l.from, "WHERE", "ORDER"), To: text.FindClause(l.from, "ORDER")}
	refs := text.TableRefs(lex.Span{From: l.from + 1, To: l.where.From})
	if len(shown) != len(view.Columns) {
		return l, nil, errViewForm(view, "a form that Shoal cannot read")
	}
	at := slices.IndexFunc(refs, func(ref syntax.TableRef) bool {
		return len(refs) == 1 || ref.Alias == shown[column].Qualifier
	})
	if at < 0 {
		return l, nil, errViewForm(view, "an expression for the column")
	}
	l.inner, l.joins = refs[at], len(refs) > 1
	return l, shown, nil
}

func (c viewChain) isChecked() bool {
	return slices.ContainsFunc(c, func(l viewLevel) bool { return l.checked })
}

// hidesRows reports whether the views may not show all of their table's rows.
func (c viewChain) hidesRows() bool {
	return slices.ContainsFunc(c, func(l viewLevel) bool { return !l.where.Empty() })
}

// derived returns the top view as a derived table, in UTF-8, that also has some columns of the table under other names.
// If source is not empty, it stands in for the table. Only the conditions of the levels that filters accepts apply.
func (c viewChain) derived(source, alias string, passed, names []string, filters func(viewLevel) bool) string {
	var columnList string
	for _, l := range slices.Backward(c) {
		edits, inner := rewrite.New(l.text.Text), lex.QuoteName(l.inner.Alias)
		if source != "" {
			edits.Replace(l.inner.Span, source+" AS "+inner+columnList)
			l.dropDatabase(edits)
		}
		end := l.where.From
		if filters(l) {
			end = l.where.To
		}
		source = "(" + edits.Span(lex.Span{To: l.from}) +
			joined(passed, "", func(name string) string { return ", " + inner + "." + name }) + " " +
			edits.Span(lex.Span{From: l.from, To: end}) + ")"
		columnList = " (" + joined(l.Columns, "", func(c schema.Column) string {
			return lex.QuoteName(c.Name) + ", "
		}) +
			strings.Join(names, ", ") + ")"
		passed = names
	}
	return source + " AS " + alias + columnList
}

// dropDatabase takes the database from the references to the inner table's columns, since a derived table is in none.
func (l viewLevel) dropDatabase(edits *rewrite.Editor) {
	text := l.text
	for i := range text.Tokens {
		if text.IsName(i) && text.Is(i+1, ".") && text.IsName(i+2) && text.Is(i+3, ".") &&
			text.Name(i) == l.inner.Name.Database && text.Name(i+2) == l.inner.Alias {
			edits.Delete(lex.Span{From: i, To: i + 2})
		}
	}
}
