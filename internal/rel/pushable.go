package rel

import (
	"slices"

	"github.com/shoal-sql/shoal/functions"
)

// Pushable reports whether a node can evaluate e over rows with the given columns.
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
		// Its value is sent with the fragment, so it runs even if no row asks for it.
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

// Computed reports whether e, in SQL over the given columns, stands as a value that Shoal computes
// for each run: a parameter, an outer column, a subquery, or something like NOW().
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

// StaysInShoal reports whether no node can stand in for a call itself, whatever its arguments are.
func StaysInShoal(call *Call) bool { return call.Fn.Internal || functions.IsLocal(call.Fn) }
