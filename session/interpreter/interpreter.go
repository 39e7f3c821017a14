// Package interpreter runs the stored programs that the home node cannot run by itself.
//
// Control flow, variables, cursors and handlers are the interpreter's. Each statement and expression of a program takes
// the path of a client's statement, in a nested context and with literals in place of the variables. So it is routed,
// authorized and planned like any other.
//
// A statement of a procedure or an event is a statement of its own, which commits by itself in autocommit. A statement
// of a function or a trigger is a sub-statement: it is part of the statement that started the program, and is undone
// with it.
package interpreter

import (
	"sync"

	"github.com/shoal-sql/shoal/internal/programs"
	"github.com/shoal-sql/shoal/session/stmt"
)

// Interpreter is safe for concurrent use.
type Interpreter struct {
	Programs *programs.Registry
	// Authorize returns an error unless a context's account may run its statement.
	Authorize stmt.Handler

	// declaredTypes caches a variableType for each declaredType.
	declaredTypes sync.Map
}
