package sqlparse

import (
	"slices"

	"github.com/pingcap/tidb/pkg/parser/ast"

	"github.com/shoal-sql/shoal/internal/rel"
)

// cte is one common table expression. It is bound anew for each reference.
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
	// spooled is set once the query has turned out to be volatile, and all references must share its rows.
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
		if _, united := definition.query.(*ast.SetOprStmt); united && clause.IsRecursive && b.refersTo(definition.query, definition) {
			definition.recursive, definition.scope = true, sc
		}
	}
	return sc
}

func (b *binder) refersTo(query ast.Node, definition *cte) bool {
	return b.mentions(query, definition) > 0
}

func (b *binder) mentions(query ast.Node, definition *cte) int {
	return len(slices.DeleteFunc(find[*ast.TableName](query), func(t *ast.TableName) bool {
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
	} else if definition.spooled != nil {
		return b.readSpool(definition.spooled)
	}
	if definition.references++; definition.references > maxReferences || b.Err() != nil {
		return b.refuse("more than %d references to a common table expression", maxReferences)
	}
	var r relation
	if union, ok := definition.query.(*ast.SetOprStmt); ok && definition.recursive {
		r = b.recursion(definition, union)
	} else {
		r = b.query(definition.query, definition.scope)
	}
	props := r.plan.Props()
	switch {
	case !props.Volatile():
	case props.Outer.Empty() && b.mentions(b.stmt.root, definition)-b.mentions(definition.query, definition) > 1:
		r.stored = true
		r = b.derived(r, alias{})
		definition.spooled = &spooled{r, &rel.Query{Plan: r.plan, Cols: r.columns(), Order: r.order}}
		return b.readSpool(definition.spooled)
	case definition.references > 1:
		return b.refuse("a correlated common table expression with RAND(), UUID() or an assignment that is read twice")
	}
	return r
}

func (b *binder) readSpool(s *spooled) relation {
	columns := b.Copies(s.source.Cols)
	return renamed(s.names, rel.NewSpool(s.source, columns), columns)
}
