package sqlparse

import (
	"strconv"

	"github.com/go-mysql-org/go-mysql/mysql"
	"github.com/pingcap/tidb/pkg/parser/ast"

	"github.com/shoal-sql/shoal/internal/functions"
	"github.com/shoal-sql/shoal/internal/rel"
	"github.com/shoal-sql/shoal/internal/sqlerr"
	"github.com/shoal-sql/shoal/internal/types"
)

// query binds a SELECT, a set operation or either in parentheses.
func (b *binder) query(node ast.Node, sc *scope) relation {
	defer set(&b.parameterize, false)()
	switch node := node.(type) {
	case *ast.SelectStmt:
		return b.selectBlock(node, b.with(node.With, sc))
	case *ast.SetOprStmt:
		sc = b.with(node.With, sc)
		return b.orderAndLimit(b.query(node.SelectList, sc), node.OrderBy, node.Limit, sc)
	case *ast.SetOprSelectList:
		sc = b.with(node.With, sc)
		return b.orderAndLimit(b.setOperation(node.Selects, sc), node.OrderBy, node.Limit, sc)
	case *ast.SubqueryExpr:
		return b.query(node.Query, sc)
	}
	return b.failed(unsupported(node))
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

// setOperation combines blocks from left to right, with INTERSECT binding tighter than the others.
func (b *binder) setOperation(blocks []ast.Node, sc *scope) relation {
	var terms []relation
	var operators []ast.SetOprType
	for i, block := range blocks {
		r, operator := b.query(block, sc), operatorBefore(block)
		if last := len(terms) - 1; i > 0 && (operator == ast.Intersect || operator == ast.IntersectAll) {
			terms[last] = b.match(rel.Semi, terms[last], r, b.unified(terms[last], r), operator == ast.IntersectAll)
		} else {
			terms, operators = append(terms, r), append(operators, operator)
		}
	}
	if len(terms) == 1 {
		return terms[0]
	}
	like := b.unified(terms...)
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
		b.Fail(sqlerr.New(mysql.ER_WRONG_NUMBER_OF_COLUMNS_IN_SELECT, "The used SELECT statements have a different number of columns"))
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
		sides[i].Plan = rel.NewWindow(rel.Window{Input: sides[i].Plan, Partition: sides[i].Cols, Calls: []rel.WindowCall{number}})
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
			list.Fields = append(list.Fields, &ast.SelectField{Expr: value, AsName: ast.NewCIStr("column_" + strconv.Itoa(n))})
		}
		relations[i] = b.selectBlock(&ast.SelectStmt{Fields: list}, sc)
	}
	return b.union(relations, b.unified(relations...))
}
