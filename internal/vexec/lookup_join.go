package vexec

import (
	"context"

	"github.com/shoal-sql/shoal/internal/physical"
	"github.com/shoal-sql/shoal/internal/types"
)

// maxLookupChunk is the most rows whose keys go to the nodes together.
const maxLookupChunk = 8192

// lookupJoin collects rows, fetches just their matches, and joins the two. Chunks start small, in
// case a LIMIT needs no more.
type lookupJoin struct {
	*probe
	waiting *table
	chunk   int
	fetch   *pipeline
	asked   *[]types.Value
	seen    keySet
	meter   *meter
}

func (b *builder) lookupJoin(n *physical.Node, op *physical.Join, left flow, table *hashTable, fetch *pipeline, asked *[]types.Value) flow {
	right := layout(n.Inputs[1].Cols)
	pairs, out := joinLayouts(op.Kind, left.layout, right, n.Cols, op.Residual)
	j := &lookupJoin{probe: b.probe(op, table, left.layout, right, pairs), waiting: newTable(left.layout), fetch: fetch, asked: asked, meter: b.meter(n)}
	b.serially(left, n, j).nested = []*pipeline{fetch}
	return flow{left.pipeline, out}
}

func (j *lookupJoin) reset() {
	j.clear()
	j.chunk = j.batchSize
}

func (j *lookupJoin) clear() {
	j.waiting.reset()
	j.seen.reset()
	*j.asked = (*j.asked)[:0]
}

func (j *lookupJoin) push(ctx context.Context, in *Batch, emit emit) error {
	if err := j.keys.evaluate(in); err != nil {
		return err
	}
	first, encode := j.keys.vectors[0], j.keys.key.parts[0].encode
	for _, row := range in.Rows {
		if first.Nulls[row] {
			continue
		}
		j.keys.scratch = encode(j.keys.scratch[:0], first, row)
		if _, isNew := j.seen.insert(j.keys.scratch); isNew {
			key := first.Value(row)
			key.Type.Coercibility = types.Coercible // the column's collation is the one to compare in
			*j.asked = append(*j.asked, key)
		}
	}
	if j.waiting.add(in.Cols, in.Rows); j.waiting.rows < j.chunk {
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
	return j.waiting.read(types.All(j.waiting.rows), j.batchSize, func(in *Batch) error { return j.probe.push(ctx, in, emit) })
}
