package vexec

import (
	"context"

	"github.com/shoal-sql/shoal/internal/types"
	"github.com/shoal-sql/shoal/physical"
)

// shipper sends its input to the nodes inside a fragment, a part at a time, and emits what they answer.
type shipper struct {
	positions []int
	// hole is where the scan finds the rows.
	hole    *types.Vector
	scan    *pipeline
	answers forward
	// partRows is the most rows in a part.
	partRows int

	rows    int
	json    []byte
	vectors []*types.Vector
}

func (b *builder) ship(n *physical.Node, op *physical.NodeScan) openPipeline {
	const batchesInAPart = 8
	f := b.build(n.Inputs[0])
	s := &shipper{
		positions: f.layout.positions(op.Shipped.Cols), hole: types.ConstVector(types.NullValue(physical.ShippedType)),
		partRows: batchesInAPart * b.BatchSize,
	}
	b.outer[op.Shipped.Source] = s.hole
	s.scan = b.ending(b.nodeScan(n, op), n, n.Cols, "Answers", &s.answers)
	step := b.serially(f, n, s)
	step.name, step.meter, step.nested = "Ship", nil, []*pipeline{s.scan}
	return openPipeline{f.pipeline, n.Cols}
}

func (s *shipper) reset() { s.rows, s.json = 0, s.json[:0] }

func (s *shipper) push(ctx context.Context, in *Batch, emit emit) error {
	s.vectors = pick(s.vectors[:0], in.Cols, s.positions)
	for _, row := range in.Rows {
		s.json = physical.AppendRow(append(s.json, ','), s.vectors, row)
		s.rows++
		if s.rows == s.partRows || len(s.json) > maxStatement/2 {
			if err := s.flush(ctx, emit); err != nil {
				return err
			}
		}
	}
	return nil
}

func (s *shipper) flush(ctx context.Context, emit emit) error {
	if s.rows == 0 {
		return nil
	}
	defer s.reset()
	s.json[0] = '['
	s.hole.Set(0, types.Value{Type: physical.ShippedType, Bytes: append(s.json, ']')})
	s.answers.emit = emit
	return s.scan.run(ctx)
}
