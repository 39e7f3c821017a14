package physical

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/shoal-sql/shoal/sqlparse/lex"

	"github.com/shoal-sql/shoal/internal/rel"
	"github.com/shoal-sql/shoal/internal/schema"
	"github.com/shoal-sql/shoal/internal/types"
)

// Fragment is a part of a plan that each node runs on its own rows.
type Fragment struct {
	// Query's plan has only scans, a feed of shipped rows, filters, projections, joins, aggregates and limits.
	rel.Query
	// Lookup, if set, limits the rows to those with one of a run's keys in this column.
	Lookup *rel.Column
	// Inspected has the JSON columns that Shoal computes with, rather than only passing them on.
	Inspected rel.ColSet
	// Paging, if set, ends the statement with a hole for its limit. The plan then has no limit of its own.
	Paging *Paging
	// ExactOrder says that strings must be sorted by their whole values, whatever max_sort_length is.
	ExactOrder bool
	// OrderIndex, if set, names the index of the only table that is to give the order.
	OrderIndex string
}

// LongestExactSortKey is the most characters that a string may have for [Fragment.ExactOrder].
const LongestExactSortKey = 255

// exactOrderHint has room for the sort key of such a string in any collation.
const exactOrderHint = "SET_VAR(max_sort_length=8192)"

// SortsByPrefix reports whether MySQL sorts a column by only its first max_sort_length bytes.
func SortsByPrefix(c *rel.Column) bool {
	return c.Type().Kind == types.String && c.Type().Collation.PadsSpace()
}

// Print writes a fragment as one SELECT.
func (f Fragment) Print(snapshot *schema.Snapshot, connection types.Collation) SQL {
	p := &printer{snapshot: snapshot, connection: connection}
	b := p.block(f.Plan)
	if f.Lookup != nil {
		if b.limit != "" || b.grouped && !b.keys.Has(f.Lookup) {
			b = p.wrap(b)
		}
		b.where = append(b.where, concat(b.cols[f.Lookup], SQL{{Keys: true}}))
	}
	if len(f.Order) > 0 && (len(f.Order) > len(b.order) || !slices.Equal(f.Order, b.order[:len(f.Order)])) {
		if b.limit != "" {
			b = p.wrap(b)
		}
		b.order = f.Order
	}
	for _, c := range f.Inspected.Keep(f.Cols) {
		b.sortedAs[c], b.cols[c] = b.cols[c], emptyUnlessPlain(b.cols[c])
	}
	if f.Paging != nil && b.grouped {
		b.groupBy, b.hints = p.exprs(b, rel.Exprs(f.Paging.GroupKeys)), nil // so that it follows the index
	}
	// A name must not end the hint's comment.
	if f.OrderIndex != "" && b.table != "" && !b.joined && !strings.Contains(f.OrderIndex, "*/") {
		b.hints = append(b.hints, "ORDER_INDEX("+b.table+" "+lex.QuoteName(f.OrderIndex)+")")
	}
	if f.ExactOrder && slices.ContainsFunc(f.Order.Columns(), SortsByPrefix) {
		b.hints = append(b.hints, exactOrderHint)
	}
	return append(b.statement(f.Cols, true), Piece{Limit: f.Paging != nil}).compact()
}

type printer struct {
	snapshot   *schema.Snapshot
	connection types.Collation
	aliases    int
}

// block is a SELECT under construction. An operator adds its clause if SQL's order of evaluation
// allows, and otherwise first wraps the block as a derived table.
type block struct {
	from          SQL
	where, having []SQL
	// cols has the SQL of every column in scope.
	cols  map[*rel.Column]SQL
	local rel.ColSet
	// computed has the columns that are expressions.
	computed rel.ColSet
	// joined says that from needs parentheses to be an operand.
	joined bool

	grouped bool
	keys    rel.ColSet
	groupBy []SQL
	// beyondHaving has the columns that MySQL may not find in HAVING: those inside ANY_VALUE, and keys,
	// which it misses if they come from a derived table or share a name.
	beyondHaving rel.ColSet

	order rel.Order
	// sortedAs has what ORDER BY names in place of a selected column.
	sortedAs map[*rel.Column]SQL
	limit    string
	locks    []lock
	// table is the alias of the first table, for hints to name.
	table string
	hints []string
}

func (p *printer) block(n rel.Node) *block {
	switch n := n.(type) {
	case *rel.Scan:
		return p.scan(n)
	case *rel.Join:
		return p.join(n)
	case *rel.Feed:
		return p.shipped(n)
	}
	b := p.block(n.Inputs()[0])
	switch n := n.(type) {
	case *rel.Filter:
		if b.limit != "" || rel.FactsOf(n.Conds...).Cols.Overlaps(b.beyondHaving) {
			b = p.wrap(b)
		}
		if b.grouped {
			b.having = append(b.having, p.exprs(b, n.Conds)...)
		} else {
			b.where = append(b.where, p.exprs(b, n.Conds)...)
		}
	case *rel.Project:
		for i, sql := range p.exprs(b, n.Exprs()) {
			b.cols[n.Defs[i].Col] = sql
			if n.Defs[i].Expr.Facts().Cols.Overlaps(b.beyondHaving) {
				b.beyondHaving = b.beyondHaving.With(n.Defs[i].Col)
			}
		}
		b.local = b.local.Union(n.Defined())
		b.computed = b.computed.Union(n.Defined())
	case *rel.Aggregate:
		b = p.aggregate(b, n)
	case *rel.Limit:
		if b.limit != "" {
			b = p.wrap(b)
		}
		b.order, b.limit = n.Order, fmt.Sprint(" LIMIT ", n.Count)
		if n.Offset > 0 {
			b.limit += fmt.Sprint(" OFFSET ", n.Offset)
		}
	}
	return b
}

func (p *printer) alias() string {
	p.aliases++
	return fmt.Sprint("t", p.aliases)
}

// computesConstant reports whether a plan has a call that depends on no row.
func computesConstant(plan rel.Node) bool {
	var defs []rel.Def
	rel.Walk(plan, func(n rel.Node) {
		if project, ok := n.(*rel.Project); ok {
			defs = append(defs, project.Defs...)
		}
	})
	var constants rel.ColSet
	for _, def := range defs {
		if def.Expr.Facts().Cols.Empty() {
			constants = constants.With(def.Col)
		}
	}
	return slices.ContainsFunc(defs, func(def rel.Def) bool {
		_, isCall := def.Expr.(*rel.Call)
		return isCall && def.Expr.Facts().Cols.SubsetOf(constants)
	})
}

func (p *printer) join(j *rel.Join) *block {
	b, right := p.flat(p.block(j.Left)), p.flat(p.block(j.Right))
	if j.Kind == rel.Left && !right.computed.Empty() {
		if computesConstant(j.Right) {
			// Without a LIMIT, MySQL would merge the block and assume that a constant is never NULL.
			right.limit = " LIMIT 18446744073709551615"
		}
		right = p.wrap(right) // otherwise an unmatched row would compute the expressions from NULLs
	}
	maps.Copy(b.cols, right.cols)
	maps.Copy(b.sortedAs, right.sortedAs)
	b.local = b.local.Union(right.local)
	b.computed = b.computed.Union(right.computed)
	on := p.exprs(b, j.On)
	if j.Kind == rel.Inner {
		b.where = append(b.where, right.where...)
	} else {
		on = append(on, right.where...)
	}
	if !j.Kind.KeepsRight() {
		b.local = b.local.Minus(right.local)
		right.where = on
		exists := concat(onlyIf(j.Kind == rel.Anti, "NOT "), "EXISTS (", right.statement(nil, false), ")")
		b.where = append(b.where, exists)
		return b
	}
	if right.joined {
		right.from = concat("(", right.from, ")")
	}
	if len(on) == 0 {
		on = []SQL{text("TRUE")}
	}
	b.from = concat(b.from, onlyIf(j.Kind == rel.Left, " LEFT"), " JOIN ", right.from, " ON ", joined(on, " AND "))
	b.joined = true
	b.locks = append(b.locks, right.locks...)
	return b
}

func (p *printer) aggregate(b *block, a *rel.Aggregate) *block {
	// MySQL cannot always tell that an expression is one that was grouped by; it can for a column.
	b = p.flat(b)
	if b.computed.Overlaps(rel.SetOf(a.Keys...)) {
		b = p.wrap(b)
	}
	if sortsBySecondaryIndex(a) && b.table != "" {
		b.hints = []string{"NO_GROUP_INDEX(" + b.table + ")"}
	}
	b.grouped = true
	b.keys = rel.SetOf(a.Keys...)
	b.groupBy = p.exprs(b, rel.Exprs(a.Keys))
	b.beyondHaving = b.keys
	clear(b.sortedAs)
	calls := make([]SQL, len(a.Aggs))
	for i, agg := range a.Aggs {
		args := joined(p.exprs(b, rel.Exprs(agg.Args)), ", ")
		if agg.Distinct {
			args = concat("DISTINCT ", args)
		} else if len(args) == 0 {
			args = text("*")
		}
		calls[i] = concat(agg.Fn.Name+"(", args, ")")
		if agg.Fn.Name == rel.AnyValue {
			b.beyondHaving = b.beyondHaving.With(agg.Col)
		}
	}
	for i, agg := range a.Aggs {
		b.cols[agg.Col] = calls[i]
	}
	b.local = a.Props().Cols
	return b
}

// sortsBySecondaryIndex reports whether MySQL might read a whole table through a secondary index, row
// by row, just to avoid a temporary table for the few rows that pass a filter.
func sortsBySecondaryIndex(a *rel.Aggregate) bool {
	input := a.Input
	if project, ok := input.(*rel.Project); ok {
		input = project.Input
	}
	filter, ok := input.(*rel.Filter)
	if !ok || len(a.Keys) == 0 || a.Keys[0].Table == nil ||
		rel.FactsOf(filter.Conds...).Cols.SubsetOf(rel.SetOf(a.Keys...)) {
		return false
	}
	_, oneTable := filter.Input.(*rel.Scan)
	return oneTable && slices.IndexFunc(a.Keys[0].Table.Indexes, func(index schema.Index) bool {
		return len(index.Columns) > 0 && index.Columns[0] == a.Keys[0].Ordinal
	}) > 0
}

// flat returns a block to which tables and a grouping can still be added.
func (p *printer) flat(b *block) *block {
	if b.grouped || b.limit != "" {
		return p.wrap(b)
	}
	return b
}

func (p *printer) wrap(b *block) *block {
	alias := p.alias()
	outer := &block{cols: map[*rel.Column]SQL{}, sortedAs: map[*rel.Column]SQL{}, local: b.local}
	columns := b.local.Keep(slices.SortedFunc(maps.Keys(b.cols), func(x, y *rel.Column) int { return x.ID - y.ID }))
	for _, c := range columns {
		outer.cols[c] = text(alias + "." + columnAlias(c))
	}
	outer.from = concat("(", b.statement(columns, false), ") "+alias)
	return outer
}

func (p *printer) exprs(b *block, exprs []rel.Expr) []SQL {
	printer := exprPrinter{connection: p.connection, local: &b.local, leaf: func(e rel.Expr) SQL {
		if rel.Computed(e, b.local) {
			return SQL{{Value: e}}
		}
		column, _ := e.(*rel.Column)
		return b.cols[column]
	}}
	printed := make([]SQL, len(exprs))
	for i, e := range exprs {
		printed[i] = printer.print(nil, e)
	}
	return printed
}

func columnAlias(c *rel.Column) string { return fmt.Sprint("c", c.ID) }

// statement finishes the block. If sent is set, its rows come to Shoal as text.
func (b *block) statement(columns []*rel.Column, sent bool) SQL {
	var list, order []SQL
	for _, c := range slices.Concat(columns, b.order.Cols().Minus(rel.SetOf(columns...)).Keep(b.order.Columns())) {
		list = append(list, concat(lossless(b.cols[c], c.Type(), sent), " "+columnAlias(c)))
	}
	if len(list) == 0 && b.grouped {
		list = []SQL{text("COUNT(*)")} // still one row a group, and one for no input
	} else if len(list) == 0 {
		list = []SQL{text("1")}
	}
	for _, key := range b.order {
		by, ok := b.sortedAs[key.Col]
		if !ok && sent && key.Col.Type().TravelsAsBytes() {
			by = b.cols[key.Col]
		} else if !ok {
			by = text(columnAlias(key.Col))
		}
		order = append(order, concat(by, onlyIf(key.Desc, " DESC")))
	}
	hints := onlyIf(len(b.hints) > 0, "/*+ "+strings.Join(b.hints, " ")+" */ ")
	sql := concat("SELECT "+hints, joined(list, ", "), " FROM ", b.from)
	for _, clause := range []struct {
		keyword, separator string
		items              []SQL
	}{
		{" WHERE ", " AND ", b.where},
		{" GROUP BY ", ", ", b.groupBy},
		{" HAVING ", " AND ", b.having},
		{" ORDER BY ", ", ", order},
	} {
		if len(clause.items) > 0 {
			sql = concat(sql, clause.keyword, joined(clause.items, clause.separator))
		}
	}
	return concat(sql, b.limit, b.lockingClauses())
}
