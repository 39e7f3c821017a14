// Package functions defines MySQL's scalar, aggregate and window functions: for each, its result
// type and the kernel that computes it over vectors.
//
// [Resolve] turns a name and argument types into a [Call]. One kernel serves execution and constant
// folding. A function without a kernel is not an error: the caller has a node evaluate it.
package functions

import (
	"context"
	"errors"

	"github.com/shoal-sql/shoal/internal/fulltext"
	"github.com/shoal-sql/shoal/internal/sqlerr"
	"github.com/shoal-sql/shoal/internal/types"
)

// ErrNoKernel says that Shoal does not compute this function, or not for these arguments.
var ErrNoKernel = errors.New("no kernel")

// Settings are the session variables that change a function's type or value. They compare with ==.
type Settings struct {
	Mode                  SQLMode
	Collation             types.Collation // collation_connection
	DivPrecisionIncrement int
	GroupConcatMaxLen     uint64
	MaxAllowedPacket      uint64
	BlockEncryptionMode   string
	// MariaDB says that the nodes are MariaDB, whose rules differ in places.
	MariaDB bool
}

// Argument is what is known of an argument before the statement runs.
type Argument struct {
	Type types.Type
	// Value is set if the argument is a constant that the plan may depend on.
	Value *types.Value
	// Constant says that the argument is the same for all rows, even if Value is not known.
	Constant bool
}

// Request names a function and describes its arguments.
type Request struct {
	// Name is in upper case. syntax.go lists the names of operators and other special forms.
	Name string
	// Option is a keyword that belongs to the call, such as an interval's unit.
	Option string
	// Target is the type that CAST, CONVERT or COLLATE names.
	Target   types.Type
	Args     []Argument
	Settings *Settings
}

// Volatility says when a function gives the same result for the same arguments.
type Volatility uint8

// The volatilities, from the most to the least predictable.
const (
	// Immutable functions depend only on their arguments and the Settings.
	Immutable Volatility = iota
	// Stable functions, such as NOW, keep their value for one statement. Shoal computes them once
	// and sends the nodes the value.
	Stable
	// Volatile functions, such as RAND, must run exactly as often as the statement says.
	Volatile
	// Repeating is BENCHMARK, and the functions for named locks. They are volatile and run in Shoal, but unlike an
	// assignment they may see fewer rows.
	Repeating
	// Effectful functions are volatile and must also run in Shoal, as an assignment must.
	Effectful
)

// Call is a function resolved for its arguments. It is immutable, so plans share it.
type Call struct {
	Name   string
	Option string
	Type   types.Type
	// ArgTypes are the types that the kernel takes. The caller converts each argument with [Convert].
	ArgTypes   []types.Type
	Volatility Volatility
	// Strict says that any NULL argument makes the result NULL.
	Strict bool
	// Repeats says that the kernel evaluates its last argument many times on purpose, so that
	// nothing in it may be folded, cached or moved.
	Repeats bool
	// Internal says that the function exists only in Shoal's plans, and has no SQL form.
	Internal bool
	// Through, if set, is SQL over the column `result` that a node applies to the value before it sends it. It is for
	// a call that a node evaluates.
	Through string
	// Stored is set for a stored function that Shoal runs itself.
	Stored *Stored

	// At most one of NewKernel and NewLazy is set; with neither, a node evaluates the call. Each
	// goroutine makes its own kernel, which may therefore keep scratch space.
	NewKernel func() Kernel
	NewLazy   func() LazyKernel
}

// A Kernel computes the selected rows of out, which arrives reset and long enough. The selection is
// not empty. Arguments may be Const, and a Const argument may hold another value in the next call.
type Kernel func(ctx *Context, out *types.Vector, args []*types.Vector, rows types.Sel) error

// A LazyKernel is a [Kernel] that decides which rows of each argument are evaluated, and how often.
// It always evaluates the first argument for all rows.
type LazyKernel func(ctx *Context, out *types.Vector, args []Lazy, rows types.Sel) error

// Lazy evaluates one argument for the given rows, which must not be empty. The result may be Const,
// and is valid until the same argument is evaluated again.
type Lazy func(rows types.Sel) (*types.Vector, error)

// Context is the running statement as a kernel sees it.
type Context struct {
	// Context is done when the statement is killed; context.Cause gives the error to return.
	context.Context
	// Warn records a warning. Goroutines may call it at the same time.
	Warn func(sqlerr.Warning)
	// Client is nil while folding constants.
	Client Client

	searches searchCache
}

// Client is the state of a connection that functions can read or change.
type Client interface {
	// UserVariable returns NULL for a variable that was never set. Names are in lower case.
	UserVariable(name string) types.Value
	SetUserVariable(name string, value types.Value)
	// Fact returns the value of a function that describes the connection, such as ROW_COUNT.
	Fact(function string) types.Value
	SetLastInsertID(id uint64)
	// CallFunction runs a stored function. No two calls may overlap.
	CallFunction(call *Stored, args []types.Value) (types.Value, error)
	// CallLockFunction runs GET_LOCK or a related function. No two calls may overlap.
	CallLockFunction(function string, args []types.Value) (result int64, isNull bool, err error)
	// WeighSearch reads a full-text search, and weighs it by all rows of its table. Calls may overlap.
	WeighSearch(index fulltext.Index, text string, boolean bool) (*fulltext.Search, error)
	// ExpandSearch adds to a search the words of all rows of its table that match it.
	ExpandSearch(index fulltext.Index, text string) ([]byte, error)
}
