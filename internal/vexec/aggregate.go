package vexec

import (
	"context"
	"encoding/binary"
	"slices"

	"github.com/shoal-sql/shoal/internal/functions"
	"github.com/shoal-sql/shoal/internal/physical"
	"github.com/shoal-sql/shoal/internal/rel"
	"github.com/shoal-sql/shoal/internal/types"
)

// hashAggregate numbers the groups by their keys, and has each call's accumulator fold rows into them.
type hashAggregate struct {
	*Execution
	key       *rowKey
	positions []int
	numbers   keySet
	groups    *table
	calls     []*aggregateCall

	ids, fresh []int32
	scratch    []byte
	vectors    []*types.Vector
	out        Batch
}

type aggregateCall struct {
	state functions.Accumulator
	args  *columnsOf
	out   *types.Vector
	// distinct is set for DISTINCT, which passes on a group's first row with each value.
	distinct *rowKey
	seen     keySet
	unseen   types.Sel
	// order is set for an ORDER BY inside the call, whose rows wait until all are there.
	order     *rowKey
	waiting   *sortedRows
	waitingIn []int32
}

func (b *builder) aggregate(n *physical.Node, op *physical.HashAggregate) flow {
	f := b.build(n.Inputs[0])
	out := slices.Clone(op.Keys)
	for _, agg := range op.Aggs {
		out = append(out, agg.Col)
	}
	newStage := func() *hashAggregate {
		positions := f.layout.positions(op.Keys)
		a := &hashAggregate{Execution: b.Execution, key: b.equalityKey(typesOf(op.Keys), nil), positions: positions, groups: newTable(op.Keys)}
		for _, agg := range op.Aggs {
			a.calls = append(a.calls, b.aggregateCall(agg, f.layout))
		}
		return a
	}
	if !op.Partial {
		return b.breaking(f, n, newStage(), out)
	}
	b.through(f, n, func() stage { return newStage() }).name = "PartialHashAggregate"
	return flow{f.pipeline, out}
}

func (b *builder) aggregateCall(agg rel.Agg, l layout) *aggregateCall {
	argTypes := agg.Fn.ArgTypes
	c := &aggregateCall{state: agg.Fn.New(), args: b.compileColumns(rel.Exprs(agg.Args), argTypes, l), out: types.NewVector(agg.Col.Type(), 0)}
	if agg.Distinct {
		c.distinct = b.equalityKey(argTypes, nil)
	}
	if len(agg.Order) > 0 {
		c.order, c.waiting = b.orderKey(agg.Order, l), &sortedRows{table: tableOf(argTypes)}
	}
	return c
}

func (a *hashAggregate) reset() {
	a.numbers.reset()
	a.groups.reset()
	for _, c := range a.calls {
		c.state.Reset()
		c.seen.reset()
		if c.waitingIn = c.waitingIn[:0]; c.waiting != nil {
			c.waiting.reset()
		}
	}
	if len(a.positions) == 0 {
		a.groups.rows = 1 // even for no input
	}
}

func (a *hashAggregate) push(_ context.Context, in *Batch, _ emit) error {
	a.ids = append(a.ids[:0], make([]int32, in.Rows.Span())...)
	if len(a.positions) > 0 {
		a.vectors, a.fresh = pick(a.vectors[:0], in.Cols, a.positions), a.fresh[:0]
		for _, row := range in.Rows {
			a.scratch = a.key.append(a.scratch[:0], a.vectors, row)
			id, isNew := a.numbers.insert(a.scratch)
			if a.ids[row] = id; isNew {
				a.fresh = append(a.fresh, row)
			}
		}
		a.groups.add(a.vectors, a.fresh)
	}
	for _, c := range a.calls {
		if err := a.fold(c, in); err != nil {
			return err
		}
	}
	return nil
}

func (a *hashAggregate) fold(c *aggregateCall, in *Batch) error {
	args, err := c.args.evaluate(in, in.Rows)
	if err != nil {
		return err
	}
	rows := in.Rows
	if c.distinct != nil {
		c.unseen = c.unseen[:0]
		for _, row := range rows {
			a.scratch = c.distinct.append(binary.AppendUvarint(a.scratch[:0], uint64(a.ids[row])), args, row)
			if _, isNew := c.seen.insert(a.scratch); isNew {
				c.unseen = append(c.unseen, row)
			}
		}
		rows = c.unseen
	}
	if c.state.Grow(a.groups.rows); len(rows) == 0 {
		return nil
	} else if c.order == nil {
		return c.state.Add(&a.call, args, a.ids, rows)
	}
	for _, row := range rows {
		c.waiting.keys.add(c.order, in.Cols, row)
		c.waitingIn = append(c.waitingIn, a.ids[row])
	}
	c.waiting.add(args, rows)
	return nil
}

func (a *hashAggregate) foldWaiting(c *aggregateCall) error {
	order := c.waiting.sorted()
	ids := make([]int32, len(order))
	for i, row := range order {
		ids[i] = c.waitingIn[row]
	}
	return c.waiting.read(order, a.BatchSize, func(in *Batch) error {
		defer func() { ids = ids[len(in.Rows):] }()
		return c.state.Add(&a.call, in.Cols, ids, in.Rows)
	})
}

func (a *hashAggregate) flush(_ context.Context, emit emit) error {
	for _, c := range a.calls {
		if c.state.Grow(a.groups.rows); c.order != nil {
			if err := a.foldWaiting(c); err != nil {
				return err
			}
		}
	}
	first := 0
	return a.groups.read(types.All(a.groups.rows), a.BatchSize, func(keys *Batch) error {
		a.out = Batch{append(a.out.Cols[:0], keys.Cols...), keys.Rows}
		for _, c := range a.calls {
			c.out.Reset(len(keys.Rows))
			if err := c.state.Result(&a.call, c.out, first); err != nil {
				return err
			}
			a.out.Cols = append(a.out.Cols, c.out)
		}
		first += len(keys.Rows)
		return emit(&a.out)
	})
}
