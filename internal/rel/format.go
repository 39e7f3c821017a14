package rel

import (
	"fmt"
	"strings"

	"github.com/shoal-sql/shoal/functions"
)

// Format prints an expression for EXPLAIN and traces. Columns show their ids, and parameters their numbers.
func Format(e Expr) string {
	var b strings.Builder
	format(&b, e)
	text := b.String()
	if _, isCall := e.(*Call); isCall && strings.HasPrefix(text, "(") {
		return text[1 : len(text)-1]
	}
	return text
}

func format(b *strings.Builder, e Expr) {
	switch e := e.(type) {
	case *Column:
		fmt.Fprintf(b, "%s#%d", e.Name, e.ID)
	case *Const:
		b.Write(e.Value.AppendSQL(nil))
	case *Param:
		fmt.Fprintf(b, "?%d", e.Index+1)
	case *Coerce:
		fmt.Fprintf(b, "(%s as %s)", Format(e.Arg), e.To)
	case *Subquery:
		b.WriteString(e.Label())
	case *Call:
		for i, piece := range functions.Syntax(e.Fn.Name, e.Fn.Option, len(e.Args)) {
			if i > 0 {
				format(b, e.Args[i-1])
			}
			b.WriteString(piece)
		}
	}
}

// Label names a subquery in its expression and above its plan.
func (s *Subquery) Label() string {
	switch s.Kind {
	case Exists:
		return "exists(subquery)"
	case Any:
		return fmt.Sprintf("(%s %s any subquery(%s))", List(s.Left), s.Tests[0].Name, List(s.Cols))
	}
	return "subquery(" + List(s.Cols) + ")"
}

// List formats expressions with commas between them.
func List[E Expr](exprs []E) string {
	return join(exprs, ", ", func(e E) string { return Format(e) })
}

// Conjunction formats conditions with AND between them.
func Conjunction(conds []Expr) string {
	return join(conds, " AND ", func(e Expr) string {
		if len(conds) > 1 && AsCall(e, "OR") != nil {
			return "(" + Format(e) + ")"
		}
		return Format(e)
	})
}

func (o Order) String() string {
	return join(o, ", ", func(key SortKey) string {
		if key.Desc {
			return Format(key.Col) + " DESC"
		}
		return Format(key.Col)
	})
}

func join[T any](items []T, separator string, spell func(T) string) string {
	texts := make([]string, len(items))
	for i, item := range items {
		texts[i] = spell(item)
	}
	return strings.Join(texts, separator)
}

// Tree formats a plan with a line for each operator. Inputs and subqueries are indented.
func Tree(n Node) []string {
	lines := []string{n.Describe()}
	for _, s := range Subqueries(n.Exprs()...) {
		lines = append(append(lines, "  "+s.Label()+":"), Indent(Indent(Tree(s.Plan)))...)
	}
	for _, input := range n.Inputs() {
		lines = append(lines, Indent(Tree(input))...)
	}
	return lines
}

// Indent moves lines one level to the right, in place.
func Indent(lines []string) []string {
	for i := range lines {
		lines[i] = "  " + lines[i]
	}
	return lines
}
