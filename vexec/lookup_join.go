package vexec

import (
	"context"

	"github.com/shoal-sql/shoal/internal/types"
	"github.com/shoal-sql/shoal/physical"
)

// These bound the rows whose keys go to the nodes together.
const (
	maxLookupChunk = 8192
	maxLookupBytes = 4 << 20
)

// lookupJoin collects rows, fetches just their matches, and joins the two. Chunks start small, in
// case a LIMIT needs no more.
type lookupJoin struct {
	*probe
	waiting *table
	chunk   int
	fetch   *pipeline
	asked   *keyRequest
	meter   *meter
}

func (b *builder) lookupJoin(
	n *physical.Node, op *physical.Join, left openPipeline, table *hashTable, fetch *pipeline, asked *keyRequest,
) openPipeline {
	right := layout(n.Inputs[1].Cols)
	pairs, out := joinLayouts(op.Kind, left.layout, right, n.Cols, op.Residual)
	j := &lookupJoin{
		probe: b.probe(op, table, left.layout, right, pairs), waiting: newTable(left.layout), fetch: fetch,
		asked: asked, meter: b.meter(n),
	}
	b.serially(left, n, j).nested = []*pipeline{fetch}
	return openPipeline{left.pipeline, out}
}

func (j *lookupJoin) reset() {
	j.clear()
	j.chunk = j.batchSize
}

func (j *lookupJoin) clear() {
	j.waiting.reset()
	j.asked.reset()
}

func (j *lookupJoin) push(ctx context.Context, in *Batch, emit emit) error {
	if err := j.keys.evaluate(in); err != nil {
		return err
	}
	j.asked.add(j.keys, in.Rows)
	j.waiting.add(in.Cols, in.Rows)
	if j.waiting.rows < j.chunk && j.waiting.bytes < maxLookupBytes {
		return nil
	}
	j.chunk = min(4*j.chunk, maxLookupChunk)
	return j.flush(ctx, emit)
}

func (j *lookupJoin) flush(ctx context.Context, emit emit) error {
	if j.waiting.rows == 0 {
		return nil
	}
	defer j.clear()
	if err := j.meter.wait(func() error { return j.fetch.run(ctx) }); err != nil {
		return err
	}
	p := spillingProbe{j.probe}
	p.expect(1)
	push := func(in *Batch) error { return p.push(ctx, in, emit) }
	if err := j.waiting.read(types.All(j.waiting.rows), j.batchSize, push); err != nil {
		return err
	}
	return p.flush(ctx, emit)
}
