package bind

import (
	"slices"
	"strings"

	"github.com/pingcap/tidb/pkg/parser/ast"

	"github.com/shoal-sql/shoal/internal/rel"
	"github.com/shoal-sql/shoal/internal/sqlerr"
	"github.com/shoal-sql/shoal/sqlparse"
	"github.com/shoal-sql/shoal/sqlparse/lex"
	"github.com/shoal-sql/shoal/sqlparse/syntax"
)

// MySQL makes the assignments of an UPDATE from the client's own text, on a copy of each row. This file finds the parts
// of that text which read more than the row, so that the query must evaluate them.

// assignedValue is the value of one assignment.
type assignedValue struct {
	column *rel.Column
	expr   ast.ExprNode
	span   lex.Span
	valueParts
}

// valueParts visits an expression without entering its subqueries.
type valueParts struct {
	names []*ast.ColumnName
	// defaults has the arguments of DEFAULT(), and seeded the calls of RAND that give a sequence.
	defaults           []*ast.ColumnName
	subqueries, seeded []ast.ExprNode
	// searches says that it has a MATCH, which needs the table's index.
	searches bool
}

func (p *valueParts) Enter(n ast.Node) (ast.Node, bool) {
	switch n := n.(type) {
	case *ast.ExistsSubqueryExpr:
		p.subqueries = append(p.subqueries, &ast.ExistsSubqueryExpr{Sel: n.Sel}) // a NOT stays in the text
		return n, true
	case *ast.SubqueryExpr:
		p.subqueries = append(p.subqueries, n)
		return n, true
	case *ast.ColumnName:
		p.names = append(p.names, n)
	case *ast.MatchAgainst:
		p.searches = true
	case *ast.DefaultExpr:
		if n.Name != nil {
			p.defaults = append(p.defaults, n.Name)
		}
	case *ast.FuncCallExpr:
		if isSeededRand(n) {
			p.seeded = append(p.seeded, n)
		}
	}
	return n, false
}

func (*valueParts) Leave(n ast.Node) (ast.Node, bool) { return n, true }

func (b *binder) input() syntax.Input {
	return syntax.Input{Text: b.stmt.Text, Database: b.env.Database, Charsets: b.stmt.Charsets}
}

// assign gives each assignment to its target.
func (m *mutationBinder) assign(list []*ast.Assignment) {
	in := m.input()
	start := in.FindClause(0, "SET") + 1
	end := in.FindClause(start, "WHERE", "ORDER", "LIMIT")
	// Where a value stands would differ between statements of one fingerprint.
	m.bound.SingleUse = in.HasPaddedListBefore(end)
	items := in.Split(lex.Span{From: start, To: end})
	for i, a := range list {
		column, _ := m.column(a.Column, m.scope).(*rel.Column)
		item, table := m.tableOf(column)
		if table == nil || len(items) != len(list) {
			m.Fail(errMutationForm)
			return
		}
		t, v := m.target(item, table), &assignedValue{column: column, expr: a.Expr}
		_, v.span, _ = in.Assignment(items[i])
		v.expr.Accept(&v.valueParts)
		t.values = append(t.values, v)
		t.Assignments = append(t.Assignments, rel.Assignment{Column: column.Ordinal, Value: rel.Tokens(v.span)})
	}
	m.orderAssignments()
	for _, t := range m.targets {
		for i, v := range t.values {
			m.findInputs(t, v, t.assigned(i))
			m.keepText(t, v.span)
		}
	}
}

// assigned returns the columns of a target's first few assignments.
func (t *mutationTarget) assigned(count int) (columns rel.ColSet) {
	for _, v := range t.values[:count] {
		columns = columns.With(v.column)
	}
	return columns
}

// reads reports whether an expression reads one of some columns.
func (m *mutationBinder) reads(e ast.ExprNode, columns rel.ColSet) bool {
	if !m.namedIn(e).Overlaps(columns) {
		return false
	}
	var parts valueParts
	e.Accept(&parts)
	defer set(&m.parameterize, true)()
	isAmong := func(name *ast.ColumnName) bool { return m.namedIn(name).Overlaps(columns) }
	return slices.ContainsFunc(parts.names, isAmong) ||
		rel.FactsOf(m.exprs(parts.subqueries, m.scope)...).Cols.Overlaps(columns)
}

// ownColumn returns the column of a target that a name means, or nil.
func (m *mutationBinder) ownColumn(t *mutationTarget, name *ast.ColumnName) *rel.Column {
	fields := m.from.fields
	if name.Table.O != "" {
		fields = m.from.qualified
	}
	if found := m.matches(name, fields); len(found) > 0 && slices.Contains(t.cols, found[0].col) {
		return found[0].col
	}
	return nil
}

// findInputs has the query evaluate a value or parts of it, where a copy of the row would not do. The query sees the
// row as it was, whereas the copy has the earlier assignments.
func (m *mutationBinder) findInputs(t *mutationTarget, v *assignedValue, earlier rel.ColSet) {
	isForeign := func(name *ast.ColumnName) bool { return m.ownColumn(t, name) == nil }
	// A sequence of RAND would start again for each batch of copies.
	isLocal := len(v.subqueries)+len(v.seeded) == 0 && !v.searches &&
		!slices.ContainsFunc(slices.Concat(v.names, v.defaults), isForeign)
	readsEarlier := m.reads(v.expr, earlier)
	switch {
	case isLocal && (t.sequential || !readsEarlier):
	case !t.sequential || !readsEarlier:
		_, isColumn := v.expr.(*ast.ColumnNameExpr)
		t.addInput(v.expr, rel.AssignmentInput{
			Tokens: rel.Tokens(v.span), Column: &t.Table.Columns[v.column.Ordinal], IsColumn: isColumn,
		})
	case v.searches:
		m.Fail(sqlerr.Unsupported("MATCH in a value that reads a column assigned earlier in the same UPDATE"))
	case slices.ContainsFunc(v.subqueries, func(e ast.ExprNode) bool { return m.reads(e, earlier) }),
		slices.ContainsFunc(v.defaults, isForeign), !m.addParts(t, v):
		m.Fail(sqlerr.Unsupported(
			"a subquery across nodes that depends on a column assigned earlier in the same UPDATE"))
	}
}

func (t *mutationTarget) addInput(e ast.ExprNode, input rel.AssignmentInput) {
	t.inputs, t.Inputs = append(t.inputs, e), append(t.Inputs, input)
}

// isInput reports whether a token is in a part that the query evaluates.
func (t *mutationTarget) isInput(token int) bool {
	return slices.ContainsFunc(t.Inputs, func(in rel.AssignmentInput) bool {
		return lex.Span(in.Tokens).Contains(token)
	})
}

// addParts makes an input of each of a value's subqueries, sequences and columns of other tables. It reports false if
// one cannot be replaced by a value.
func (m *mutationBinder) addParts(t *mutationTarget, v *assignedValue) bool {
	in := m.input()
	add := func(exprs []ast.ExprNode, spans []lex.Span) bool {
		for i := 0; i < len(exprs) && len(exprs) == len(spans); i++ {
			t.addInput(exprs[i], rel.AssignmentInput{Tokens: rel.Tokens(spans[i])})
		}
		return len(exprs) == len(spans)
	}
	isInput := func(span lex.Span) bool { return t.isInput(span.From) }
	subqueries, divisible := in.Subqueries(v.span)
	if !divisible || !add(v.subqueries, subqueries) ||
		!add(v.seeded, slices.DeleteFunc(in.SeededCalls(v.span), isInput)) {
		return false
	}
	for _, reference := range in.References(v.span) {
		at := slices.IndexFunc(v.names, func(name *ast.ColumnName) bool {
			return name.Table.O == reference.Qualifier && name.Name.O == reference.Name
		})
		if at >= 0 && !isInput(reference.Span) && m.ownColumn(t, v.names[at]) == nil {
			t.addInput(&ast.ColumnNameExpr{Name: v.names[at]}, rel.AssignmentInput{Tokens: rel.Tokens(reference.Span)})
		}
	}
	return true
}

// keepText notes what the rest of a value needs, which goes to a node as the client wrote it.
func (m *mutationBinder) keepText(t *mutationTarget, value lex.Span) {
	in := m.input()
	for _, reference := range in.References(value) {
		name := &ast.ColumnName{Table: ast.NewCIStr(reference.Qualifier), Name: ast.NewCIStr(reference.Name)}
		column := m.ownColumn(t, name)
		// A bare name is left alone where it can be, as it may be a keyword.
		if column != nil && !t.isInput(reference.From) &&
			(reference.Qualifier != "" || !strings.EqualFold(reference.Name, column.Name)) {
			t.References = append(t.References,
				rel.ColumnReference{Tokens: rel.Tokens(reference.Span), Column: column.Ordinal})
		}
	}
	first, _ := slices.BinarySearch(in.Literals, int32(value.From))
	for i := first; i < len(in.Literals) && value.Contains(int(in.Literals[i])); i++ {
		if !t.isInput(int(in.Literals[i])) {
			m.uses[in.SlotOf(i)] |= asParameter
		}
	}
}

// isSeededRand reports whether a call is RAND with a seed that is the same for all rows.
func isSeededRand(call *ast.FuncCallExpr) bool {
	return call.FnName.L == "rand" && len(call.Args) == 1 && len(sqlparse.Find[*ast.ColumnNameExpr](call)) == 0
}
