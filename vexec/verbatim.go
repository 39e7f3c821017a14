package vexec

import (
	"slices"

	"github.com/shoal-sql/shoal/internal/rel"
	"github.com/shoal-sql/shoal/internal/types"
	"github.com/shoal-sql/shoal/internal/wire"
	"github.com/shoal-sql/shoal/physical"
)

// wholeRow is the one column of a verbatim run.
var wholeRow = []types.Type{{Kind: types.String, Collation: types.Binary}}

// onlyGathers reports whether a plan's result is the nodes' rows, byte for byte. prepared says that the fragment may
// run as a prepared statement, whose times and floating-point numbers do not arrive as MySQL would print them.
func onlyGathers(plan *physical.Plan, prepared bool) bool {
	scan, ok := plan.Root.Op.(*physical.NodeScan)
	if !ok || scan.Shipped != nil || len(scan.Merge) > 0 || scan.Paging != nil ||
		!slices.Equal(plan.Root.Cols, plan.Cols) {
		return false
	}
	return !slices.ContainsFunc(plan.Cols, func(c *rel.Column) bool {
		kind := c.Type().Kind
		return mayPrintDifferently(c) || prepared && scan.Preparable &&
			(kind.IsTemporal() || kind == types.Time || kind == types.Double)
	})
}

// mayPrintDifferently reports whether the text that a node sends for a column may differ from what the client gets.
func mayPrintDifferently(c *rel.Column) bool {
	switch t := c.Type(); t.Kind {
	case types.Int, types.Uint, types.Numeric, types.Date, types.DateTime, types.Timestamp, types.Time, types.String,
		types.Enum, types.Set:
		return c.Table == nil || t.Has(types.ZeroFill) || t.TravelsAsBytes()
	case types.Double:
		return c.Table == nil || t.Has(types.ZeroFill) || t.Scale != types.FloatingScale
	}
	return true
}

// keepWhole stores a row undecoded, without any fields that a node sent only to sort by.
func (d *decoder) keepWhole(slot int32, payload []byte) error {
	rest, ok := payload, true
	for i := 0; i < d.wholeFields && ok; i++ {
		_, _, rest, ok = wire.NextField(rest)
	}
	if !ok {
		return errMalformedRow
	}
	d.vectors[0].SetBytes(slot, payload[:len(payload)-len(rest)])
	return nil
}

// keepAsText is keepWhole for a binary row.
func (d *decoder) keepAsText(slot int32, fields []wire.Parameter) {
	d.scratch = d.scratch[:0]
	for i := range fields {
		if fields[i].Null {
			d.scratch = wire.AppendNull(d.scratch)
		} else {
			d.scratch = wire.AppendField(d.scratch, fields[i].Text(&d.text))
		}
	}
	d.vectors[0].SetBytes(slot, d.scratch)
}
