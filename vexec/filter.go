package vexec

import (
	"context"

	"github.com/shoal-sql/shoal/internal/rel"
	"github.com/shoal-sql/shoal/internal/types"
	"github.com/shoal-sql/shoal/physical"
)

// predicate narrows a selection condition by condition, so a later one sees only the rows that passed.
type predicate struct {
	conds []evaluator
	kept  types.Sel
}

func (b *builder) predicate(conds []rel.Expr, l layout) *predicate {
	p := &predicate{}
	for _, cond := range conds {
		p.conds = append(p.conds, b.compileAs(cond, types.BoolType, l))
	}
	return p
}

func (p *predicate) apply(in *Batch) (types.Sel, error) {
	rows := in.Rows
	for i := 0; i < len(p.conds) && len(rows) > 0; i++ {
		truth, err := p.conds[i](in, rows)
		if err != nil {
			return nil, err
		}
		kept := p.kept[:0]
		for _, row := range rows {
			if slot := truth.Slot(row); truth.Ints[slot] != 0 && !truth.Nulls[slot] {
				kept = append(kept, row)
			}
		}
		rows, p.kept = kept, kept
	}
	return rows, nil
}

type filter struct {
	*predicate
	out Batch
}

func (b *builder) filter(n *physical.Node, op *physical.Filter) openPipeline {
	f := b.build(n.Inputs[0])
	b.through(f, n, func() stage { return &filter{predicate: b.predicate(op.Conds, f.layout)} })
	return f
}

func (f *filter) push(_ context.Context, in *Batch, emit emit) error {
	rows, err := f.apply(in)
	if err != nil || len(rows) == 0 {
		return err
	}
	f.out = Batch{in.Cols, rows}
	return emit(&f.out)
}
