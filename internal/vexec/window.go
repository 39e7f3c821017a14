package vexec

import (
	"bytes"
	"context"
	"slices"
	"sort"

	"github.com/shoal-sql/shoal/internal/functions"
	"github.com/shoal-sql/shoal/internal/physical"
	"github.com/shoal-sql/shoal/internal/rel"
	"github.com/shoal-sql/shoal/internal/types"
)

// window sorts its input by partition and order, and then works out each function row by row.
type window struct {
	*Execution
	partition, order *rowKey
	input            *sortedRows
	// partitionEnds has the length of the partition's part of each row's key.
	partitionEnds []int
	calls         []*windowCall
	// output has the input's columns in order, then the functions'.
	output *table
}

type windowCall struct {
	rel.WindowCall
	args *columnsOf
	// byValue has the keys of the sort column and of the limit, for each edge that has them.
	byValue [2][2]*rowKey
	out     *types.Vector
}

func (b *builder) window(n *physical.Node, op *physical.Window) flow {
	f := b.build(n.Inputs[0])
	w := &window{
		Execution: b.Execution, input: &sortedRows{table: newTable(f.layout)},
		partition: b.orderKey(rel.Ascending(op.Partition), f.layout), order: b.orderKey(op.Order, f.layout),
	}
	out := slices.Clone(f.layout)
	for _, call := range op.Calls {
		out = append(out, call.Col)
	}
	w.output = newTable(out)
	for i, call := range op.Calls {
		c := &windowCall{WindowCall: call, args: b.compileColumns(rel.Exprs(call.Args), call.Fn.ArgTypes, f.layout), out: w.output.cols[len(f.layout)+i]}
		for edge, bound := range []rel.Bound{call.Start, call.End} {
			for side, column := range []*rel.Column{bound.Key, bound.Limit} {
				if bound.Kind == rel.ByValue {
					c.byValue[edge][side] = b.orderKey(rel.Order{{Col: column, Desc: op.Order[0].Desc}}, f.layout)
				}
			}
		}
		w.calls = append(w.calls, c)
	}
	return b.breaking(f, n, w, out)
}

func (w *window) reset() {
	w.input.reset()
	w.output.reset()
	w.partitionEnds = w.partitionEnds[:0]
}

func (w *window) push(_ context.Context, in *Batch, _ emit) error {
	var key []byte
	for _, row := range in.Rows {
		key = w.partition.append(key[:0], in.Cols, row)
		w.partitionEnds = append(w.partitionEnds, len(key))
		key = w.order.append(key, in.Cols, row)
		w.input.keys.addBytes(key)
	}
	w.input.add(in.Cols, in.Rows)
	return nil
}

func (w *window) flush(ctx context.Context, emit emit) error {
	order := w.input.sorted()
	if len(order) == 0 {
		return nil
	}
	sorted := &Batch{w.output.cols[:len(w.input.cols)], types.All(len(order))}
	for i, v := range sorted.Cols {
		v.Gather(w.input.cols[i], order)
	}
	for _, c := range w.calls {
		args, err := c.args.evaluate(sorted, sorted.Rows)
		if err != nil {
			return err
		}
		compute := c.Fn.New(&w.call, args, sorted.Rows)
		for place := range w.places(order) {
			if ctx.Err() != nil {
				return context.Cause(ctx)
			}
			place.Frame = functions.Span{Start: c.edge(0, place, sorted), End: c.edge(1, place, sorted)}
			if err := compute(c.out, place); err != nil {
				return err
			}
		}
	}
	return w.output.read(sorted.Rows, w.BatchSize, emit)
}

// places yields where each sorted row stands in its partition.
func (w *window) places(order []int32) func(func(functions.Place) bool) {
	whole := func(i int) []byte { return w.input.keys.at(int(order[i])) }
	partition := func(i int) []byte { return whole(i)[:w.partitionEnds[order[i]]] }
	run := func(start int, key func(int) []byte) functions.Span {
		end := start + 1
		for end < len(order) && bytes.Equal(key(end), key(start)) {
			end++
		}
		return functions.Span{Start: start, End: end}
	}
	return func(yield func(functions.Place) bool) {
		var p functions.Place
		for ; p.Row < len(order); p.Row++ {
			if p.Row == p.Partition.End {
				p.Partition, p.PeerGroup = run(p.Row, partition), 0
			}
			if p.Row == p.Peers.End {
				p.Peers, p.PeerGroup = run(p.Row, whole), p.PeerGroup+1
			}
			if !yield(p) {
				return
			}
		}
	}
}

// edge returns the first row of the frame if end is 0, and the row after its last if end is 1.
func (c *windowCall) edge(end int, p functions.Place, sorted *Batch) int {
	bound, partition := [2]rel.Bound{c.Start, c.End}[end], p.Partition
	switch bound.Kind {
	case rel.ByRows:
		return min(max(p.Row+int(bound.Rows)+end, partition.Start), partition.End)
	case rel.ByPeers:
		return [2]int{p.Peers.Start, p.Peers.End}[end]
	case rel.ByValue:
		var key []byte
		limit := c.byValue[end][1].append(nil, sorted.Cols, int32(p.Row))
		return partition.Start + sort.Search(partition.End-partition.Start, func(i int) bool {
			key = c.byValue[end][0].append(key[:0], sorted.Cols, int32(partition.Start+i))
			return bytes.Compare(key, limit) >= end
		})
	}
	return [2]int{partition.Start, partition.End}[end]
}
