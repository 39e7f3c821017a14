package vexec

import (
	"context"

	"github.com/shoal-sql/shoal/internal/physical"
	"github.com/shoal-sql/shoal/internal/rel"
	"github.com/shoal-sql/shoal/internal/types"
)

// joinKeys evaluates and encodes one side's keys.
type joinKeys struct {
	columns *columnsOf
	key     *rowKey
	op      *physical.Join
	vectors []*types.Vector
	scratch []byte
}

func (b *builder) joinKeys(op *physical.Join, build bool, l layout) *joinKeys {
	exprs, as := make([]rel.Expr, len(op.Keys)), make([]types.Type, len(op.Keys))
	for i, key := range op.Keys {
		if build {
			key = key.Flip()
		}
		exprs[i], as[i] = key.Left, key.LeftAs
	}
	return &joinKeys{columns: b.compileColumns(exprs, as, l), key: b.equalityKey(as, nil), op: op}
}

func (k *joinKeys) evaluate(in *Batch) (err error) {
	k.vectors, err = k.columns.evaluate(in, in.Rows)
	return err
}

// of returns a row's key, or false if a NULL keeps it from equalling any.
func (k *joinKeys) of(row int32) ([]byte, bool) {
	for i, v := range k.vectors {
		if v.Nulls[row] && !k.op.Keys[i].NullSafe {
			return nil, false
		}
	}
	k.scratch = k.key.append(k.scratch[:0], k.vectors, row)
	return k.scratch, true
}

// hashTable is a join's second input, with its rows chained by key. Without keys all are one chain.
type hashTable struct {
	*table
	keys        *joinKeys
	distinct    keySet
	first, last []int32 // by key
	next        []int32 // by row
	hasNull     bool
	kept        []int32
	batchSize   int
	// spill is nil for a table that is filled a few keys at a time.
	spill *joinSpill
}

func (h *hashTable) reset() {
	h.clear()
	if h.hasNull = false; h.spill != nil {
		h.spill.reset()
	}
}

// isEmpty reports whether no row of the whole input has a key.
func (h *hashTable) isEmpty() bool { return h.rows == 0 && (h.spill == nil || !h.spill.active) }

func (h *hashTable) clear() {
	h.table.reset()
	h.distinct.reset()
	h.first, h.last, h.next = h.first[:0], h.last[:0], h.next[:0]
}

func (h *hashTable) insert(in *Batch) error {
	if err := h.keys.evaluate(in); err != nil {
		return err
	}
	h.kept = h.kept[:0]
	for _, row := range in.Rows {
		key, ok := h.keys.of(row)
		if !ok {
			h.hasNull = true
			continue
		}
		stored := int32(len(h.next))
		if number, isNew := h.distinct.insert(key); isNew {
			h.first, h.last = append(h.first, stored), append(h.last, stored)
		} else {
			h.next[h.last[number]], h.last[number] = stored, stored
		}
		h.next, h.kept = append(h.next, none), append(h.kept, row)
	}
	h.add(in.Cols, h.kept)
	return nil
}

// probe streams a join's first input past the table.
type probe struct {
	*matcher
	table *hashTable
	keys  *joinKeys
	first []int32
}

func (b *builder) join(n *physical.Node, op *physical.Join) flow {
	left, right := b.build(n.Inputs[0]), layout(n.Inputs[1].Cols)
	table := &hashTable{table: newTable(right), keys: b.joinKeys(op, true, right), batchSize: b.BatchSize}
	keys, insert := new([]types.Value), table.insert
	if op.Lookup != nil {
		b.lookups[op.Lookup] = keys
	} else {
		table.spill = &joinSpill{lease: lease{accounts: &b.accounts}, build: b.newSort(typesOf(right)), probes: b.newSort(typesOf(left.layout))}
		insert = func(in *Batch) error { return table.insertOrSpill(b.call.Context, in) }
	}
	build := b.into(n.Inputs[1], right, "JoinTable", &forward{emit: b.meter(n).input(insert), begin: table.reset})

	if op.Lookup != nil {
		return b.lookupJoin(n, op, left, table, build, keys)
	}
	pairs, out := joinLayouts(op.Kind, left.layout, right, n.Cols, op.Residual)
	left.after = append(left.after, build)
	if !op.Kind.KeepsUnmatched() && len(left.serial) == 0 {
		left.futile = append(left.futile, table.isEmpty)
	}
	b.through(left, n, func() stage { return spillingProbe{b.probe(op, table, left.layout, right, pairs)} })
	return flow{left.pipeline, out}
}

func (b *builder) probe(op *physical.Join, table *hashTable, left, right, pairs layout) *probe {
	return &probe{matcher: b.matcher(op.Kind, left, right, pairs, op.Residual), table: table, keys: b.joinKeys(op, false, left)}
}

func (p *probe) push(ctx context.Context, in *Batch, emit emit) error {
	if err := p.keys.evaluate(in); err != nil {
		return err
	}
	h, nullAware := p.table, p.keys.op.NullAware
	p.first = append(p.first[:0], make([]int32, in.Rows.Span())...)
	for _, row := range in.Rows {
		key, ok := p.keys.of(row)
		if nullAware && (h.hasNull || !ok && !h.isEmpty()) {
			continue // any row number says that there is a match
		}
		p.first[row] = none
		if number := h.distinct.find(key); ok && number >= 0 {
			p.first[row] = h.first[number]
		}
	}
	return p.join(ctx, in, h.table, p.first, h.next, emit)
}
