package vexec

import (
	"github.com/go-mysql-org/go-mysql/mysql"

	"github.com/shoal-sql/shoal/internal/rel"
	"github.com/shoal-sql/shoal/internal/sqlerr"
	"github.com/shoal-sql/shoal/internal/types"
)

// subquery evaluates a subquery only for the rows that reach it, so that it can be a lazy argument.
func (b *builder) subquery(s *rel.Subquery, l layout) evaluator {
	c, out := b.caller(b.plan.Subplans[s], l), types.NewVector(s.Type(), 0)
	var read func(in *Batch, rows types.Sel) error
	switch s.Kind {
	case rel.Scalar:
		read = func(_ *Batch, rows types.Sel) error { return c.onlyValue(out, rows) }
	case rel.Exists:
		read = func(_ *Batch, rows types.Sel) error {
			out.Reset(rows.Span())
			for _, row := range rows {
				out.Ints[row] = types.BoolValue(c.heads[row] != none).Int
			}
			return nil
		}
	case rel.Any:
		read = b.anyRow(s, c, out, l).read
	}
	return func(in *Batch, rows types.Sel) (*types.Vector, error) {
		if err := c.answer(in, rows); err != nil {
			return nil, err
		}
		return out, read(in, rows)
	}
}

func (c *caller) onlyValue(out *types.Vector, rows types.Sel) error {
	c.missing = c.missing[:0]
	for _, row := range rows {
		head := c.heads[row]
		if head != none && c.next[head] != none {
			return sqlerr.New(mysql.ER_SUBQUERY_NO_1_ROW, "Subquery returns more than 1 row")
		}
		for len(c.missing) < int(row) {
			c.missing = append(c.missing, none)
		}
		c.missing = append(c.missing, head)
	}
	out.Reset(0)
	out.Append(c.results.cols[0], c.missing)
	return nil
}
