package bind

import (
	"strings"

	"github.com/go-mysql-org/go-mysql/mysql"
	"github.com/pingcap/tidb/pkg/parser/ast"

	"github.com/shoal-sql/shoal/internal/rel"
	"github.com/shoal-sql/shoal/internal/sqlerr"
)

// field is a column under the names by which it can be reached.
type field struct {
	database, table, name string
	col                   *rel.Column
	// invisible keeps the column out of *.
	invisible bool
}

// relation is a plan with names for its columns.
type relation struct {
	plan rel.Node
	// fields are what * and an unqualified name see; qualified are what t.* and t.c see. They differ
	// above a join with USING.
	fields, qualified []field
	order             rel.Order
	// natural is the order in which one MySQL reads the rows, where that is known but not promised.
	natural rel.Order
	// stored says that MySQL would keep the rows in a temporary table if they were read again.
	stored bool
	// ranked is set if MySQL would read the rows in the order of their relevance to a search of a sharded table.
	ranked rel.Order
}

func (r relation) columns() []*rel.Column {
	columns := make([]*rel.Column, len(r.fields))
	for i, f := range r.fields {
		columns[i] = f.col
	}
	return columns
}

// scope is one level of names: a FROM clause, part of one, or a WITH clause.
type scope struct {
	parent *scope
	names  relation
	// block is set where the select list's aliases and aggregates belong to this level.
	block *block
	cte   *cte
}

func (b *binder) column(name *ast.ColumnName, sc *scope) rel.Expr {
	for s := sc; s != nil; s = s.parent {
		if e := b.columnAt(name, s); e != nil {
			return e
		}
	}
	return b.Fail(sqlerr.New(mysql.ER_BAD_FIELD_ERROR, "Unknown column '%s' in 'field list'", name.OrigColName()))
}

// columnAt looks a name up at one level, or returns nil.
func (b *binder) columnAt(name *ast.ColumnName, s *scope) rel.Expr {
	blk := s.block
	if blk != nil && blk.clause == havingClause && blk.inAggregate == 0 {
		return b.havingColumn(name, s)
	}
	if f := b.field(name, s.names); f != nil {
		return f.col
	}
	if blk != nil && blk.clause != whereClause {
		return blk.aliased(name)
	}
	return nil
}

// havingColumn looks a name up in GROUP BY and then in the select list. HAVING sees no other columns.
func (b *binder) havingColumn(name *ast.ColumnName, s *scope) rel.Expr {
	candidates := b.matches(name, s.names.qualified)
	among := func(exprs []rel.Expr) rel.Expr {
		for _, f := range candidates {
			if rel.Contains(exprs, f.col) {
				return f.col
			}
		}
		return nil
	}
	if e := among(s.block.groupBy); e != nil {
		return e
	}
	if e := s.block.aliased(name); e != nil {
		return e
	}
	return among(s.block.selected())
}

// field finds a column of a FROM clause, or returns nil.
func (b *binder) field(name *ast.ColumnName, names relation) *field {
	fields := names.fields
	if name.Table.O != "" {
		fields = names.qualified
	}
	found := b.matches(name, fields)
	if len(found) == 0 {
		return nil
	}
	if len(found) > 1 {
		b.Fail(sqlerr.New(mysql.ER_NON_UNIQ_ERROR, "Column '%s' in field list is ambiguous", name.Name.O))
	}
	return &found[0]
}

func (b *binder) matches(name *ast.ColumnName, fields []field) []field {
	var found []field
	for _, f := range fields {
		if strings.EqualFold(f.name, name.Name.O) && b.inTable(f, name.Schema.O, name.Table.O) {
			found = append(found, f)
		}
	}
	return found
}

// inTable reports whether a field goes by the given qualifiers, either of which may be empty.
func (b *binder) inTable(f field, database, table string) bool {
	return (table == "" || b.sameTable(f.table, table)) &&
		(database == "" || f.database == "" || b.sameTable(f.database, database))
}

func (b *binder) sameTable(x, y string) bool {
	return x == y || b.env.Schema.FoldsNames && strings.EqualFold(x, y)
}

// reaches reports whether a scan's column gets as far as an enclosing FROM clause.
func (sc *scope) reaches(column *rel.Column) bool { return sc.planWith(column) != nil }

// mayBeUnmatched reports whether an outer join may have made a scan's column NULL.
func (sc *scope) mayBeUnmatched(column *rel.Column) (may bool) {
	if plan := sc.planWith(column); plan != nil {
		rel.Walk(plan, func(n rel.Node) {
			switch n := n.(type) {
			case *rel.Join:
				may = may || n.Kind == rel.Left && n.Right.Props().Cols.Has(column)
			case *rel.Apply:
				may = may || n.Kind == rel.Left && n.Right.Props().Cols.Has(column)
			}
		})
	}
	return may
}

func (sc *scope) planWith(column *rel.Column) rel.Node {
	for ; sc != nil; sc = sc.parent {
		if plan := sc.names.plan; plan != nil && plan.Props().Cols.Has(column) {
			return plan
		}
	}
	return nil
}
