package vexec

import (
	"context"

	"github.com/shoal-sql/shoal/internal/types"
	"github.com/shoal-sql/shoal/physical"
)

// oneLane gives a source that needs no preparation its open method.
type oneLane struct{}

func (oneLane) open(context.Context) (int, error) { return 1, nil }

type valuesSource struct {
	oneLane
	rows []*columnsOf
}

func (b *builder) values(n *physical.Node, op *physical.Values) openPipeline {
	s := &valuesSource{}
	for _, row := range op.Rows {
		s.rows = append(s.rows, b.compileColumns(row, typesOf(op.Cols), nil))
	}
	return b.from(n, s, op.Cols)
}

func (s *valuesSource) produce(_ context.Context, _ int, emit emit) error {
	for _, row := range s.rows {
		vectors, err := row.evaluate(noInput, noInput.Rows)
		if err == nil {
			err = emit(&Batch{vectors, noInput.Rows})
		}
		if err != nil {
			return err
		}
	}
	return nil
}

type feedSource struct {
	oneLane
	rows, view *table
	batchSize  int
}

// The same feed may be read by a pipeline and by one nested in it, so each has its own view.
func (b *builder) feed(n *physical.Node, op *physical.Feed) openPipeline {
	return b.from(n, &feedSource{rows: b.feeds[op.Source], view: newTable(op.Cols), batchSize: b.BatchSize}, op.Cols)
}

func (s *feedSource) produce(_ context.Context, _ int, emit emit) error {
	s.view.cols = s.rows.cols
	return s.view.read(types.All(s.rows.rows), s.batchSize, emit)
}

// unionSource runs its branches one after another.
type unionSource struct {
	oneLane
	branches []*pipeline
	sinks    []*forward
	types    []types.Type
}

func (b *builder) union(n *physical.Node, op *physical.Union) openPipeline {
	s := &unionSource{types: typesOf(op.Cols)}
	for i, input := range n.Inputs {
		sink := &forward{}
		s.sinks = append(s.sinks, sink)
		s.branches = append(s.branches, b.into(input, op.Branches[i].Cols, "UnionBranch", sink))
	}
	f := b.from(n, s, op.Cols)
	f.origin.nested = s.branches
	return f
}

func (s *unionSource) produce(ctx context.Context, _ int, emit emit) error {
	for i, branch := range s.branches {
		s.sinks[i].emit = relabeling(s.types, emit)
		if err := branch.run(ctx); err != nil {
			return err
		}
	}
	return nil
}

// relabeling gives batches the wider types that their values are already fit for.
func relabeling(as []types.Type, emit emit) emit {
	vectors := make([]types.Vector, len(as))
	out := &Batch{Cols: make([]*types.Vector, len(as))}
	return func(in *Batch) error {
		for i, v := range in.Cols {
			vectors[i] = *v
			vectors[i].Type, out.Cols[i] = as[i], &vectors[i]
		}
		out.Rows = in.Rows
		return emit(out)
	}
}
