package vexec

import (
	"context"

	"github.com/shoal-sql/shoal/physical"
)

// Counter passes on Count rows after the first Offset.
type Counter struct{ Offset, Count uint64 }

// Take returns those of a batch's rows that are within the bounds, and counts them off.
func (c *Counter) Take(in *Batch) Batch {
	skip := min(c.Offset, uint64(len(in.Rows)))
	take := min(c.Count, uint64(len(in.Rows))-skip)
	c.Offset, c.Count = c.Offset-skip, c.Count-take
	return Batch{in.Cols, in.Rows[skip : skip+take]}
}

type limit struct {
	bounds, left Counter
	out          Batch
}

func (b *builder) limit(n *physical.Node, op *physical.Limit) openPipeline {
	f := b.build(n.Inputs[0])
	l := &limit{bounds: Counter{op.Offset, op.Count}}
	b.serially(f, n, l)
	if op.Final {
		l.reset()
		b.skipped = func() uint64 { return op.Offset - l.left.Offset }
	}
	if op.Count == 0 {
		f.after, f.knownEmpty = nil, []func() bool{func() bool { return true }}
	}
	return f
}

func (l *limit) reset() { l.left = l.bounds }

func (l *limit) push(_ context.Context, in *Batch, emit emit) error {
	l.out = l.left.Take(in)
	if len(l.out.Rows) > 0 {
		if err := emit(&l.out); err != nil {
			return err
		}
	}
	if l.left.Count == 0 {
		return ErrEnough
	}
	return nil
}

func (*limit) flush(context.Context, emit) error { return nil }
