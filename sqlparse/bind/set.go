package bind

import (
	"slices"
	"strconv"

	"github.com/go-mysql-org/go-mysql/mysql"
	"github.com/pingcap/tidb/pkg/parser/ast"

	"github.com/shoal-sql/shoal/functions"
	"github.com/shoal-sql/shoal/internal/rel"
	"github.com/shoal-sql/shoal/internal/sqlerr"
	"github.com/shoal-sql/shoal/internal/types"
	"github.com/shoal-sql/shoal/sqlparse"
)

// query binds a SELECT, a set operation or either in parentheses.
func (b *binder) query(node ast.Node, sc *scope) relation {
	defer set(&b.parameterize, false)()
	if b.Settings.MariaDB && node == b.stmt.Root {
		b.checkTextForMariaDB()
	}
	return b.finish(b.term(node, sc))
}

// term is a query whose blocks are bound but not yet combined. That waits because a column has one
// type for all the blocks of a set operation, however they are nested.
type term struct {
	blocks  []relation
	combine func(like []*rel.Column) relation
}

func oneBlock(r relation) term {
	return term{[]relation{r}, func([]*rel.Column) relation { return r }}
}

func (b *binder) finish(t term) relation {
	if len(t.blocks) == 1 {
		return t.blocks[0]
	}
	return t.combine(b.unified(t.blocks...))
}

func (b *binder) term(node ast.Node, sc *scope) term {
	switch node := node.(type) {
	case *ast.SelectStmt:
		return oneBlock(b.selectBlock(node, b.with(node.With, sc)))
	case *ast.SetOprStmt:
		return b.ordered([]ast.Node{node.SelectList}, node.OrderBy, node.Limit, b.with(node.With, sc))
	case *ast.SetOprSelectList:
		return b.ordered(node.Selects, node.OrderBy, node.Limit, b.with(node.With, sc))
	case *ast.SubqueryExpr:
		return b.term(node.Query, sc)
	}
	return oneBlock(b.failed(unsupported(node)))
}

// ordered binds blocks with the ORDER BY and LIMIT that follow them.
func (b *binder) ordered(blocks []ast.Node, order *ast.OrderByClause, limit *ast.Limit, sc *scope) term {
	if only := unordered(blocks); only != nil && (order == nil || reachesInside(order)) {
		merged := *only
		merged.OrderBy, merged.Limit = order, limit
		return b.term(&merged, sc)
	}
	if only := unordered(blocks); b.Settings.MariaDB && only != nil && namesHidingAlias(order, only) {
		b.leaveToNode("ORDER BY after parentheses, of a column which an alias hides")
	}
	t := b.setOperation(blocks, sc)
	if len(t.blocks) == 1 {
		return oneBlock(b.orderAndLimit(t.blocks[0], order, limit, sc))
	}
	return term{
		t.blocks, func(like []*rel.Column) relation { return b.orderAndLimit(t.combine(like), order, limit, sc) },
	}
}

// reachesInside reports whether an ORDER BY after parentheses needs more than the result's columns.
func reachesInside(order *ast.OrderByClause) bool {
	qualified := func(name *ast.ColumnName) bool { return name.Table.O != "" }
	return len(sqlparse.Find[*ast.AggregateFuncExpr](order)) > 0 ||
		slices.ContainsFunc(sqlparse.Find[*ast.ColumnName](order), qualified)
}

// unordered returns the block if there is just one, and it has no ORDER BY or LIMIT of its own.
func unordered(blocks []ast.Node) *ast.SelectStmt {
	if len(blocks) != 1 {
		return nil
	}
	switch node := blocks[0].(type) {
	case *ast.SelectStmt:
		if node.OrderBy == nil && node.Limit == nil {
			return node
		}
	case *ast.SetOprSelectList:
		if node.OrderBy == nil && node.Limit == nil && node.With == nil {
			return unordered(node.Selects)
		}
	}
	return nil
}

// orderAndLimit sorts and limits a finished result, as if by SELECT * FROM it.
func (b *binder) orderAndLimit(r relation, order *ast.OrderByClause, limit *ast.Limit, sc *scope) relation {
	if order == nil && limit == nil {
		return r
	}
	stored := r.stored
	r = b.selectFrom(r, &ast.SelectStmt{OrderBy: order, Limit: limit}, sc)
	r.stored = r.stored || stored
	return r
}

func operatorBefore(block ast.Node) ast.SetOprType {
	var operator *ast.SetOprType
	switch block := block.(type) {
	case *ast.SelectStmt:
		operator = block.AfterSetOperator
	case *ast.SetOprSelectList:
		operator = block.AfterSetOperator
	}
	if operator == nil {
		return ast.UnionAll
	}
	return *operator
}

func (b *binder) setOperation(blocks []ast.Node, sc *scope) term {
	var all term
	operands := make([]term, len(blocks))
	for i, block := range blocks {
		operands[i] = b.term(block, sc)
		all.blocks = append(all.blocks, operands[i].blocks...)
	}
	all.combine = func(like []*rel.Column) relation { return b.combine(blocks, operands, like) }
	return all
}

// combine applies the operators from left to right, with INTERSECT binding tighter than the others.
func (b *binder) combine(blocks []ast.Node, operands []term, like []*rel.Column) relation {
	if b.Settings.MariaDB {
		b.checkSetOperationForMariaDB(blocks, operands, like)
	}
	var terms []relation
	var operators []ast.SetOprType
	for i, block := range blocks {
		r, operator := operands[i].combine(like), operatorBefore(block)
		last := len(terms) - 1
		if i > 0 && (operator == ast.Intersect || operator == ast.IntersectAll) {
			terms[last] = b.match(rel.Semi, terms[last], r, like, operator == ast.IntersectAll)
		} else {
			terms, operators = append(terms, r), append(operators, operator)
		}
	}
	united := terms[:1:1]
	for i := 1; i < len(terms); i++ {
		switch operators[i] {
		case ast.Except, ast.ExceptAll:
			united = []relation{b.match(rel.Anti, b.union(united, like), terms[i], like, operators[i] == ast.ExceptAll)}
		default:
			united = append(united, terms[i])
			// In a run of distinct unions, the last removes all duplicates.
			if operators[i] == ast.Union && (i+1 == len(terms) || operators[i+1] != ast.Union) {
				united = []relation{b.distinct(b.union(united, like))}
			}
		}
	}
	return b.union(united, like)
}

// unified returns columns of the types that can hold every relation's values.
func (b *binder) unified(relations ...relation) []*rel.Column {
	columns := make([]*rel.Column, len(relations[0].fields))
	for i, first := range relations[0].fields {
		var all []types.Type
		for _, r := range relations {
			if i < len(r.fields) {
				all = append(all, r.fields[i].col.Type())
			}
		}
		t, err := functions.UnionType(all, b.Settings)
		if err != nil {
			b.Fail(err)
		}
		t.Traits &^= types.Unrounded | types.OwnScale
		columns[i] = b.NewColumn(first.col.Name, t)
	}
	return columns
}

// branch converts a relation's columns to the types of the given ones.
func (b *binder) branch(r relation, like []*rel.Column) rel.Branch {
	if len(r.fields) != len(like) {
		b.Fail(sqlerr.New(mysql.ER_WRONG_NUMBER_OF_COLUMNS_IN_SELECT,
			"The used SELECT statements have a different number of columns"))
		return rel.Branch{Plan: r.plan, Cols: like}
	}
	p := b.projector(r.plan)
	columns := make([]*rel.Column, len(like))
	for i, f := range r.fields {
		columns[i] = p.column(b.coerce(f.col, like[i].Type()))
	}
	return rel.Branch{Plan: p.flush(), Cols: columns}
}

func (b *binder) union(relations []relation, like []*rel.Column) relation {
	branches := make([]rel.Branch, len(relations))
	for i, r := range relations {
		branches[i] = b.branch(r, like)
	}
	if len(branches) == 1 {
		return renamed(relations[0], branches[0].Plan, branches[0].Cols)
	}
	columns := b.Copies(like)
	return renamed(relations[0], rel.NewUnion(columns, branches), columns)
}

func (b *binder) distinct(r relation) relation {
	r.plan = rel.NewAggregate(r.plan, b.Columns(rel.SetOf(r.columns()...)), nil, false)
	return r
}

// match is INTERSECT as a semi join or EXCEPT as an anti join. For ALL, the nth copy of a row meets
// only the nth copy on the other side.
func (b *binder) match(kind rel.JoinKind, left, right relation, like []*rel.Column, all bool) relation {
	sides := [2]rel.Branch{b.branch(left, like), b.branch(right, like)}
	columns := sides[0].Cols
	for i := 0; all && i < 2; i++ {
		number := b.windowCall(b.Request("ROW_NUMBER", "", nil))
		sides[i].Plan = rel.NewWindow(rel.Window{
			Input: sides[i].Plan, Partition: sides[i].Cols, Calls: []rel.WindowCall{number},
		})
		sides[i].Cols = append(sides[i].Cols[:len(like):len(like)], number.Col)
	}
	on := make([]rel.Expr, len(sides[0].Cols))
	for i := range on {
		on[i] = b.Call("<=>", sides[0].Cols[i], sides[1].Cols[i])
	}
	r := renamed(left, rel.NewJoin(kind, sides[0].Plan, sides[1].Plan, on...), columns)
	if all {
		return r
	}
	return b.distinct(r)
}

// renamed returns another plan's columns under a relation's names.
func renamed(names relation, plan rel.Node, columns []*rel.Column) relation {
	fields := make([]field, min(len(columns), len(names.fields)))
	for i := range fields {
		fields[i] = field{name: names.fields[i].name, col: columns[i]}
	}
	return relation{plan: plan, fields: fields, qualified: fields}
}

// tableValue binds VALUES ROW(...), ROW(...).
func (b *binder) tableValue(rows []*ast.RowExpr, sc *scope) relation {
	relations := make([]relation, len(rows))
	for i, row := range rows {
		list := &ast.FieldList{}
		for n, value := range row.Values {
			list.Fields = append(list.Fields, &ast.SelectField{
				Expr: value, AsName: ast.NewCIStr("column_" + strconv.Itoa(n)),
			})
		}
		relations[i] = b.selectBlock(&ast.SelectStmt{Fields: list}, sc)
	}
	return b.union(relations, b.unified(relations...))
}
