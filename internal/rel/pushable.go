package rel

import (
	"slices"

	"github.com/shoal-sql/shoal/functions"
)

// Pushable reports whether a MySQL node can evaluate e over rows with the given columns.
func Pushable(e Expr, local ColSet) bool {
	return pushable(e, local, false)
}

func pushable(e Expr, local ColSet, lazy bool) bool {
	if e.Facts().Volatile() {
		return false
	}
	switch e := e.(type) {
	case *Coerce:
		return false
	case *Subquery:
		// Shoal computes its value and sends it with the fragment, so it runs even if no row needs it.
		return Computed(e, local) && (!lazy || e.Kind != Scalar || e.Plan.Props().AtMostOneRow())
	case *Call:
		if StaysInShoal(e) && !Computed(e, local) {
			return false
		}
		later := func(arg Expr) bool { return !pushable(arg, local, lazy || e.Fn.NewLazy != nil) }
		return len(e.Args) == 0 || pushable(e.Args[0], local, lazy) && !slices.ContainsFunc(e.Args[1:], later)
	}
	return true
}

// Computed reports whether, in a fragment over the given columns, e is replaced by a value that Shoal computes for each
// run. Examples are parameters, outer columns, subqueries and NOW().
func Computed(e Expr, local ColSet) bool {
	if e.Facts().Cols.Overlaps(local) {
		return false
	}
	switch e := e.(type) {
	case *Const:
		return false
	case *Call:
		return e.Fn.Volatility == functions.Stable || StaysInShoal(e)
	}
	return true
}

// MakesDocument reports whether an expression has a function that puts values into a JSON document.
func MakesDocument(e Expr) bool {
	call, ok := e.(*Call)
	return ok && (functions.MakesDocuments(call.Fn.Name) || slices.ContainsFunc(call.Args, MakesDocument))
}

// StaysInShoal reports whether only Shoal can evaluate the called function, whatever its arguments are.
func StaysInShoal(call *Call) bool { return call.Fn.Internal || functions.IsLocal(call.Fn) }
