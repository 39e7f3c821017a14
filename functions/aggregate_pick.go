package functions

import "github.com/shoal-sql/shoal/internal/types"

func init() {
	defineAggregate("MIN", 1, 1, resolveExtreme(less))
	defineAggregate("MAX", 1, 1, resolveExtreme(greater))
	defineAggregate("ANY_VALUE", 1, 1, func(r *Request) (*Aggregate, error) {
		t := r.Args[0].Type
		return &Aggregate{Type: t, ArgTypes: r.types(), KeepsNulls: true, Merge: r.Name, New: func() Accumulator {
			return &picker{kept: types.Vector{Type: t}}
		}}, nil
	})
}

func resolveExtreme(wins outcomes) func(*Request) (*Aggregate, error) {
	return func(r *Request) (*Aggregate, error) {
		t := r.Args[0].Type
		if t.Kind.IsText() {
			t = textIn(t, t.Collation) // ENUM and SET compare as text here
			if !t.Collation.Sortable() {
				return nil, ErrNoKernel
			}
		}
		result := t
		result.Traits &^= types.ZeroFill | types.Boolean | types.BinaryLiteral
		switch t.Kind {
		case types.Numeric:
			result = sameDecimal(t)
		case types.Year:
			result = asNumber(t)
		}
		return &Aggregate{Type: result, ArgTypes: []types.Type{t}, Merge: r.Name, New: func() Accumulator {
			return &picker{kept: types.Vector{Type: t}, order: newOrdering(t, t), wins: wins}
		}}, nil
	}
}

// picker keeps one value for each group: the first minimum or maximum. Without an order it keeps the first row's value,
// even if that is NULL.
type picker struct {
	kept   types.Vector
	filled states[bool]
	order  ordering
	wins   outcomes
}

func (p *picker) Grow(n int) {
	had := p.kept.Len()
	if n <= had {
		return
	}
	p.filled.Grow(n)
	p.kept.Resize(n)
	for group := had; group < n; group++ {
		p.kept.SetNull(int32(group))
	}
}

func (p *picker) Reset() {
	p.filled.Reset()
	p.kept.Reset(0)
}

func (p *picker) Add(_ *Context, args []*types.Vector, groups []int32, rows types.Sel) error {
	arg := args[0]
	if p.order != nil && !arg.HasNulls && isSignedWord(p.kept.Type) {
		p.addWords(arg.Ints, groups, rows)
		return nil
	}
	for _, i := range rows {
		switch group := groups[i]; {
		case arg.Nulls[i]:
			p.filled.of[group] = p.filled.of[group] || p.order == nil
		case !p.filled.of[group], p.order != nil && p.wins.has(p.order(arg, i, &p.kept, group)):
			p.filled.of[group] = true
			keep(&p.kept, group, arg, i)
		}
	}
	return nil
}

// addWords is Add for the minimum or maximum of values that are not NULL and compare as int64s.
func (p *picker) addWords(values []int64, groups []int32, rows types.Sel) {
	kept, nulls, filled := p.kept.Ints, p.kept.Nulls, p.filled.of
	flip := -truth(p.wins == greater) // inverting all bits reverses the order
	for _, i := range rows {
		if group := groups[i]; !filled[group] || values[i]^flip < kept[group]^flip {
			kept[group], nulls[group], filled[group] = values[i], false, true
		}
	}
}

// keep copies a slot that is not NULL, reusing the memory of the string that it replaces.
func keep(dst *types.Vector, to int32, src *types.Vector, from int32) {
	switch dst.Type.Kind.Storage() {
	case types.InInts:
		dst.Ints[to] = src.Ints[from]
	case types.InFloats:
		dst.Floats[to] = src.Floats[from]
	case types.InDecimals:
		dst.Decimals[to] = src.Decimals[from]
	case types.InBytes:
		if dst.Nulls[to] {
			dst.SetBytes(to, src.Bytes[from])
		} else {
			dst.Bytes[to] = append(dst.Bytes[to][:0], src.Bytes[from]...)
		}
	}
	dst.Nulls[to] = false
}

func (p *picker) Result(_ *Context, out *types.Vector, first int) error {
	for i := range int32(out.Len()) {
		out.SetNull(i)
		if !p.kept.Nulls[int32(first)+i] {
			keep(out, i, &p.kept, int32(first)+i)
		}
	}
	return nil
}
