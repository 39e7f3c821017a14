package interpreter

import (
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/go-mysql-org/go-mysql/mysql"

	"github.com/shoal-sql/shoal/internal/sqlerr"
	"github.com/shoal-sql/shoal/sqlparse/routine"
)

// stackedArea is the diagnostics area as it was when a handler began.
type stackedArea struct {
	conditions []sqlerr.Warning
	// handled is the place of the condition that the handler runs for.
	handled  int
	rowCount int64
}

// step runs one statement or expression, and then the handler for its error or its warnings, if there is one. It
// reports whether the step has ended without either an error or a handler. s is nil for an expression.
func (f *frame) step(s routine.Statement, run func() error) (goesOn bool, err error) {
	if err := f.interruption(); err != nil {
		return false, unhandled{err}
	}
	keeps := keepsConditions(s)
	if !keeps {
		f.clearConditions()
	}
	switch err := run(); {
	case errors.Is(err, errReturned):
		return false, err
	case err != nil:
		return false, f.handleError(err)
	case keeps:
		return true, nil
	}
	list := f.conditions.List()
	for i := range slices.Backward(list) {
		if h, scope := f.findHandler(list[i]); h != nil && list[i].Level != "Error" {
			return false, f.activate(h, scope, slices.Clone(list), i)
		}
	}
	return true, nil
}

// keepsConditions reports whether a statement reads the diagnostics area, and so must not clear it.
func keepsConditions(s routine.Statement) bool {
	switch s := s.(type) {
	case *routine.GetDiagnostics:
		return true
	case *routine.Run:
		return s.ShowsConditions
	}
	return false
}

func (f *frame) clearConditions() {
	f.conditions.Clear(f.settings().MaxWarnings)
	f.statements++
}

// interruption returns the error of a program that has been killed.
func (f *frame) interruption() error {
	ctx := f.context()
	if ctx.Err() == nil {
		return nil
	}
	return context.Cause(ctx)
}

// context returns the cancellation of the next statement. A procedure may go on after a deadlock.
func (f *frame) context() context.Context {
	if f.invocation == nil || f.invocation.InStatement {
		return f.c.Ctx
	}
	return f.c.GoOnAfterDeadlock()
}

// isFatal reports whether no handler may hide an error. After some, the statement that has started a function or a
// trigger is already undone. What Shoal refuses would have worked in MySQL, so the program's result would be wrong.
func (f *frame) isFatal(err error) bool {
	endsTransaction := sqlerr.Is(err, mysql.ER_LOCK_DEADLOCK) || f.c.Conns.Aborted() != nil
	return f.interruption() != nil || sqlerr.IsUnsupported(err) || f.inStatement() && endsTransaction
}

func (f *frame) handleError(err error) error {
	f.c.Vars.RowCount = -1
	condition := f.c.Unshadow(err).AsCondition()
	h, scope := f.findHandler(condition)
	if h == nil || f.isFatal(err) {
		return unhandled{err}
	}
	if err := f.results.endPartial(); err != nil {
		return unhandled{err}
	}
	list := append(slices.Clone(f.conditions.List()), condition)
	f.conditions.Add(condition)
	return f.activate(h, scope, list, len(list)-1)
}

// findHandler returns the most specific handler of the innermost block that has one, and the place of that block.
func (f *frame) findHandler(c sqlerr.Warning) (best *routine.Handler, scope int) {
	for scope, b := range slices.Backward(f.blocks) {
		highest := 0
		for _, h := range b.Handlers {
			for _, wanted := range h.For {
				if rank := matches(wanted, c); rank > highest {
					best, highest = h, rank
				}
			}
		}
		if best != nil {
			return best, scope
		}
	}
	return nil, 0
}

// matches returns how specifically a handler's condition names one that was raised, or 0 if it does not.
func matches(wanted routine.Condition, c sqlerr.Warning) int {
	const byClass, byState, byCode = 1, 2, 3
	state := c.SQLState()
	isWarning, isNotFound := strings.HasPrefix(state, "01"), strings.HasPrefix(state, "02")
	switch {
	case wanted.Code == c.Code:
		return byCode
	case wanted.State == state:
		return byState
	case wanted.Class == routine.Warning && (isWarning || c.Level == "Warning"),
		wanted.Class == routine.NotFound && isNotFound,
		wanted.Class == routine.Exception && !isWarning && !isNotFound && c.Level == "Error":
		return byClass
	}
	return 0
}

// activate runs a handler. The other handlers of its block do not apply meanwhile.
func (f *frame) activate(h *routine.Handler, scope int, conditions []sqlerr.Warning, handled int) error {
	blocks, statements := f.blocks, f.statements
	f.blocks = blocks[:scope]
	f.handling = append(f.handling, &stackedArea{conditions, handled, f.c.Vars.RowCount})
	err := f.run(h.Body)
	f.blocks, f.handling = blocks, f.handling[:len(f.handling)-1]
	if err == nil && f.statements == statements {
		f.conditions.Discard()
	}
	if err == nil && h.Exits {
		return &jump{To: blocks[scope]}
	}
	return err
}
