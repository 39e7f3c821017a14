package vexec

import (
	"context"
	"slices"

	"github.com/shoal-sql/shoal/internal/types"
	"github.com/shoal-sql/shoal/physical"
)

type project struct {
	defs *columnsOf
	out  Batch
}

func (b *builder) project(n *physical.Node, op *physical.Project) openPipeline {
	f := b.build(n.Inputs[0])
	extended := slices.Clone(f.layout)
	var as []types.Type
	for _, def := range op.Defs {
		extended = append(extended, def.Col)
		as = append(as, def.Col.Type())
	}
	b.through(f, n, func() stage { return &project{defs: b.compileColumns(op.Exprs(), as, f.layout)} })
	return openPipeline{f.pipeline, extended}
}

func (p *project) push(_ context.Context, in *Batch, emit emit) error {
	computed, err := p.defs.evaluate(in, in.Rows)
	if err != nil {
		return err
	}
	p.out = Batch{append(append(p.out.Cols[:0], in.Cols...), computed...), in.Rows}
	return emit(&p.out)
}
