package bind

import (
	"slices"

	"github.com/pingcap/tidb/pkg/parser/ast"

	"github.com/shoal-sql/shoal/functions"
	"github.com/shoal-sql/shoal/internal/rel"
	"github.com/shoal-sql/shoal/internal/types"
)

// expectedRound is the number of rows that a round of a recursion is planned for.
const expectedRound = 10

func (b *binder) recursion(definition *cte, union *ast.SetOprStmt) relation {
	sc := b.with(union.With, definition.scope)
	blocks := union.SelectList.Selects
	split := slices.IndexFunc(blocks, func(n ast.Node) bool { return b.refersTo(n, definition) })
	if split <= 0 {
		return b.refuse("a recursive common table expression without a first, non-recursive part")
	}
	seed := b.finish(b.setOperation(blocks[:split], sc))
	recursion := rel.Recursion{Cols: b.unified(seed)}
	recursion.Seed = b.branch(seed, recursion.Cols)
	if len(recursion.Cols) == 0 {
		return seed // binding has failed
	}

	var steps []rel.Branch
	for _, block := range blocks[split:] {
		columns := b.Copies(recursion.Cols)
		round := renamed(seed, rel.NewFeed(recursion.Cols[0], columns, expectedRound), columns)
		restore := set(&definition.lastRound, &round)
		steps = append(steps, b.branch(b.fitted(b.query(block, sc), seed, definition.columns), recursion.Cols))
		restore()
		recursion.Distinct = recursion.Distinct || operatorBefore(block) == ast.Union
	}
	recursion.Step = steps[0]
	if len(steps) > 1 {
		columns := b.Copies(recursion.Cols)
		recursion.Step = rel.Branch{Plan: rel.NewUnion(columns, steps), Cols: columns}
	}
	return b.orderAndLimit(renamed(seed, rel.NewRecursion(recursion), recursion.Cols), nil, union.Limit, sc)
}

// fitted checks that the numbers of an iteration fit the column types that the non-recursive part has set.
func (b *binder) fitted(round, seed relation, names []string) relation {
	p, columns := b.projector(round.plan), round.columns()
	for i, first := range seed.fields[:min(len(seed.fields), len(columns))] {
		to, t := functions.Range{Column: first.name, Type: first.col.Type()}, columns[i].Type()
		kind := to.Type.Kind
		if kind != types.Int && kind != types.Uint && kind != types.Numeric || !t.Kind.IsNumber() {
			continue
		}
		if i < len(names) {
			to.Column = names[i]
		}
		if to.Type.Kind != types.Numeric {
			to.Bits, to.Guessed = integerBits(first.col, seed.plan)
			if b.Settings.MariaDB {
				narrowForMariaDB(&to, first.col)
			}
			if to.Bits == 64 && t.Kind == to.Type.Kind {
				continue
			}
		}
		columns[i] = p.column(rel.NewCall(functions.Fit(t, to, b.Settings), []rel.Expr{columns[i], columns[i]}, false))
	}
	return renamed(round, p.flush(), columns)
}

// passOnTypes are the functions whose integer may be as narrow as an argument's. All others, and
// literals, make a BIGINT.
var passOnTypes = []string{"IF", "IFNULL", "NULLIF", "COALESCE", "CASE", "CASE OF", "GREATEST", "LEAST"}

// integerBits returns the size of the column that MySQL makes for an integer of a plan, or a guess at
// the least that it can be.
func integerBits(column *rel.Column, plan rel.Node) (bits int, guessed bool) {
	if column.Table != nil {
		return int(column.Table.Columns[column.Ordinal].Bits), false
	}
	var definition rel.Expr
	rel.Walk(plan, func(n rel.Node) {
		if project, ok := n.(*rel.Project); ok && project.Defined().Has(column) {
			definition = project.Defs[slices.IndexFunc(project.Defs, func(def rel.Def) bool {
				return def.Col == column
			})].Expr
		}
	})
	switch definition := definition.(type) {
	case *rel.Const:
		return 64, false
	case *rel.Call:
		if !slices.Contains(passOnTypes, definition.Fn.Name) {
			return 64, false
		}
	}
	// The digits of TINYINT, SMALLINT, MEDIUMINT and INT.
	for size, digits := range []uint32{3, 5, 8, 10} {
		if column.Type().Length <= digits {
			return 8 * (size + 1), true
		}
	}
	return 64, false
}
