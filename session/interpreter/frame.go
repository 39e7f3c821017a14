package interpreter

import (
	"errors"

	"github.com/go-mysql-org/go-mysql/mysql"

	"github.com/shoal-sql/shoal/internal/auth/accounts"
	"github.com/shoal-sql/shoal/internal/programs"
	"github.com/shoal-sql/shoal/internal/schema"
	"github.com/shoal-sql/shoal/internal/sqlerr"
	"github.com/shoal-sql/shoal/internal/wire"
	"github.com/shoal-sql/shoal/session/stmt"
	"github.com/shoal-sql/shoal/session/vars"
	"github.com/shoal-sql/shoal/sqlparse/routine"
)

// frame is one run of a program. One goroutine uses it.
type frame struct {
	*Interpreter
	// c is the context of the client's statement that has started the program, or of the sub-statement that has.
	c       *stmt.Context
	account accounts.Name
	// invocation is nil for a client's own statement, such as the arguments of its CALL.
	invocation *stmt.Invocation
	program    *routine.Program
	results    *results

	variables []variable
	cursors   map[*routine.Cursor]*cursor
	// members has the ENUM and SET values that the next statement has as strings, so without their numbers.
	members []string
	// rows is set in a trigger.
	rows *triggerRows

	// conditions is the diagnostics area. statements counts the times that it was cleared.
	conditions *vars.Diagnostics
	statements int
	// blocks has those whose handlers apply, and handling what the running handlers handle. The innermost is last.
	blocks   []*routine.Block
	handling []*stackedArea
}

// clientFrame returns the frame in which a client's statement runs as if it were a program.
func (in *Interpreter) clientFrame(c *stmt.Context) (*frame, error) {
	program, err := routine.ParseStatement(c.Input())
	if err != nil {
		return nil, c.Refuse("this form of " + stmt.Name(c.Text))
	}
	return &frame{
		Interpreter: in, c: c, account: c.Account, invocation: c.Invocation, program: program,
		conditions: c.Diagnostics, results: newResults(c),
	}, nil
}

var callingVerbs = map[string]string{programs.Procedure: "CALL", programs.Function: "DO"}

// newFrame prepares a run of a program for a caller that has an account. Its variables are NULL.
func (in *Interpreter) newFrame(
	c *stmt.Context, invocation *stmt.Invocation, caller accounts.Name,
) (_ *frame, err error) {
	d := invocation.Program
	f := &frame{Interpreter: in, c: c, account: caller, invocation: invocation, conditions: new(vars.Diagnostics)}
	f.conditions.Clear(c.Settings.MaxWarnings)
	f.program, err = d.Tree()
	if err == nil && !d.RunsAsInvoker() {
		f.account, err = c.Directory.AccountOfDefiner(c.Ctx, d.Definer)
	}
	// MySQL wants the definer to have the EXECUTE privilege as well as the caller.
	verb, isRoutine := callingVerbs[d.Kind]
	if err == nil && isRoutine && f.account != caller {
		err = f.mayExecute(verb, d.Name, len(f.program.Parameters))
	}
	if err != nil {
		return nil, err
	}
	f.variables = make([]variable, len(f.program.Variables))
	for i, declared := range f.program.Variables {
		if declared.Type != "" {
			f.variables[i], err = in.declare(c, declared.Name, declaredType{declared.Type, d.DatabaseCollation})
		}
		if err != nil {
			return nil, err
		}
	}
	return f, nil
}

// subStatementFrame is like newFrame for a function or a trigger. target lists more tables that it must not change.
func (in *Interpreter) subStatementFrame(
	c *stmt.Context, d *programs.Definition, caller accounts.Name, target ...schema.Name,
) (*frame, error) {
	invocation := &stmt.Invocation{Caller: c.Invocation, Program: d, InStatement: true, InUse: target}
	if c.Programs != nil {
		invocation.InUse = append(invocation.InUse, c.Programs.Used...)
	}
	return in.newFrame(c, invocation, caller)
}

// runBody runs the program under its own settings. It returns errReturned after a RETURN.
func (f *frame) runBody() error {
	restore, err := f.useSettings()
	if err != nil {
		return err
	}
	defer restore()
	defer f.closeCursors()
	err = f.run(f.program.Body)
	if failure, ok := errors.AsType[unhandled](err); ok {
		return failure.error
	}
	return err
}

// runInStatement is like runBody for a function or a trigger, which leaves no trace in the counts of its caller.
func (f *frame) runInStatement() error {
	v := &f.c.Vars
	rowCount, foundRows, id := v.RowCount, v.FoundRows, v.LastInsertID()
	defer func() {
		v.RowCount, v.FoundRows = rowCount, foundRows
		v.SetLastInsertID(id)
	}()
	return f.c.SubStatements(f.runBody)
}

// useSettings gives the session the database and the settings that the program was made with. What the program sets
// apart from those stays set.
func (f *frame) useSettings() (restore func(), err error) {
	c, d := f.c, f.invocation.Program
	outer := c.SessionSettings()
	own := map[string]vars.Value{
		"sql_mode": vars.Text(d.SQLMode), "collation_connection": vars.Text(d.Collation),
		"character_set_client": vars.Text("utf8mb4"), // that of the definition's text
	}
	if d.TimeZone != "" {
		own["time_zone"] = vars.Text(d.TimeZone)
	}
	inner, err := outer.WithDatabase(d.Name.Database).With(own)
	if err != nil {
		return nil, err
	}
	c.ReplaceSessionSettings(inner)
	return func() {
		if changed := c.SessionSettings(); changed != inner {
			outer, _ = changed.WithDatabase(outer.Database()).With(map[string]vars.Value{ // it had these before
				"sql_mode":             vars.Text(outer.SQLMode),
				"collation_connection": vars.Text(outer.Charsets.Connection.Name()),
				"character_set_client": vars.Text(outer.ClientCharset()),
			})
		}
		c.ReplaceSessionSettings(outer)
	}, nil
}

// settings returns those of the frame's next statement.
func (f *frame) settings() *vars.Settings {
	if f.invocation == f.c.Invocation {
		return f.c.Settings // a prepared statement has the database that it was prepared in
	}
	return f.c.SessionSettings()
}

// mayRun returns an error unless the frame's account has the privileges for a statement.
func (f *frame) mayRun(sql string) error {
	asking := f.c.WithSettings(f.settings())
	asking.Account = f.account
	asking, err := asking.WithSQL([]byte(sql))
	if err != nil {
		return err
	}
	return f.Authorize(asking)
}

func (f *frame) inStatement() bool { return f.invocation != nil && f.invocation.InStatement }

// depth counts the runs of a program that have not ended.
func depth(innermost *stmt.Invocation, d *programs.Definition) (runs int) {
	for i := innermost; i != nil; i = i.Caller {
		if i.Program.Kind == d.Kind && i.Program.Name == d.Name {
			runs++
		}
	}
	return runs
}

// Run answers a client's SIGNAL, RESIGNAL or GET DIAGNOSTICS.
func (in *Interpreter) Run(c *stmt.Context) error {
	f, err := in.clientFrame(c)
	if err != nil {
		return err
	}
	// A node checks the items, which the parser takes on trust.
	if _, err := c.Describe(c.Text.SQL); err != nil && !sqlerr.Is(err, mysql.ER_UNSUPPORTED_PS) {
		return err
	}
	var earlier uint16
	if _, keepsConditions := f.program.Body.(*routine.GetDiagnostics); keepsConditions {
		earlier = c.CollectWarnings()
	}
	if err := f.execute(f.program.Body); err != nil {
		return err
	}
	// The reply counts only the statement's own conditions.
	c.Vars.RowCount = 0
	c.Sink.SetStatus(c.ReplyStatus())
	return c.Sink.WriteOK(wire.OK{Warnings: c.CollectWarnings() - earlier})
}
