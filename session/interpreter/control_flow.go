package interpreter

import (
	"errors"
	"slices"

	"github.com/go-mysql-org/go-mysql/mysql"

	"github.com/shoal-sql/shoal/internal/sqlerr"
	"github.com/shoal-sql/shoal/sqlparse/routine"
)

// A statement that does not go on to the next one returns one of three kinds of error: a *jump, errReturned or an
// unhandled.

// jump is on its way to the block or the loop that it leaves or repeats.
type jump routine.Jump

func (*jump) Error() string { return "a jump has left its program" }

var errReturned = errors.New("the function has returned")

// unhandled is an error for which no handler was found.
type unhandled struct{ error }

func (f *frame) run(s routine.Statement) error {
	switch s := s.(type) {
	case *routine.Block:
		return f.block(s)
	case *routine.If:
		return f.choose(s)
	case *routine.Loop:
		return f.loop(s)
	case *routine.Jump:
		return (*jump)(s)
	}
	_, err := f.step(s, func() error { return f.execute(s) })
	return err
}

// execute runs a statement that holds no other.
func (f *frame) execute(s routine.Statement) error {
	switch s := s.(type) {
	case *routine.Run:
		return f.statement(s.SQL)
	case *routine.Set:
		return f.set(s)
	case *routine.SelectInto:
		return f.selectInto(s)
	case *routine.Return:
		if err := f.set(&routine.Set{To: routine.Place{Variable: f.program.Result}, Value: s.Value}); err != nil {
			return err
		}
		return errReturned
	case *routine.Call:
		return f.nestedCall(s)
	case *routine.Open:
		return f.open(s.Cursor)
	case *routine.Fetch:
		return f.fetch(s)
	case *routine.Close:
		return f.close(s.Cursor)
	case *routine.Signal:
		return f.signal(s)
	case *routine.GetDiagnostics:
		return f.getDiagnostics(s)
	}
	return sqlerr.Unsupported("%T in a stored program", s)
}

func (f *frame) block(b *routine.Block) (err error) {
	outer := f.blocks
	defer func() {
		f.blocks = outer
		for _, declared := range b.Cursors {
			_ = f.close(declared) // it may not be open
		}
	}()
	if len(b.Handlers) > 0 {
		f.blocks = append(slices.Clip(f.blocks), b)
	}
	for i := 0; i < len(b.Statements) && err == nil; i++ {
		err = f.run(b.Statements[i])
	}
	if j, ok := errors.AsType[*jump](err); ok && j.To == routine.Statement(b) {
		return nil
	}
	return err
}

// test evaluates a condition. If that starts a handler, the program goes on after the whole IF or loop.
func (f *frame) test(condition routine.SQL) (holds, goesOn bool, err error) {
	goesOn, err = f.step(nil, func() (err error) {
		holds, err = f.holds(condition)
		return err
	})
	return holds, goesOn, err
}

var errCaseNotFound = sqlerr.New(mysql.ER_SP_CASE_NOT_FOUND, "Case not found for CASE statement")

func (f *frame) choose(s *routine.If) error {
	if s.Operand != nil {
		if goesOn, err := f.step(nil, func() error { return f.set(s.Operand) }); !goesOn {
			return err
		}
	}
	for _, branch := range s.Branches {
		switch holds, goesOn, err := f.test(branch.When); {
		case !goesOn:
			return err
		case holds:
			return f.block(branch.Then)
		}
	}
	if s.Else != nil {
		return f.block(s.Else)
	}
	_, err := f.step(nil, func() error { return errCaseNotFound })
	return err
}

func (f *frame) loop(l *routine.Loop) error {
	for {
		if err := f.interruption(); err != nil {
			return unhandled{err}
		}
		if l.While != nil {
			if holds, goesOn, err := f.test(l.While); !goesOn || !holds {
				return err
			}
		}
		err := f.block(l.Body)
		switch j, jumps := errors.AsType[*jump](err); {
		case jumps && j.To == routine.Statement(l) && j.Iterates:
		case jumps && j.To == routine.Statement(l):
			return nil
		case err != nil:
			return err
		case l.Until != nil:
			if holds, goesOn, err := f.test(l.Until); !goesOn || holds {
				return err
			}
		}
	}
}
