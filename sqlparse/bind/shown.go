package bind

import (
	"cmp"
	"slices"

	"github.com/shoal-sql/shoal/functions"
	"github.com/shoal-sql/shoal/internal/rel"
	"github.com/shoal-sql/shoal/internal/types"
)

// A CASE prints a DECIMAL with the scale of the branch that it took, yet computes with a quotient's
// hidden digits. No value can do both, so an expression that is printed is bound in a second form.

// shown returns e in the form for printing, which may read the given columns.
func (b *binder) shown(e rel.Expr, available rel.ColSet) rel.Expr {
	hidesDigits := func(t types.Type) bool { return t.Has(types.Unrounded) && !t.Has(types.OwnScale) }
	if c, ok := e.(*rel.Column); ok && b.shownAs[c] != nil && available.Has(b.shownAs[c]) {
		return b.shownAs[c]
	}
	call := cmp.Or(rel.AsCall(e, "IF"), rel.AsCall(e, "CASE"), rel.AsCall(e, "CASE OF"))
	if call == nil || !hidesDigits(e.Type()) {
		return e
	}
	args := slices.Clone(call.Args)
	for i, arg := range args {
		if shapesResult(call.Fn.Name, i, len(args)) {
			args[i] = b.shown(arg, available)
			if hidesDigits(args[i].Type()) {
				args[i] = b.stored(arg)
			}
		}
	}
	return b.Call(call.Fn.Name, args...)
}

// resultColumn computes an item of a select list. An inner block also offers the form for printing,
// in case the item reaches the client without being stored.
func (b *binder) resultColumn(p *projector, e rel.Expr, outermost, stored bool) *rel.Column {
	shown := b.shown(e, p.plan.Props().Cols)
	if outermost {
		return p.column(shown)
	}
	column := p.column(e)
	facts := e.Facts()
	if shown != e && !stored && !facts.Volatile() && !facts.HasSubquery {
		b.shownAs[column] = p.column(shown)
	}
	return column
}

// resolveShowing resolves a call, giving it in the form for printing what it reads as text.
func (b *binder) resolveShowing(request functions.Request, args ...rel.Expr) rel.Expr {
	e := b.Resolve(request, args...)
	call, ok := e.(*rel.Call)
	if !ok {
		return e
	}
	shown := slices.Clone(args)
	for i, t := range call.Fn.ArgTypes {
		if t.Kind == types.String {
			shown[i] = b.shown(args[i], rel.ColSet{})
		}
	}
	if slices.Equal(shown, args) {
		return e
	}
	return b.Resolve(request, shown...)
}
