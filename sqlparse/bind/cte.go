package bind

import (
	"slices"

	"github.com/pingcap/tidb/pkg/parser/ast"

	"github.com/shoal-sql/shoal/internal/rel"
	"github.com/shoal-sql/shoal/internal/types"
	"github.com/shoal-sql/shoal/sqlparse"
)

// cte is one common table expression. It is bound anew for each reference, unless they share its rows.
type cte struct {
	name      string
	columns   []string
	query     ast.Node
	recursive bool
	// scope is where the query's names are looked up.
	scope *scope
	// lastRound is what a reference means while the recursive part is bound.
	lastRound  *relation
	references int
	// spooled is set once the query has turned out to be one whose rows the references share.
	spooled *spooled
}

type spooled struct {
	names  relation
	source *rel.Query
}

func (b *binder) with(clause *ast.WithClause, sc *scope) *scope {
	if clause == nil {
		return sc
	}
	for _, written := range clause.CTEs {
		definition := &cte{name: written.Name.O, query: written.Query.Query, scope: sc}
		for _, name := range written.ColNameList {
			definition.columns = append(definition.columns, name.O)
		}
		sc = &scope{parent: sc, cte: definition}
		_, united := definition.query.(*ast.SetOprStmt)
		if united && clause.IsRecursive && b.refersTo(definition.query, definition) {
			definition.recursive, definition.scope = true, sc
		}
	}
	return sc
}

func (b *binder) refersTo(query ast.Node, definition *cte) bool {
	return b.mentions(query, definition) > 0
}

func (b *binder) mentions(query ast.Node, definition *cte) int {
	return len(slices.DeleteFunc(sqlparse.Find[*ast.TableName](query), func(t *ast.TableName) bool {
		return t.Schema.O != "" || !b.sameTable(t.Name.O, definition.name)
	}))
}

func (b *binder) findCTE(name *ast.TableName, sc *scope) *cte {
	for ; sc != nil && name.Schema.O == ""; sc = sc.parent {
		if sc.cte != nil && b.sameTable(sc.cte.name, name.Name.O) {
			return sc.cte
		}
	}
	return nil
}

func (b *binder) expand(definition *cte) relation {
	const maxReferences = 1000 // nested references multiply
	if definition.lastRound != nil {
		return *definition.lastRound
	}
	if s := definition.spooled; s != nil && (!b.Repeating || s.source.Plan.Props().Volatile()) {
		return b.readSpool(definition.spooled)
	}
	definition.references++
	if definition.references > maxReferences || b.Err() != nil {
		return b.refuse("more than %d references to a common table expression", maxReferences)
	}
	var r relation
	if union, ok := definition.query.(*ast.SetOprStmt); ok && definition.recursive {
		r = b.recursion(definition, union)
	} else {
		r = b.query(definition.query, definition.scope)
	}
	props := r.plan.Props()
	switch shares := props.Volatile() || b.worthSharing(r); {
	case shares && props.Outer.Empty() &&
		b.mentions(b.stmt.Root, definition)-b.mentions(definition.query, definition) > 1:
		if b.Settings.MariaDB && props.Volatile() {
			b.leaveToNode("a common table expression with RAND() or UUID() that is read twice")
		}
		r.stored = true
		r = b.derived(r, sqlparse.Alias{})
		definition.spooled = &spooled{
			r, &rel.Query{Plan: r.plan, Cols: append(r.columns(), r.order.Columns()...), Order: r.order},
		}
		return b.readSpool(definition.spooled)
	case props.Volatile() && definition.references > 1:
		return b.refuse("a correlated common table expression with RAND(), UUID() or an assignment that is read twice")
	}
	return r
}

// worthSharing reports whether the references should share one computed result. MySQL does that for a query that it
// cannot merge into its readers. A JSON column is not shared, since it would lose the types of its scalars.
func (b *binder) worthSharing(r relation) bool {
	readsTable := false
	rel.Walk(r.plan, func(n rel.Node) {
		_, isScan := n.(*rel.Scan)
		readsTable = readsTable || isScan
	})
	return r.stored && readsTable && !b.Repeating && !b.env.InReadingOrder &&
		!slices.ContainsFunc(r.columns(), func(c *rel.Column) bool { return c.Type().Kind == types.JSON })
}

func (b *binder) readSpool(s *spooled) relation {
	columns := b.Copies(s.source.Cols)
	r := renamed(s.names, rel.NewSpool(s.source, columns), columns)
	for i, key := range s.source.Order {
		r.order = append(r.order, rel.SortKey{Col: columns[len(r.fields)+i], Desc: key.Desc})
	}
	return r
}
